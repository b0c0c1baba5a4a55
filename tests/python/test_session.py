"""The Python API, the model reader, and what they say about bad input."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import anygpu
from support import Const, Net, assert_same, floats, ints, one_op, onnx_runtime, open_session


def raises(kind, message):
    return pytest.raises(kind, match=re.escape(message))


@pytest.fixture
def adder():
    net = Net()
    a, b = (net.input(floats(2, 3), name, ["n", 3]) for name in "ab")
    return net.model(
        net.op("Add", a, b, name="sum"), net.op("Mul", a, Const(floats(300, 1, 3)), name="product")
    )


def test_ports_read_like_onnx_runtime(adder):
    described = [
        [(p.name, p.shape, p.type) for p in s.get_inputs()]
        for s in (open_session(adder), onnx_runtime(adder))
    ]
    assert (
        described[0] == described[1] == [("a", ["n", 3], "tensor(float)"), ("b", ["n", 3], "tensor(float)")]
    )
    assert [port.name for port in open_session(adder).get_outputs()] == ["sum", "product"]


def test_takes_lists_and_arrays_in_any_memory_order(adder):
    x = floats(2, 3)
    for same in (x.tolist(), np.asfortranarray(x), x.astype(">f4"), x[::-1].copy()[::-1]):
        assert_same(open_session(adder).run(["sum"], {"a": x, "b": same}), [x + x])


def through_identity(values, dtype):
    net = Net()
    model = net.model(net.op("Identity", net.input(np.zeros(1, dtype), "x", ["n"])))
    return open_session(model).run(None, {"x": values})[0]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1, 200], np.uint8),
        ([2.0, -128.0], np.int8),
        ([True, 0], bool),
        ([2**63 - 1, -1], np.int64),
        ([2**53 + 1, 1.0], np.int64),
        ([1, 2**70], np.float32),
        ([0.1, -np.inf], np.float16),
        ([], np.int32),
    ],
)
def test_a_list_takes_the_type_of_its_input(values, dtype):
    assert_same([through_identity(values, dtype)], [np.array(values, dtype)], rtol=0, atol=0)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (np.int64(2**40), "int32"),
        (-1, "uint8"),
        (256, "uint8"),
        (1.5, "int64"),
        (np.nan, "int32"),
        (2**63, "int64"),
        (2, "bool"),
        (1e39, "float32"),
        (70000, "float16"),
    ],
)
def test_a_list_that_does_not_fit_is_refused(value, dtype):
    with raises(anygpu.InputError, f"input 'x': the value {value} does not fit the type {dtype}"):
        through_identity([0, value], dtype)


@pytest.mark.parametrize(
    "versions", [[("", 11), ("", 13)], [("", 13), ("", 11)], [("ai.onnx", 13), ("", 11)]]
)
def test_a_domain_that_is_imported_twice_takes_its_highest_version(versions):
    """Before version 13, Softmax flattened the axes from `axis` on."""
    model, feed = one_op("Softmax", [floats(2, 3, 4)], opset=13, axis=1)
    expected = onnx_runtime(model).run(None, feed)
    del model.opset_import[:]
    model.opset_import.extend(helper.make_opsetid(*each) for each in versions)
    assert_same(open_session(model).run(None, feed), expected)


def test_nodes_may_come_in_any_order_but_not_in_a_cycle():
    net = Net()
    x = net.op("Relu", floats(3, 4))
    model = net.model(net.op("Sub", net.op("Exp", x), net.op("Neg", x, name="last")))
    expected = onnx_runtime(model).run(None, net.feed)
    model.graph.node.reverse()
    assert_same(open_session(model).run(None, net.feed), expected)
    model.graph.node[-1].input[0] = "last"
    with pytest.raises(anygpu.ModelError, match=r"'(last|relu0)'"):
        open_session(model)


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"c": floats(2, 3)}, "the model has no input named 'c'; it takes 'a', 'b'"),
        ({}, "input 'b' is missing; the model takes 'a', 'b'"),
        ({"b": np.zeros((2, 3))}, "input 'b': expected the type float32, found float64"),
        ({"b": np.array(["x"])}, "input 'b': expected the type float32, found str32"),
        ({"b": floats(2, 4)}, "input 'b': expected the shape [n, 3], found [2, 4]"),
        ({"b": floats(3)}, "input 'b': expected the shape [n, 3], found [3]"),
        ({"b": floats(5, 3)}, "input 'b': the dimension 'n' is 5 here, but 2 in input 'a'"),
    ],
)
def test_a_wrong_input_is_named(adder, feed, message):
    with raises(anygpu.InputError, message):
        open_session(adder).run(None, {"a": floats(2, 3)} | feed)


def test_a_wrong_output_name_or_option_is_named(adder):
    with raises(anygpu.InputError, "no output named 'total'; it gives 'sum', 'product'"):
        open_session(adder).run(["total"], {})
    with raises(anygpu.InputError, "unknown device 'cuda'"):
        open_session(adder, "host,cuda")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read the file: No such file or directory"),
        (b"", "expected an ONNX, GGUF, TFLite, RTen or oneDNN Graph model, found no data"),
        (b"hello, world\n", "expected an ONNX, GGUF, TFLite, RTen or oneDNN Graph model, found text"),
        (b"GGUF\3" + bytes(40), "the required key 'general.architecture' is missing"),
        (
            b"version https://git-lfs.github.com/spec/v1\n",
            "expected an ONNX, GGUF, TFLite, RTen or oneDNN Graph model, found a Git LFS pointer",
        ),
    ],
)
def test_a_missing_or_foreign_file_is_named(content, message, tmp_path):
    path = tmp_path / "model.onnx"
    if content is not None:
        path.write_bytes(content)
    with raises(anygpu.ModelError, f"{path}: {message}"):
        anygpu.Session(path, "host")


def test_every_truncation_is_an_error(adder):
    whole = adder.SerializeToString()
    for size in range(len(whole)):
        with pytest.raises(anygpu.ModelError, match=r"truncated or damaged|found no data"):
            anygpu.Session(whole[:size], "host")
    with raises(anygpu.ModelError, "is truncated or damaged (500 bytes)"):
        anygpu.Session(whole[:500], "host")


@pytest.mark.parametrize(
    ("kind", "operands", "attributes", "error", "message"),
    [
        (
            "Relu",
            [floats(1)],
            {"leak": 1.0},
            anygpu.UnsupportedError,
            "the attribute 'leak' is not supported; this op takes none",
        ),
        (
            "Gelu",
            [floats(1)],
            {"approximate": "fast"},
            anygpu.UnsupportedError,
            "is 'fast', which is not supported; it can be one of none, tanh",
        ),
        (
            "Softmax",
            [floats(1)],
            {"axis": 0.5},
            anygpu.ModelError,
            "expected an integer for the attribute 'axis'",
        ),
        ("Softmax", [floats(1)], {"axis": 3}, anygpu.ModelError, "expected an axis from -1 to 0, found 3"),
        (
            "Add",
            [floats(2), floats(3)],
            {},
            anygpu.ModelError,
            "the shapes [2] and [3] cannot be broadcast together",
        ),
        ("Add", [floats(2), ints(1, 2)], {}, anygpu.ModelError, "they are float32 and int64"),
        (
            "Reshape",
            [floats(6), Const(ints(4, -1))],
            {},
            anygpu.ModelError,
            "cannot reshape [6] to [4, -1]",
        ),
        (
            "Conv",
            [floats(1, 3, 4), floats(2, 2, 1)],
            {},
            anygpu.ModelError,
            "expected weights for 3 channels",
        ),
        (
            "GatherND",
            [floats(3), ints(0)],
            {"batch_dims": 2**31 - 1},
            anygpu.ModelError,
            "'batch_dims' must be from 0 to 0",
        ),
        (
            "GatherND",
            [floats(3), ints(0)],
            {"batch_dims": 2**63 - 1},
            anygpu.UnsupportedError,
            "only integers from -2^31 to 2^31",
        ),
        (
            "Pad",
            [floats(3), ints(0, 2**31)],
            {"mode": "edge"},
            anygpu.ModelError,
            "cannot pad an axis of size 3",
        ),
        (
            "Gather",
            [floats(3), Const(ints(3))],
            {},
            anygpu.ModelError,
            "expected indices from -3 to 2, found 3",
        ),
    ],
)
def test_a_bad_node_is_named(kind, operands, attributes, error, message):
    model, feed = one_op(kind, operands, name="culprit", **attributes)
    with pytest.raises(error, match=f"node 'culprit' .*{re.escape(message)}"):
        open_session(model).run(None, feed)


def refusal_of(model):
    with pytest.raises(anygpu.UnsupportedError) as refusal:
        open_session(model)
    return str(refusal.value)


@pytest.mark.parametrize(
    ("kind", "domain", "shown"), [("Frobnicate", "", "Frobnicate"), ("Relu", "com.acme", "com.acme.Relu")]
)
def test_an_unknown_op_is_named(kind, domain, shown):
    model, _ = one_op(kind, [floats(1)], name="culprit", domain=domain)
    assert refusal_of(model) == (
        f"the model uses 1 unsupported op: {shown} (node 'culprit'); "
        "`anygpu ops` and docs/ops.md list the supported ops"
    )


def test_one_message_lists_every_unknown_op_even_in_subgraphs():
    net = Net()
    x = net.op("Frob", net.op("Relu", floats(1), leak=1.0), name="first")

    def branch(kind):
        node = helper.make_node(kind, [x], [kind], f"inner {kind}")
        return helper.make_graph([node], "branch", [], [helper.make_empty_tensor_value_info(kind)])

    chosen = net.op("If", np.array(True), then_branch=branch("Frob"), else_branch=branch("Twiddle"))
    assert (
        "3 unsupported ops: Frob (2 nodes, first 'first'), Twiddle (node 'inner Twiddle'), Zap (node 'last');"
        in refusal_of(net.model(net.op("Zap", chosen, name="last")))
    )


def test_the_list_of_unknown_ops_is_bounded():
    net = Net()
    model = net.model(*(net.op(f"Op{i}" + "é" * 1000, floats(1)) for i in range(100)))
    message = refusal_of(model)
    assert "100 unsupported ops: Op0é" in message and "and 70 more that `anygpu inspect` shows" in message
    assert len(message.encode()) < 6000


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
)
def test_weights_in_typed_fields(dtype):
    values = np.array([0, 1, -1 if dtype[0] in "if" else 1]).astype(dtype)
    tensor = helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(values.dtype), [3], values.tolist())
    model, _ = one_op("Constant", [], value=tensor)
    assert_same(open_session(model).run(None, {}), [values])


def test_external_data(adder, tmp_path):
    feed = {"a": floats(2, 3), "b": floats(2, 3)}
    expected = onnx_runtime(adder).run(None, feed)
    path = tmp_path / "model.onnx"
    onnx.save(adder, path, save_as_external_data=True, location="weights.bin")
    assert adder.graph.initializer[0].data_location == TensorProto.EXTERNAL
    assert_same(anygpu.Session(path, "host").run(None, feed), expected)

    with raises(anygpu.ModelError, "open it by its path"):
        anygpu.Session(path.read_bytes(), "host")
    (tmp_path / "weights.bin").write_bytes(bytes(8))
    with raises(anygpu.ModelError, "'weights.bin': expected 3600 bytes at offset 0, found a file of 8 bytes"):
        anygpu.Session(path, "host")
    path.write_bytes(path.read_bytes().replace(b"weights.bin", b"../ghts.bin"))
    with raises(anygpu.ModelError, "expected a path inside the model's folder"):
        anygpu.Session(path, "host")
