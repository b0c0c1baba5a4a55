"""Untidy ONNX files that ONNX Runtime opens, and the messages for those that stay out."""

import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper, parser

import anygpu
from networks import NETWORKS, relative_error
from support import (
    Const,
    Net,
    assert_matches_onnx_runtime,
    assert_same,
    floats,
    one_op,
    onnx_runtime,
    open_session,
)

WEIGHTS = floats(3, 2, 3, 3)


def layers():
    net = Net()
    return net.model(net.op("Relu", net.op("Conv", floats(1, 2, 5, 5), Const(WEIGHTS)))), net.feed


def reverse_nodes(graph):
    graph.node.reverse()


def list_weights_twice(graph):
    graph.initializer.append(graph.initializer[0])


def add_unused_tensors(graph):
    graph.initializer.append(numpy_helper.from_array(np.array(["cat"], object), "labels"))
    words = helper.make_tensor("words", TensorProto.STRING, [1], [b"word"])
    graph.node.append(helper.make_node("Constant", [], ["words"], value=words))


def add_blank_attributes(graph):
    graph.node[0].attribute.append(helper.make_attribute("auto_pad", ""))


def make_weights_sparse(graph):
    places = numpy_helper.from_array(np.arange(0, WEIGHTS.size, 5))
    kept = numpy_helper.from_array(WEIGHTS.ravel()[::5], graph.initializer.pop().name)
    graph.sparse_initializer.append(helper.make_sparse_tensor(kept, places, WEIGHTS.shape))


UNTIDINESS = [
    reverse_nodes,
    list_weights_twice,
    add_unused_tensors,
    add_blank_attributes,
    make_weights_sparse,
]


@pytest.mark.parametrize("change", UNTIDINESS)
def test_what_onnx_runtime_opens_gives_its_result(change):
    model, feed = layers()
    change(model.graph)
    assert_matches_onnx_runtime(model, feed, "host")


def test_of_two_different_initializers_the_later_counts_with_a_warning():
    model, feed = layers()
    expected = onnx_runtime(model).run(None, feed)
    model.graph.initializer.insert(0, numpy_helper.from_array(-WEIGHTS, "w0"))
    with pytest.warns(UserWarning, match="two different initializers named 'w0'"):
        assert_same(open_session(model).run(None, feed), expected)


def test_a_feed_replaces_an_initializer_for_one_run(device):
    model, feed = layers()
    model.graph.input.append(helper.make_tensor_value_info("w0", TensorProto.FLOAT, WEIGHTS.shape))
    session, peer = open_session(model, device), onnx_runtime(model)
    assert [port.name for port in session.get_inputs()] == ["x0"]
    for extra in [{}, {"w0": -WEIGHTS}, {"w0": 2 * WEIGHTS}, {}]:
        assert_same(session.run(None, feed | extra), peer.run(None, feed | extra))


def test_external_data_may_lie_beside_the_target_of_a_link(tmp_path):
    model, feed = layers()
    expected = onnx_runtime(model).run(None, feed)
    (tmp_path / "store").mkdir()
    onnx.save(
        model, tmp_path / "store/real.onnx", save_as_external_data=True, location="data", size_threshold=0
    )
    (tmp_path / "link.onnx").symlink_to("store/real.onnx")
    assert_same(anygpu.Session(tmp_path / "link.onnx", "host").run(None, feed), expected)


@pytest.mark.parametrize(("opset", "count"), [(29, 0), (30, 1)])
def test_an_operator_set_beyond_the_newest_runs_with_one_warning(opset, count):
    model, feed = layers()
    expected = onnx_runtime(model).run(None, feed)
    model.opset_import[0].version = opset
    with warnings.catch_warnings(record=True, action="always") as caught:
        session = open_session(model)
        for _ in range(2):
            assert_same(session.run(None, feed), expected)
    assert ["operator set 30" in str(each.message) for each in caught] == [True] * count


OPTIONAL = parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
g (optional(float[2]) x) => (bool given, optional(float[2]) same) {
  given = OptionalHasElement(x)
  same = Identity(x)
}""")


def test_an_empty_optional_is_none_or_left_out():
    session = open_session(OPTIONAL)
    assert session.run(None, {}) == session.run(None, {"x": None}) == [False, None]
    assert_same(session.run(None, {"x": floats(2)}), [np.array(True), floats(2)])


def saved_by_onnx_runtime(source, path, level):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, f"ORT_ENABLE_{level}")
    options.optimized_model_filepath = str(path)
    return onnxruntime.InferenceSession(source, options)


@pytest.mark.parametrize("level", ["BASIC", "EXTENDED"])
@pytest.mark.parametrize("name", ["mobilenet_v2", "resnet18", "minilm"])
def test_the_levels_that_onnx_runtime_saves(name, level, network_path, tmp_path):
    path, feed = tmp_path / "optimized.onnx", NETWORKS[name].inputs()
    [expected] = saved_by_onnx_runtime(network_path(name), path, level).run(None, feed)
    assert ("com.microsoft" in {node.domain for node in onnx.load(path).graph.node}) == (level == "EXTENDED")
    assert relative_error(anygpu.Session(path, "host").run(None, feed)[0], expected) < 1e-4


def test_an_ort_file_is_recognised(tmp_path):
    saved_by_onnx_runtime(layers()[0].SerializeToString(), tmp_path / "model.ort", "BASIC")
    with pytest.raises(anygpu.UnsupportedError, match=r"\.ort format; use the \.onnx"):
        anygpu.Session(tmp_path / "model.ort", "host")


@pytest.mark.parametrize(
    ("kind", "domain", "remark"),
    [
        ("StringSplit", "", "string"),
        ("ImageDecoder", "", "image"),
        ("Adam", "ai.onnx.preview.training", "train"),
        ("Scaler", "ai.onnx.ml", "ai.onnx.ml"),
    ],
)
def test_what_stays_out_says_so(kind, domain, remark):
    with pytest.raises(anygpu.UnsupportedError, match=f"{kind}.*; .*{remark}"):
        open_session(one_op(kind, [floats(1)], domain=domain)[0])


def test_one_message_names_everything_that_a_file_lacks():
    net = Net()
    y = net.op("Frobnicate", net.op("Relu", np.complex64([1]), leak=1))
    with pytest.raises(anygpu.UnsupportedError) as refusal:
        open_session(net.model(net.op("Twiddle", y, Const(np.array(["cat"], object)))))
    assert all(
        name in str(refusal.value) for name in ("Frobnicate", "Twiddle", "complex64", "string", "leak")
    )
