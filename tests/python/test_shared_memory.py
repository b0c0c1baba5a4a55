"""Large arrays are read where they lie and returned without a copy, which must never show."""

import mmap

import ml_dtypes
import numpy as np
import pytest

import anygpu
from support import Net, assert_same, floats, ints, one_op, open_session

X = floats(300, 101)


def test_results_share_memory_with_nothing(device):
    net = Net()
    x = net.input(X.copy(), "x")
    y = net.op("Neg", x)
    model = net.model(y, net.op("Identity", y), net.op("Identity", x), net.op("Reshape", x, ints(-1)))
    session = open_session(model, device)
    kept = session.upload(X)
    runs = [session.run(None, net.feed | extra) for extra in ({}, {}, {"x": kept}, {"x": kept})]
    for outputs in runs:
        for array, expected in zip(outputs, [-X, -X, X, X.ravel()], strict=True):
            assert_same([array], [expected])
            array[...] = 0
    assert_same([net.feed["x"], kept.numpy()], [X, X])


def test_a_result_on_the_device_and_a_state_outlive_a_change_of_the_input():
    net = Net()
    before, x = net.input(X, "before"), net.input(X, "x")
    session = open_session(net.model(net.op("Identity", x, name="after"), net.op("Neg", before, name="y")))
    state, array = session.new_state(carry={"after": "before"}), X.copy()
    [same] = session.run_on_device(["after"], {"before": X, "x": array})
    session.run(None, {"x": array}, state=state)
    array[...] = 0
    assert_same([same.numpy(), *session.run(None, {"x": array}, state=state)], [X, -X])


@pytest.mark.parametrize("offset", [0, 1, 4])
def test_an_array_may_be_unaligned_or_end_with_its_mapping(offset):
    size = -(-(X.nbytes + offset) // mmap.PAGESIZE) * mmap.PAGESIZE
    array = np.frombuffer(mmap.mmap(-1, size), np.float32, X.size, size - X.nbytes - offset).reshape(X.shape)
    array[...] = X
    net = Net()
    session = open_session(net.model(net.op("Abs", array)))
    assert_same(session.run(None, net.feed), [np.abs(X)])


def test_a_run_writes_into_arrays(device):
    net = Net()
    x = net.input(X, "x")
    session = open_session(
        net.model(net.op("Neg", x, name="y"), net.op("ArgMax", x, keepdims=0, name="z")), device
    )
    y, z = np.empty_like(X), np.empty(101, np.int64)
    for x in (X, X * 2, X * 3):
        session.run_into({"y": y, "z": z}, {"x": x})
        assert_same([y, z], [-x, x.argmax(0)])
    for outputs, message in [
        ({"y": y.T}, "C-contiguous"),
        ({"y": y.astype(">f4")}, "no tensor has the type >f4"),
        ({"y": y.astype(np.float64)}, r"the run gives float32 \[300, 101\]"),
        ({"y": y[:5]}, r"the tensor for it is float32 \[5, 101\]"),
        ({"y": X}, "overlaps the input 'x'"),
        ({"w": y}, "no output named 'w'"),
    ]:
        with pytest.raises(anygpu.InputError, match=message):
            session.run_into(outputs, {"x": X})


class Foreign:
    """An array that speaks only DLPack."""

    def __init__(self, array, device=(1, 0)):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: device


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.uint8, np.bool_])
def test_dlpack_is_taken_and_given(dtype, device):
    array = (X * 50 + 50).astype(dtype)
    model, _ = one_op("Transpose", [array])
    session = open_session(model, device)
    for given in (array, np.asfortranarray(array), array[::-1]):
        [result] = session.run_on_device(None, {"x0": Foreign(given)})
        assert_same([np.from_dlpack(result)], [given.T])
    if device != "host":
        with pytest.raises(BufferError, match="without a copy"):
            np.from_dlpack(result, copy=False)


def test_dlpack_lends_a_tensor_on_the_host_as_read_only_and_keeps_it():
    session = open_session(one_op("Neg", [X])[0])
    [result] = session.run_on_device(None, {"x0": X})
    view, again, copy = (np.from_dlpack(result, copy=each) for each in (None, False, True))
    assert np.shares_memory(view, again) and not view.flags.writeable
    assert copy.flags.writeable and not np.shares_memory(view, copy)
    del result, again
    for _ in range(3):
        session.run(None, {"x0": X * 2})
    assert_same([view], [-X])


def test_dlpack_carries_the_types_that_numpy_lacks():
    array = X.astype(ml_dtypes.bfloat16)
    session = open_session(one_op("Neg", [array])[0])
    [result] = session.run(None, {"x0": Foreign(session.upload(array))})
    assert result.dtype == array.dtype and (result == -array).all()
    with pytest.raises(BufferError, match="int4"):
        session.upload(np.zeros(3, ml_dtypes.int4)).__dlpack__()


def test_an_array_that_can_download_itself_still_does():
    class OnAGpu(Foreign):
        def __array__(self, dtype=None, copy=None):
            return X

    assert_same(open_session(one_op("Neg", [X])[0]).run(None, {"x0": OnAGpu(X, (2, 0))}), [-X])


def test_dlpack_that_cannot_be_read_is_refused():
    session = open_session(one_op("Neg", [X])[0])
    with pytest.raises(anygpu.InputError, match="input 'x0' is on DLPack's device 2"):
        session.run(None, {"x0": Foreign(X, (2, 0))})
    with pytest.raises(anygpu.InputError, match="input 'x0' cannot be read through DLPack: no tensor has"):
        session.run(None, {"x0": Foreign(X.astype(np.complex64))})
