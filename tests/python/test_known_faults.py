"""Wrong results that users of other GPU runtimes have met, each as a small float32 model."""

import numpy as np
import pytest
from onnx import TensorProto

from support import (
    Const,
    Net,
    assert_matches_onnx_runtime,
    assert_same,
    floats,
    ints,
    one_op,
    onnx_runtime,
    open_session,
)

RECIPES = {}


def recipe(function):
    RECIPES[function.__name__] = function
    return function


def f32(*values):
    return np.array(values, np.float32)


def full(value, *shape):
    return np.full(shape, value, np.float32)


@recipe
def broadcast_fills_every_lane(net):
    return [net.op("Expand", f32(*range(1, 9))[:, None], Const(ints(8, 16)))]


@recipe
def mixed_rank_broadcast(net):
    return [net.op("Mul", f32(1, 2, 3, 4).reshape(2, 2, 1), f32(10, 20, 30, 40).reshape(1, 2, 2, 1))]


@recipe
def output_that_is_also_consumed(net):
    total = net.op("Add", full(1, 1, 4, 4, 4), full(2, 1, 4, 4, 4))
    return [total, net.op("ReduceSum", total)]


@recipe
def broadcast_mask_after_a_product(net):
    scores = net.op(
        "Mul", net.op("MatMul", floats(1, 8, 16, 8), floats(1, 8, 8, 16)), Const(np.float32(0.35))
    )
    return [net.op("Softmax", net.op("Add", scores, np.triu(full(-1e4, 1, 1, 16, 16), 1)))]


@recipe
def reduction_then_broadcast(net):
    x = net.input(floats(1, 5, 12))
    return [net.op("Mul", net.op("Sub", x, net.op("ReduceMean", x, Const(ints(-1)))), Const(floats(12)))]


@recipe
def equal_shapes_in_different_layouts(net):
    return [net.op("Mul", net.op("Conv", floats(1, 8, 2), Const(floats(800, 8, 1))), Const(floats(800, 2)))]


@recipe
def bool_rows_of_three(net):
    expanded = net.op("Expand", np.array([[True], [False], [True]]), Const(ints(3, 3)))
    return [expanded, net.op("Gather", floats(3, 3) > 0, ints(2, 0), axis=1)]


@recipe
def stacking(net):
    parts = [net.input(floats(1, 5, 3, seed=seed)) for seed in range(2)]
    return [
        net.op("Concat", *(net.op("Unsqueeze", part, Const(ints(axis))) for part in parts), axis=axis)
        for axis in (3, 1)
    ]


@recipe
def three_input_channels(net):
    x, weights = net.input(full(0.1, 1, 3, 231, 231)), net.operand(Const(floats(45, 3, 3, 3)))
    return [
        net.op("Conv", x, weights, strides=[stride] * 2, pads=[pad] * 4)
        for stride, pad in [(2, 1), (1, 1), (2, 0)]
    ]


@recipe
def plain_3x3_convolution(net):
    return [
        net.op(
            "Conv", floats(1, 24, 24, 20, low=0), Const(floats(24, 24, 3, 3)), Const(floats(24)), pads=[1] * 4
        )
    ]


@recipe
def automatic_padding_with_a_stride(net):
    operands = floats(1, 3, 8, 8), Const(floats(4, 3, 3, 3))
    return [net.op("Conv", *operands, strides=[2, 2], auto_pad=mode) for mode in ("SAME_UPPER", "SAME_LOWER")]


@recipe
def oblong_windows(net):
    return [net.op("Conv", floats(1, 2, 9, 11), Const(floats(3, 2, *window))) for window in [(3, 2), (2, 5)]]


@recipe
def leftover_channels_when_transposed(net):
    return [
        net.op("ConvTranspose", floats(1, 5, 3, 3), Const(floats(5, count, 2, 2)), strides=[2, 2])
        for count in (1, 4)
    ]


@recipe
def transposed_convolution_past_2048(net):
    x = (np.arange(2100, dtype=np.float32) % 17).reshape(1, 1, 1, -1)
    return [net.op("ConvTranspose", x, Const(f32(1, 2, 3, 4).reshape(1, 1, 1, 4)), strides=[1, 2])]


@recipe
def dense_layer_without_bias(net):
    return [
        net.op(
            "ReduceMax",
            net.op("MatMul", floats(1, 256, 64, 3), Const(floats(3, 1))),
            Const(ints(1, 2)),
            keepdims=0,
        )
    ]


@recipe
def transposed_operands(net):
    batched = net.op("MatMul", floats(1, 2, 3, 8), net.op("Transpose", floats(1, 2, 7, 8), perm=[0, 1, 3, 2]))
    flags = [(1, 0), (0, 1), (1, 1)]
    return [
        batched,
        *(net.op("Gemm", floats(4, 4), floats(4, 4, seed=1), transA=a, transB=b) for a, b in flags),
    ]


@recipe
def overhang_is_not_counted(net):
    x = f32(2.0903, 4.6493, 1.6320, -3.2051, 4.6975, 4.7296, 3.3653, -1.5815, -2.3832)[None, None]
    return [
        net.op("AveragePool", x, kernel_shape=[7], strides=[3], pads=[3, 3], ceil_mode=1, count_include_pad=1)
    ]


@recipe
def large_pool(net):
    return [net.op("AveragePool", floats(1, 32, 20, 20), kernel_shape=[20, 20], strides=[20, 20])]


@recipe
def tanh_of_large_values(net):
    x = net.input(f32(20.625, -13.24, 89, -89, 1000, -1000, 0))
    return [net.op("Gelu", x, approximate="tanh"), net.op("Tanh", x)]


@recipe
def sum_above_65504(net):
    x = net.input(full(6, 1, 32, 112, 112))
    mean = net.op("Mul", net.op("ReduceSum", x, Const(ints(2, 3))), Const(np.float32(1 / 12544)))
    return [mean, net.op("GlobalAveragePool", x)]


@recipe
def spelled_out_norm_with_an_outlier(net):
    x, last = net.input(f32(795, *[0] * 767)[None, None]), Const(ints(-1))
    centred = net.op("Sub", x, net.op("ReduceMean", x, last))
    variance = net.op("ReduceMean", net.op("Pow", centred, Const(np.float32(2))), last)
    return [net.op("Div", centred, net.op("Sqrt", net.op("Add", variance, Const(np.float32(1e-5)))))]


@recipe
def exact_powers(net):
    exponents = [(Const(np.float32(2)), Const(np.float32(0.5))), (np.float32(2), np.float32(0.5))]
    powers = [net.op("Pow", f32(base), pair[i]) for pair in exponents for i, base in enumerate([-2000, 576])]
    return [net.op("Cast", power, to=TensorProto.INT64) for power in powers]


@recipe
def more_inputs_than_bindings(net):
    return [net.op("Concat", *(full(i, 1, 2, 3) for i in range(40)), floats(1, 0, 3), axis=1)]


@recipe
def more_than_65535_groups(net):
    return [net.op("Relu", floats(16777217)), net.op("Softmax", floats(70000, 2), axis=1)]


@recipe
def arg_max_with_negative_ties(net):
    return [net.op("ArgMax", np.floor(floats(513, 32, low=-6, high=-1)), axis=1)]


@recipe
def softmax_of_a_batch(net):
    return [net.op("Softmax", floats(*shape), axis=1) for shape in [(4, 6), (4, 6, 1, 1)]]


@pytest.mark.sweep(opencl=2, vulkan=2)
@pytest.mark.parametrize("name", RECIPES)
def test_recipe(name, device):
    net = Net()
    assert_matches_onnx_runtime(net.model(*RECIPES[name](net)), net.feed, device)


def test_one_session_across_sizes(device):
    net = Net()
    x = net.input(floats(1), "x", ["n", 16, "h", "w"])
    model = net.model(net.op("Conv", x, Const(floats(16, 16, 3, 3)), pads=[1] * 4))
    ours, theirs = open_session(model, device), onnx_runtime(model)
    for shape in [(1, 16, 32, 32), (1, 16, 17, 23), (4, 16, 32, 32), (1, 16, 32, 32)]:
        assert_same(ours.run(None, {"x": floats(*shape)}), theirs.run(None, {"x": floats(*shape)}))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wild_values_do_not_spoil_their_neighbours(dtype, device):
    """Kernels work on whole vectors, and the lanes past a row's end hold anything at all."""
    operands = [floats(2048, low=0.01, high=9, seed=seed).astype(dtype) for seed in range(2)]
    for seed, array in enumerate(operands):
        array[1::2] = np.frombuffer(np.random.default_rng(seed).bytes(array.nbytes // 2), dtype)
    for kind, function in [("Pow", np.power), ("Sin", np.sin), ("Log", np.log), ("Exp", np.exp)]:
        model, feed = one_op(kind, operands[: function.nin])
        expected = function(*(array[::2] for array in operands[: function.nin]))
        assert_same([open_session(model, device).run(None, feed)[0][::2]], [expected], rtol=1e-5, atol=1e-7)


def test_sums_millions_long(device):
    """lavapipe leaves long loops without a word. Expected values are NumPy's, in float64."""
    a, b = (floats(6_000_011, low=0, seed=seed) for seed in range(2))
    wide = a.astype(np.float64)
    for kind, operands, expected in [
        ("ReduceSum", [a], wide.sum(keepdims=True)),
        (
            "ReduceMean",
            [a[:6_000_000].reshape(-1, 3), Const(ints(0))],
            wide[:6_000_000].reshape(-1, 3).mean(0, keepdims=True),
        ),
        ("MatMul", [a, b], wide @ b),
        ("CumSum", [a, Const(np.int64(0))], wide.cumsum()),
        ("Softmax", [a], np.exp(wide) / np.exp(wide).sum()),
    ]:
        model, feed = one_op(kind, operands)
        assert_same(open_session(model, device).run(None, feed), [np.float32(expected)], rtol=2e-5, atol=0)


def test_a_function_that_loops_after_a_long_scan(device):
    """Fused, the remainder's own loop would run for every row of the scan and pass lavapipe's limit."""
    net = Net()
    sums = net.op("CumSum", np.ones((500, 4)) * 2.0**1000, Const(np.int64(0)))
    assert_matches_onnx_runtime(
        net.model(net.op("Mod", sums, Const(np.float64(0.7)), fmod=1)), net.feed, device
    )


def test_tensors_larger_than_a_binding(device):
    """GPT-2's embedding table is 147 MiB, and lavapipe binds at most 128."""
    table, rows, state = (
        floats(50257, 768),
        ints(0, 25127, 25128, -1, 43000),
        floats(3, 768, low=-0.1, high=0.1),
    )
    net = Net()
    weights = net.operand(Const(table))
    outputs = [net.op("Gather", weights, rows), net.op("MatMul", state, net.op("Transpose", weights))]
    x = net.input(table)
    outputs += [net.op("Add", x, weights), net.op("Gather", x, rows), net.op("MatMul", x, state.T.copy())]
    expected = [table[rows], state @ table.T, table + table, table[rows], table @ state.T]
    assert_same(open_session(net.model(*outputs), device).run(None, net.feed), expected)


@pytest.mark.parametrize("masking", ["bool", "float"])
def test_attention_gives_zeros_for_a_row_whose_keys_are_all_masked(masking, device):
    """In a causal, left-padded batch the padding sees no key. A second layer must get no NaN from it."""
    x, is_token = floats(1, 2, 5, 8), np.arange(5) >= 2
    mask = np.tile(is_token, (5, 1))
    net = Net(23)
    mask = net.input(mask if masking == "bool" else np.where(mask, 0, -np.inf).astype(np.float32))
    y, expected = net.input(x), x[:, :, is_token]
    for _ in range(2):
        y = net.op("Attention", y, y, y, mask, is_causal=1)
        weights = np.tril(np.exp(expected @ expected.swapaxes(-1, -2) / np.sqrt(np.float32(8))))
        expected = weights / weights.sum(-1, keepdims=True) @ expected
    padded = np.pad(expected, [(0, 0), (0, 0), (2, 0), (0, 0)])
    assert_same(open_session(net.model(y), device).run(None, net.feed), [padded])


@pytest.mark.parametrize(("kind", "function"), [("Sin", np.sin), ("Cos", np.cos)])
def test_a_huge_angle_leaves_its_neighbours_as_they_were(kind, function, device):
    angles = floats(300, 16, low=-5, high=5) * f32(1, 1e-3, 1e-6).repeat(100)[:, None]
    beside_huge = angles.copy()
    beside_huge[:, -1] = np.tile(f32(2**23, -1e30, np.inf), 100)
    session = open_session(one_op(kind, [angles])[0], device)
    alone, beside = (session.run(None, {"x0": x})[0][:, :-1] for x in (angles, beside_huge))
    np.testing.assert_allclose(beside, function(angles[:, :-1]), rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(beside, alone)
