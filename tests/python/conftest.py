import os
from collections import Counter
from pathlib import Path

import pytest

import anygpu
from networks import NETWORKS
from support import ALL_CASES, floats, missing, needing_hugging_face, one_op

# Compiling kernels is most of the tests' time, so all their processes share a cache. It is not the user's
# own, which may hold tuning results.
CACHES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
os.environ["ANYGPU_CACHE_DIR"] = str(CACHES / "anygpu-tests")
# The thread of ONNX Runtime's telemetry makes a forked child hang or abort as it exits.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_collection_modifyitems(config, items):
    """Of a test marked sweep(opencl=N, vulkan=M), each driver runs only every Nth or Mth case."""
    seen, kept, left_out = Counter(), [], []
    for item in items:
        sweep = None if ALL_CASES else item.get_closest_marker("sweep")
        device = item.callspec.params["device"] if sweep else None
        stride = sweep.kwargs.get(device, 1) if sweep else 1
        # The two drivers take different cases.
        chosen = 0 if device == "opencl" else stride // 2
        (kept if seen[item.function, device] % stride == chosen else left_out).append(item)
        seen[item.function, device] += 1
    items[:] = kept
    config.hook.pytest_deselected(items=left_out)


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
        with needing_hugging_face():
            return NETWORKS[name].path()

    return path_of


@pytest.fixture
def cache_for_spies(tmp_path_factory, monkeypatch):
    """What a disguised driver compiles, measures or fails must not reach the other tests."""
    monkeypatch.setenv("ANYGPU_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def no_cache(monkeypatch):
    monkeypatch.setenv("ANYGPU_CACHE_DIR", os.devnull)
