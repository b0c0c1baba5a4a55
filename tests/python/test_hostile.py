"""Models that ask for too much, or for what is not theirs. The command runs with little memory and time."""

import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from support import ROOT, Const, Net, floats, ints, one_op, saved


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def capped(verb, path, status):
    arguments = [ROOT / "build/anygpu", verb, path, "--device=host"]
    result = subprocess.run(arguments, capture_output=True, text=True, preexec_fn=cap, check=False)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def refusal_of(path):
    return capped("bench", path, 1)


def expanded(*sizes):
    net = Net()
    return net.model(net.op("Neg", net.op("Expand", floats(1), Const(ints(*sizes)))))


def nested_branches(depth):
    """Put together as bytes, since protobuf has a limit of its own."""

    def field(number, payload):
        size, length = len(payload), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + payload

    graph = b""
    for _ in range(depth):
        branch = onnx.AttributeProto(name="then_branch", type=onnx.AttributeProto.GRAPH).SerializeToString()
        graph = field(
            1, helper.make_node("If", [], ["y"]).SerializeToString() + field(5, branch + field(6, graph))
        )
    return onnx.ModelProto(
        ir_version=10, opset_import=[helper.make_opsetid("", 21)]
    ).SerializeToString() + field(7, graph)


def doubling_functions(depth):
    imports = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]

    def call(level, source, target):
        return helper.make_node(
            f"f{level}" if level else "Neg", [source], [target], domain="own" if level else ""
        )

    model, _ = one_op(f"f{depth}", [floats(1)], domain="own")
    model.functions.extend(
        helper.make_function(
            "own", f"f{i + 1}", ["a"], ["c"], [call(i, "a", "b"), call(i, "b", "c")], imports
        )
        for i in range(depth)
    )
    return model


def long_recurrence():
    net = Net()
    x = net.op("Expand", floats(1), Const(ints(10**9, 1, 1)))
    return net.model(net.op("GRU", x, Const(floats(1, 3, 1)), Const(floats(1, 3, 1)), hidden_size=1))


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: expanded(*[1] * 9), "more than 8 axes"),
        (lambda: one_op("Neg", [Const(np.zeros([1] * 9, np.float32))])[0], "more than 8 axes"),
        (lambda: expanded(2**18, 2**18), "at most 64 GiB"),
        (lambda: expanded(2**31, 2**31), "past the limit"),
        (lambda: expanded(2**31, 2**31, 4, 0), "past the limit"),
        (lambda: expanded(2**16, 2**16), "could not allocate"),
        (lambda: one_op("Pad", [floats(1), Const(ints(2**63 - 1, 2**63 - 1))])[0], "from -2^31 to 2^31"),
        (lambda: one_op("Tile", [floats(4), Const(ints(2**62))])[0], "from -2^31 to 2^31"),
        (
            lambda: one_op("MaxPool", [floats(1, 1, 4)], kernel_shape=[2**62], dilations=[2**62])[0],
            "from -2^31 to 2^31",
        ),
        (lambda: doubling_functions(40), "at most 1000000 nodes"),
        (long_recurrence, "could not allocate"),
    ],
)
def test_a_limit_is_named(make, reason, tmp_path):
    assert reason in refusal_of(saved(make(), tmp_path))


def test_deep_nesting_is_refused(tmp_path):
    (tmp_path / "model.onnx").write_bytes(nested_branches(2000))
    assert "nested at most 64 deep" in refusal_of(tmp_path / "model.onnx")


def test_deep_json_is_refused(tmp_path):
    (tmp_path / "graph.json").write_text('{"graph": ' + "[" * 100_000 + "]" * 100_000 + "}")
    assert "nested too deeply for a oneDNN graph: it may be at most 64 deep" in refusal_of(
        tmp_path / "graph.json"
    )


def test_an_empty_tensor_with_long_axes_takes_no_time(tmp_path):
    weights = helper.make_tensor("w", TensorProto.FLOAT, [2**20, 2**19, 0], [])
    graph = helper.make_graph([], "empty", [], [helper.make_empty_tensor_value_info("w")], [weights])
    assert "1048576" in capped("run", saved(helper.make_model(graph), tmp_path), 0)


def test_a_window_that_is_nearly_all_padding_takes_no_time(tmp_path):
    model, _ = one_op("MaxPool", [floats(1, 1, 40, 40)], kernel_shape=[2**27] * 2, auto_pad="SAME_UPPER")
    assert "host" in capped("bench", saved(model, tmp_path), 0)


def with_external_weights(folder, location):
    model, _ = one_op("Neg", [Const(floats(1))])
    [weights] = model.graph.initializer
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=location)
    folder.mkdir(parents=True, exist_ok=True)
    return saved(model, folder)


def test_a_link_cannot_lead_external_data_out_of_the_folder(tmp_path):
    (tmp_path / "outside").write_bytes(bytes(4))
    for location, link, target in [("weights", "weights", "../outside"), ("up/outside", "up", "..")]:
        path = with_external_weights(tmp_path / "model", location)
        (path.parent / link).symlink_to(target)
        assert "a link that leads out of it" in refusal_of(path)


def test_a_hugging_face_snapshot_may_link_to_its_own_blobs(tmp_path):
    (tmp_path / "blobs").mkdir()
    (tmp_path / "blobs/0123").write_bytes(np.float32(5).tobytes())
    path = with_external_weights(tmp_path / "snapshots/main", "weights")
    (path.parent / "weights").symlink_to("../../blobs/0123")
    assert "-5" in capped("run", path, 0)
