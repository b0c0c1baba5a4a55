import os
from pathlib import Path

import pytest

import anygpu
from networks import NETWORKS
from support import floats, missing, one_op

# Saving PoCL's binaries would compile every kernel twice. The C++ tests cover the cache.
os.environ["ANYGPU_CACHE_DIR"] = os.devnull


def pytest_itemcollected(item):
    if item.get_closest_marker("sweep") and item.callspec.params["device"] == "host":
        item.own_markers = [marker for marker in item.own_markers if marker.name != "sweep"]


@pytest.fixture(scope="session")
def open_devices():
    return {}


@pytest.fixture(params=["host", "opencl", "vulkan"])
def device(request, open_devices):
    """Each device, held open so that tests share its compiled kernels."""
    if request.param not in open_devices:
        model, _ = one_op("Relu", [floats(1)])
        open_devices[request.param] = anygpu.Session(model.SerializeToString(), request.param, fallback=False)
    return request.param


@pytest.fixture
def test_data():
    if not os.path.isdir(os.environ.get("ANYGPU_TEST_DATA", "")):
        missing("ANYGPU_TEST_DATA does not name a folder")
    return Path(os.environ["ANYGPU_TEST_DATA"])


@pytest.fixture
def network_path():
    def path_of(name):
        try:
            return NETWORKS[name].path()
        except OSError as error:
            missing(f"Hugging Face cannot be reached: {error}")

    return path_of


@pytest.fixture
def shared_ceilings(tmp_path_factory, monkeypatch):
    """Gives profiles a cache, so that each device's ceilings are measured once."""
    monkeypatch.setenv("ANYGPU_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
