"""anygpu as an external delegate of LiteRT."""

import copy
import ctypes
import functools
import re
from itertools import islice

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

import anygpu
from lite import T, const, invoked, litert, new_graph, one_builtin, packed, plain, schema, unpacked, values
from lite_rarer_cases import CASES
from support import ALL_CASES, ROOT, assert_same
from test_tflite import RANDOM

LIBRARY = anygpu.litert_delegate.get_library_path()
# A delegate is not told the order of a subgraph's ports, and no complex tensor may leave an op.
LEFT_TO_LITERT = ("IF", "WHILE", "STABLEHLO_COMPOSITE", "RFFT2D")
WHOLE = {name: graph for name, graph in CASES.items() if not name.startswith(LEFT_TO_LITERT)}


def with_delegate(data, device="host"):
    return Interpreter(
        model_content=data,
        experimental_delegates=[load_delegate(LIBRARY, {"device": device, "fallback": "0"})],
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )


def delegated(data, device="host"):
    interpreter = with_delegate(data, device)
    interpreter.allocate_tensors()
    return interpreter


def what_runs(interpreter):
    """The kinds of the ops that the outputs depend on, from the last to the first."""
    producers = {}
    for op in interpreter._get_ops_details():  # The delegate's come last.
        producers |= dict.fromkeys(op["outputs"].tolist(), op)
    pending, found = [port["index"] for port in interpreter.get_output_details()], {}
    while pending:
        op = producers.get(pending.pop(0))
        if op and found.setdefault(op["index"], op["op_name"]):
            pending += [
                index for index in op["inputs"].tolist() if producers.get(index, op)["index"] not in found
            ]
    return list(found.values())


def assert_same_bytes(found, expected):
    assert [(each.dtype, each.shape, each.tobytes()) for each in found] == [
        (each.dtype, each.shape, each.tobytes()) for each in expected
    ]


def assert_runs_whole_as_directly(data, feed, device):
    interpreter = delegated(data, device)
    assert what_runs(interpreter) == ["DELEGATE"]
    expected = anygpu.Session(data, device, fallback=False).run(None, feed)
    assert_same_bytes(invoked(interpreter, feed.values()), expected)


@pytest.mark.sweep(opencl=97, vulkan=61)
@pytest.mark.parametrize("name", WHOLE)
def test_one_builtin_gives_the_same_bytes_as_directly(name, device):
    assert_runs_whole_as_directly(packed(WHOLE[name].model), WHOLE[name].feed, device)


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith(LEFT_TO_LITERT)])
def test_the_rest_runs_beside_litert(name):
    data, arrays = packed(CASES[name].model), CASES[name].feed.values()
    assert_same(invoked(delegated(data), arrays), litert(data, arrays))


@pytest.mark.parametrize("name", sorted(RANDOM))
def test_seeds_are_passed_on(name):
    inputs = [T(values((2, 5))), const(9)] if name == "MULTINOMIAL" else [const([3, 4])]
    output = plain(np.int64 if name == "MULTINOMIAL" else np.float32)
    graph = one_builtin(name, inputs, output, "Random", seed=3, seed2=4)
    assert_runs_whole_as_directly(packed(graph.model), graph.feed, "host")


def declared_members():
    pairs = set(re.findall(r"(\w+)Options::(\w+)", (ROOT / "core/formats/tflite_params.hpp").read_text()))
    return sorted((table, re.sub("_(.)", lambda letter: letter[1].upper(), field)) for table, field in pairs)


def near(field, value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, float):
        return [value + 0.25, value / 64]
    if value is not None and np.ndim(value) == 0:
        return [value ^ 15] if field.endswith("Mask") else [value + 1, abs(value - 1)]
    items = [] if value is None else list(value)
    return [items[::-1], items[1:], [items[0] + 1, *items[1:]]] if items else []


def direct_bytes(data, feed):
    try:
        return [(each.shape, each.tobytes()) for each in anygpu.Session(data, "host").run(None, feed)]
    except anygpu.Error:
        return None


@functools.cache
def with_weights_of_bytes():
    """The float cases of the recurrent ops, made hybrid, since only then do they quantise their inputs."""
    names = [
        name for name in WHOLE if re.match(r"\w*(RNN|LSTM|SVDF)\b.*-float32", name) and "basic" not in name
    ]
    graphs = [copy.deepcopy(WHOLE[name]) for name in names]
    for graph in graphs:
        for tensor in graph.table.tensors:
            if tensor.buffer and len(tensor.shape) == 2 and tensor.type == schema.TensorType.FLOAT32:
                graph.model.buffers[tensor.buffer].data = (
                    values(tuple(tensor.shape), np.int8).view(np.uint8).ravel()
                )
                tensor.type, tensor.quantization = schema.TensorType.INT8, schema.QuantizationParametersT()
                tensor.quantization.scale, tensor.quantization.zeroPoint = [0.004], [0]
    return graphs


def models_that_hinge_on(table, field):
    """Cases in which that one option is changed, so that their results change or they are refused."""
    for graph in [*WHOLE.values(), *with_weights_of_bytes()]:
        op = graph.table.operators[-1]
        if type(op.builtinOptions or op.builtinOptions2).__name__ != f"{table}OptionsT":
            continue
        model = copy.deepcopy(graph.model)
        op, usual = model.subgraphs[0].operators[-1], direct_bytes(packed(model), graph.feed)
        options = op.builtinOptions or op.builtinOptions2
        for value in near(field, getattr(options, field)):
            setattr(options, field, value)
            if (changed := direct_bytes(data := packed(model), graph.feed)) != usual:
                yield data, graph.feed, changed is None


def assert_is_left_or_refused(data, feed):
    try:
        interpreter = with_delegate(data)
    except ValueError as error:  # LiteRT's own reader may refuse it first.
        assert "anygpu" not in str(error)
        return
    if "DELEGATE" in what_runs(interpreter):
        with pytest.raises(RuntimeError, match="anygpu"):
            interpreter.allocate_tensors()
            invoked(interpreter, feed.values())


# LiteRT fills each struct from the same file that anygpu reads directly, so a misplaced member shows.
def test_the_structs_of_options_are_pinned_member_by_member():
    unpinned = set()
    for table, field in declared_members():
        models = list(islice(models_that_hinge_on(table, field), 3))
        for data, feed, is_refused in models:
            if is_refused:
                assert_is_left_or_refused(data, feed)
            else:
                assert_runs_whole_as_directly(data, feed, "host")
        if not models:
            unpinned.add(f"{table}.{field}")
    unread = {"DepthwiseConv2D.depthMultiplier", "Pack.valuesCount", "Unpack.num"}
    with_tests_of_their_own = {"Random.seed", "Random.seed2", "StableHLOComposite.decompositionSubgraphIndex"}
    assert unpinned == unread | with_tests_of_their_own


def test_every_model_of_the_test_data_runs_whole_and_gives_the_same_bytes(device, test_data):
    paths = sorted(test_data.rglob("*.tflite"))
    assert len(paths) >= 33
    for path in paths if device == "host" or ALL_CASES else paths[device == "vulkan" :: 6]:
        ports = Interpreter(str(path)).get_input_details()
        feed = {port["name"]: values(tuple(port["shape"].tolist()), port["dtype"], 0) for port in ports}
        assert_runs_whole_as_directly(path.read_bytes(), feed, device)


def test_each_signature_is_delegated(test_data):
    path = test_data / "tflite-features/two_signatures.tflite"
    ours, theirs = delegated(path.read_bytes()), Interpreter(str(path))
    for name, ports in theirs.get_signature_list().items():
        feed = {port: values((3,)) for port in ports["inputs"]}
        found, expected = (each.get_signature_runner(name)(**feed) for each in (ours, theirs))
        assert_same(list(found.values()), list(expected.values()))


def test_a_composite_whose_arguments_may_be_in_another_order_is_left(test_data):
    model = unpacked(test_data / "tflite-features/simple_composite.tflite")
    body = model.subgraphs[1]
    model.operatorCodes[body.operators[0].opcodeIndex].builtinCode = 41  # SUB
    model.operatorCodes[body.operators[0].opcodeIndex].deprecatedBuiltinCode = 41
    arrays = [values((32, 32), seed=seed) for seed in (0, 1)]
    assert_same(invoked(delegated(packed(model)), arrays), [arrays[0] - arrays[1]])
    body.inputs = [1, 0]
    body.tensors[0].name, body.tensors[1].name = body.tensors[1].name, body.tensors[0].name
    interpreter = delegated(packed(model))
    assert what_runs(interpreter) == ["STABLEHLO_COMPOSITE"]
    assert_same(invoked(interpreter, arrays), [arrays[1] - arrays[0]])


def with_a_hash_in_the_middle():
    """Weights of float16 lie behind an op that only LiteRT has."""
    graph, y = new_graph(), plain(np.float32)
    [weights] = graph.op(
        "DEQUANTIZE", [T(values((2, 4), np.float16), constant=True)], T(np.empty((2, 4), np.float32))
    )
    [keys] = graph.op("NEG", [T(np.int32([-7, -3, -5]))], plain(np.int32))
    table = [const([3, 5, 7]), T(values((3, 4)), constant=True)]
    rows, _ = graph.op("HASHTABLE_LOOKUP", [keys, *table], [y, plain(np.uint8)])
    graph.op("FULLY_CONNECTED", [rows, weights, None], y, "FullyConnected")
    return graph


def test_an_op_that_only_litert_has_splits_a_model_in_two(device):
    graph = with_a_hash_in_the_middle()
    data, arrays = packed(graph.model), graph.feed.values()
    interpreter = delegated(data, device)
    assert sorted(what_runs(interpreter)) == ["DELEGATE", "DELEGATE", "HASHTABLE_LOOKUP"]
    assert_same(invoked(interpreter, arrays), litert(data, arrays))


def test_inputs_may_be_resized(device, test_data):
    path = test_data / "tflite/resnet8_cifar10_int8.tflite"
    interpreter, session = delegated(path.read_bytes(), device), anygpu.Session(path, device)
    [port] = interpreter.get_input_details()
    for batch in (3, 1, 2):
        x = values((batch, 32, 32, 3), np.int8)
        interpreter.resize_tensor_input(port["index"], x.shape)
        interpreter.allocate_tensors()
        assert interpreter.get_output_details()[0]["shape"].tolist() == [batch, 10]
        assert_same_bytes(invoked(interpreter, [x]), session.run(None, {port["name"]: x}))


def test_an_output_may_take_its_shape_from_the_values(device):
    graph = new_graph()
    graph.op("NEG", graph.op("WHERE", [T(np.zeros(4, bool))], plain(np.int64)), plain(np.int64))
    interpreter = delegated(packed(graph.model), device)
    for mask in ([1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 0, 0]):
        assert_same(invoked(interpreter, [np.array(mask, bool)]), [-np.argwhere(mask)])


def test_variables_carry_on_until_litert_resets_them(test_data):
    data = (test_data / "tflite/mnist_lstm_int8.tflite").read_bytes()
    interpreter, session = delegated(data), anygpu.Session(data, "host")
    [port] = interpreter.get_input_details()
    for _ in range(2):
        state = session.new_state()
        for step in range(3):
            x = values(tuple(port["shape"].tolist()), np.int8, seed=step)
            assert_same_bytes(invoked(interpreter, [x]), session.run(None, {port["name"]: x}, state=state))
        interpreter.reset_all_variables()


def test_it_works_beside_xnnpack_and_serves_several_interpreters():
    graph, delegate = with_a_hash_in_the_middle(), load_delegate(LIBRARY, {"device": "host"})
    data, arrays = packed(graph.model), graph.feed.values()
    for interpreter in [Interpreter(model_content=data, experimental_delegates=[delegate]) for _ in range(2)]:
        interpreter.allocate_tensors()
        assert_same(invoked(interpreter, arrays), litert(data, arrays))


def test_a_failed_run_is_an_error_of_literts_and_the_next_works(device):
    graph = one_builtin("GATHER", [T(values((3,))), T(np.int32([1]))], plain(np.float32), "Gather")
    interpreter, x = delegated(packed(graph.model), device), values((3,))
    with pytest.raises(RuntimeError, match=r"anygpu: .*index 5 is out of range"):
        invoked(interpreter, [x, np.int32([5])])
    assert_same(invoked(interpreter, [x, np.int32([2])]), [x[2:]])


@pytest.mark.parametrize(
    ("options", "message"), [({"device": "cuda"}, "unknown device"), ({"x": "1"}, "option 'x'")]
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        load_delegate(LIBRARY, options)


def refusal_of_tensors(stride, size):
    """Offers the delegate an empty graph whose three tensors are float32 [2], of so many bytes."""
    dims, plan, messages = (ctypes.c_int * 2)(1, 2), ctypes.c_int(0), []
    tensors = np.zeros(3 * stride + 112, np.uint8)
    for start in range(0, 3 * stride, stride):
        tensors[start : start + 112].view(np.int32)[[0, 8, 18]] = 1, 2, -1
        tensors[start : start + 112].view(np.uint64)[[2, 5]] = ctypes.addressof(dims), size
    pointer = ctypes.c_void_p

    def give_plan(_, place):
        place[0] = ctypes.addressof(plan)
        return 0

    functions = {
        1: ctypes.CFUNCTYPE(ctypes.c_int, pointer, ctypes.POINTER(pointer))(give_plan),
        5: ctypes.CFUNCTYPE(None, pointer, pointer, ctypes.c_char_p)(
            lambda _, __, text: messages.append(text)
        ),
        8: ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0),
        19: ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0),
    }
    context = (pointer * 25)(3, None, tensors.ctypes.data)
    for position, function in functions.items():
        context[position] = ctypes.cast(function, pointer)
    delegate = load_delegate(LIBRARY, {"device": "host"})
    handle = delegate._get_native_delegate_pointer()
    prepare = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(
        ctypes.cast(handle, ctypes.POINTER(pointer))[1]
    )
    assert prepare(context, handle) == len(messages)
    return b"".join(messages).decode()


def test_a_runtime_with_other_layouts_is_refused():
    assert refusal_of_tensors(112, 8) == ""
    for stride, size in [(120, 8), (128, 8), (112, 12)]:
        assert "lays out its structs otherwise" in refusal_of_tensors(stride, size)
