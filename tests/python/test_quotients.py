"""Kernels find coordinates without dividing, and in floats on a phone while the numbers are small."""

import numpy as np
import pytest

from support import Net, open_session


@pytest.mark.parametrize("api", ["opencl", "vulkan"])
@pytest.mark.parametrize("rows", [1447, 2901], ids=["just below 2^21 vectors", "beyond a float's digits"])
def test_a_large_transpose_is_exact(api, rows, monkeypatch):
    monkeypatch.setenv("ANYGPU_LIMITS", "mali-g610")
    x = np.random.default_rng(0).integers(0, 256, (rows, 1449, 4), np.uint8)
    net = Net()
    model = net.model(net.op("Transpose", x, perm=[1, 0, 2]))
    [found] = open_session(model, api, self_test=False).run(None, net.feed)
    assert np.array_equal(found, x.transpose(1, 0, 2))
