import re
from itertools import product

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import anygpu
from lite import (
    BUILTINS,
    Graph,
    T,
    assert_matches_litert,
    coded,
    const,
    litert,
    new_graph,
    one_builtin,
    packed,
    plain,
    result,
    unpacked,
    values,
)
from lite_rarer_cases import CASES
from support import ROOT, assert_same, command

# LiteRT 2.3.0 has no reference kernel for these, bar the last, whose reference kernel leaves out the last
# channel of each window. Its ordinary kernels stand in.
WITHOUT_REFERENCE = (
    "CEIL",
    "ELU",
    "ROUND",
    "SEGMENT_SUM",
    "STABLEHLO_AND",
    "STABLEHLO_SHIFT_LEFT",
    "LOCAL_RESPONSE_NORMALIZATION",
)
# test_tflite_state.py checks their distributions.
RANDOM = {"RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"}
MODELS = [
    f"{name}_{form}" for name in ("mnist_lstm", "resnet8_cifar10", "vww_96") for form in ("float", "int8")
]


@pytest.mark.sweep(opencl=17, vulkan=11)
@pytest.mark.parametrize("name", CASES)
def test_one_builtin_matches_litert(name, device):
    assert_matches_litert(CASES[name], device, reference=not name.startswith(WITHOUT_REFERENCE))


def test_every_builtin_that_is_read_has_a_case():
    known = set(re.findall(r'^ +\{([A-Z0-9_]+), "', (ROOT / "core/formats/tflite_ops.cpp").read_text(), re.M))
    tested = {BUILTINS[code.builtinCode] for graph in CASES.values() for code in graph.model.operatorCodes}
    assert known - tested == RANDOM
    assert tested - known == {"IF", "WHILE", "STABLEHLO_COMPOSITE", "REAL", "IMAG", "COMPLEX_ABS"}
    assert all(re.search(rf"\b{name}\b", (ROOT / "docs/tflite.md").read_text()) for name in known | tested)


@pytest.mark.parametrize("axes", [(1, 2), (-1, 3)])
def test_signed_sums_whose_reference_kernel_returns_unrelated_values(axes, device):
    def summed(x, y):
        graph = one_builtin("SUM", [x, const(axes)], y, "Reducer")
        return packed(graph.model), graph.feed

    def ours(data, feed):
        return anygpu.Session(data, device, fallback=False).run(None, feed)[0].astype(int)

    x = values((2, 7, 6, 8), np.int8)
    data, feed = summed(coded(x.view(np.uint8) ^ 128, np.uint8, 2, 5), result(np.uint8, 19, -3))
    np.testing.assert_array_equal(
        ours(*summed(coded(x, np.int8, 2, 5), result(np.int8, 19, -3))) + 128, litert(data, feed.values())[0]
    )
    # The ordinary kernel scales in float32.
    data, feed = summed(coded(x.shape, np.int16), result(np.int16, 19))
    assert np.abs(ours(data, feed) - litert(data, feed.values(), reference=False)[0]).max() <= 1


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
def test_quotients_match_litert_wherever_its_shift_does_not_overflow(dtype, device):
    a, b, y = coded((256, 1), dtype, 2, 5), coded((255,), dtype, 3.1, -7), result(dtype, 4.3, 9)
    b.array[b.array == b.zero] += 1
    graph = one_builtin("DIV", [a, b], y, "Div")
    (ours,) = anygpu.Session(packed(graph.model), device, fallback=False).run(None, graph.feed)
    (theirs,) = litert(packed(graph.model), graph.feed.values())
    top, bottom = ((x.array.astype(float) - x.zero) * x.scale for x in (a, b))
    exact = np.clip(top / bottom / y.scale + y.zero, np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert np.abs(ours - exact).max() <= 1
    overflows = np.abs(top / bottom / y.scale) < 0.5
    np.testing.assert_array_equal(ours[~overflows], theirs[~overflows])


@pytest.mark.parametrize("name", ["MUL", "QUANTIZE", "CONV_2D"])
def test_all_but_zero_saturates_in_a_tensor_that_calibration_saw_only_as_zeros(name, device):
    x, one = (
        T(np.int8([-9, 0, 1, 100]).reshape(1, 1, 4, 1), 0.1),
        const(T(np.ones((1, 1, 1, 1), np.int8), 1.0)),
    )
    operands, options = {"MUL": ([x, one], "Mul"), "QUANTIZE": ([x], None), "CONV_2D": ([x, one], "Conv2D")}[
        name
    ]
    strides = {"strideW": 1, "strideH": 1} if name == "CONV_2D" else {}
    graph = one_builtin(name, operands, T(x.array, 3e-35, 5), options, **strides)
    (found,) = anygpu.Session(packed(graph.model), device, fallback=False).run(None, graph.feed)
    assert found.ravel().tolist() == [-128, 5, 127, 127]


@pytest.mark.sweep(opencl=5, vulkan=9)
@pytest.mark.parametrize("name", [*MODELS, "mobilenet_v2_224_uint8"])
@pytest.mark.parametrize("exposed", [False, True], ids=["outputs", "every_tensor"])
def test_real_models_match_litert(name, exposed, device, test_data):
    model = unpacked(test_data / "tflite" / f"{name}.tflite")
    if exposed:
        model.subgraphs[0].outputs = [index for op in model.subgraphs[0].operators for index in op.outputs]
    data = packed(model)
    session = anygpu.Session(data, device, fallback=False)
    (port,) = session.get_inputs()
    for seed in range(2):
        x = values(
            tuple(size or 1 for size in port.shape), port.type[7:-1].replace("float", "float32"), seed=seed
        )
        assert_same(session.run(None, {port.name: x}), litert(data, [x]), rtol=0, atol=1e-4)


def test_an_open_batch_takes_any_size(test_data):
    path = test_data / "tflite/resnet8_cifar10_int8.tflite"
    session = anygpu.Session(path, "host")
    (port,) = session.get_inputs()
    assert (port.shape, port.quantization) == ([None, 32, 32, 3], anygpu.Quantization((1.0,), (-128,), 0))
    x = values((3, 32, 32, 3), np.int8)
    expected = np.concatenate([litert(path.read_bytes(), [item[None]])[0] for item in x])
    assert_same(session.run(None, {port.name: x}), [expected])


def int16_matches(folder, device, **options):
    count = 0
    for path in folder.glob("*.tflite"):
        session = anygpu.Session(path, device, fallback=False, **options)

        def read(part, path=path):
            return np.array(
                re.findall(r"-?\d+", (folder / f"{path.stem}_{part}_int16.csv").read_text()), np.int16
            )

        feed = {
            port.name: read(f"input{i}").reshape(port.shape) for i, port in enumerate(session.get_inputs())
        }
        count += np.sum(session.run(None, feed)[0].ravel() == read("golden"))
    return count


def test_all_int16_sums_and_differences_match(device, test_data):
    assert int16_matches(test_data / "int16-add-sub", device) == 46_048


def test_single_rounding_changes_one_of_them(device, test_data):
    assert int16_matches(test_data / "int16-add-sub", device, single_rounding=True) == 46_047


@pytest.mark.parametrize(("name", "dtype"), list(product(["Add", "Sub", "Mul"], [np.uint8, np.int8])))
def test_all_pairs_of_bytes_match_litert(name, dtype, device):
    codes = np.arange(256).astype(dtype)
    for seed in range(8):
        reaches, offsets = np.exp(values((3,), seed=seed)), values((3,), np.int32, -99, 99, seed).tolist()
        a, b = (coded(x, dtype, reaches[i], offsets[i]) for i, x in enumerate([codes[:, None], codes]))
        assert_matches_litert(
            one_builtin(name.upper(), [a, b], result(dtype, reaches[2] * 2, offsets[2]), name), device
        )


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_large_arrays_of_bytes_match_litert(dtype):
    """The host looks these up in a table."""
    a, b = (coded((3, 50_001), dtype, reach, offset) for reach, offset in [(2, 5), (3.1, -7)])
    assert_matches_litert(one_builtin("SUB", [a, b], result(dtype, 4.3, 9), "Sub"), "host")
    assert_matches_litert(one_builtin("LEAKY_RELU", [a], result(dtype, 1.7), "LeakyRelu", alpha=0.2), "host")


def test_the_command_names_the_macaw(device, test_data):
    images = test_data / "images"
    model = test_data / "tflite/mobilenet_v2_224_uint8.tflite"
    done = command(
        "run",
        model,
        "--input",
        images / "parrot.jpg",
        "--labels",
        images / "imagenet_labels.txt",
        "--device",
        device,
        "--no-fallback",
    )
    assert "macaw" in done.stdout.splitlines()[1], done.stderr


def damaged(change):
    graph = one_builtin("ADD", [coded((4,), np.int8), const(coded((4,), np.int8))], result(np.int8), "Add")
    change(graph.model, graph.table)
    return packed(graph.model)


def assign(target, **fields):
    vars(target).update(fields)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda _, g: assign(g.tensors[0].quantization, scale=[0.0]),
            "tensor 't0': expected a finite scale above 0, found 0",
        ),
        (
            lambda _, g: assign(g.tensors[2].quantization, scale=[-1.0]),
            "tensor 't2': expected a finite scale above 0, found -1",
        ),
        (
            lambda _, g: assign(g.tensors[1].quantization, zeroPoint=[128]),
            "zero point from -128 to 127 for int8, found 128",
        ),
        (lambda _, g: assign(g.tensors[1].quantization, zeroPoint=[2**40]), "zero point that int8 can hold"),
        (lambda _, g: assign(g.tensors[1].quantization, scale=[1.0] * 3), "along axis 0 of [4], found 3"),
        (
            lambda _, g: assign(g.operators[0], inputs=[0, 7]),
            "node 't2' (ADD): the file is damaged: it refers to tensor 7 in a list of 3",
        ),
        (lambda _, g: assign(g.operators[0], outputs=[-2]), "tensor -2 in a list of 3"),
        (lambda _, g: assign(g, outputs=[3]), "tensor 3 in a list of 3"),
        (lambda _, g: assign(g.operators[0], inputs=[0, 2]), "no input, weight or earlier node defines 't2'"),
        (lambda _, g: assign(g.operators[0], opcodeIndex=5), "operator code 5 in a list of 1"),
        (
            lambda _, g: assign(g.tensors[1], buffer=9),
            "tensor 't1': the file is damaged: it refers to buffer 9 in a list of 2",
        ),
        (
            lambda m, _: assign(m.buffers[1], offset=64, size=10**6),
            "1000000 bytes at offset 64 does not lie within",
        ),
        (lambda _, g: assign(g.tensors[1], shape=[5]), "expected 5 bytes for int8 [5], found 4"),
        (lambda m, _: assign(m, subgraphs=[]), "subgraph 0 in a list of 0"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(change, message):
    with pytest.raises(anygpu.ModelError, match=re.escape(message)):
        anygpu.Session(damaged(change), "host")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"builtinCode": 15}, "LSH_PROJECTION"),
        ({"builtinCode": 999}, "newer TFLite builtin 999"),
        ({"builtinCode": 32, "customCode": "FlexErf"}, "FlexErf"),
        ({"builtinCode": 32, "customCode": "Add"}, "Add"),
        ({"builtinCode": 78}, "(POW): quantised tensors are unsupported for this op"),
    ],
)
def test_what_is_unknown_is_refused_by_name(fields, message):
    with pytest.raises(anygpu.UnsupportedError, match=re.escape(message)):
        anygpu.Session(damaged(lambda model, _: assign(model.operatorCodes[0], **fields)), "host")


@pytest.mark.parametrize(
    "name",
    ["string", "complex64", "resource", "variant", "float8_e4m3fn", "float8_e5m2"],
)
def test_an_unsupported_element_type_is_named(name):
    code = getattr(schema.TensorType, name.upper())
    with pytest.raises(anygpu.UnsupportedError, match=f"tensor 't1': the element type {name} is unsupported"):
        anygpu.Session(damaged(lambda _, graph: assign(graph.tensors[1], type=code)), "host")


@pytest.mark.parametrize("name", ["int4", "uint4", "int2"])
def test_only_weights_may_have_less_than_a_byte(name):
    code = getattr(schema.TensorType, name.upper())
    with pytest.raises(anygpu.UnsupportedError, match=f"tensor 't0': {name} is supported only for weights"):
        anygpu.Session(damaged(lambda _, graph: assign(graph.tensors[0], type=code)), "host")


def test_one_message_lists_everything_that_a_file_lacks():
    """The text between the first two ops must not hide them, nor must the subgraph hide the third."""
    graph = new_graph()
    (words,) = graph.op("SKIP_GRAM", [coded((4, 4), np.float32)], plain(np.float32))
    graph.table.tensors[words].type = schema.TensorType.STRING
    (sizes,) = graph.op(
        "LSH_PROJECTION", graph.op("RESHAPE", [words, const([-1])], plain(np.float32)), plain(np.float32)
    )
    branches = {"thenSubgraphIndex": 1, "elseSubgraphIndex": 1}
    graph.op("IF", [const(True, bool), sizes], plain(np.float32), "If", **branches)
    Graph(graph.model).op("CUSTOM", [coded((4, 3), np.float32)], plain(np.float32))
    graph.model.operatorCodes[-1].customCode = "Frobnicate"
    with pytest.raises(anygpu.UnsupportedError) as refusal:
        anygpu.Session(packed(graph.model), "host")
    assert all(name in str(refusal.value) for name in ("SKIP_GRAM", "LSH_PROJECTION", "Frobnicate", "string"))


def test_every_truncation_is_refused_or_harmless():
    data = damaged(lambda *_: None)
    feed = {"t0": values((4,), np.int8)}
    refused = 0
    for size in range(len(data)):
        try:
            assert_same(anygpu.Session(data[:size], "host").run(None, feed), litert(data, feed.values()))
        except anygpu.Error:
            refused += 1
    assert refused >= len(data) - 8
