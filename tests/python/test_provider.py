"""anygpu as a plug-in execution provider of ONNX Runtime."""

import ctypes
import gc
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto

import anygpu
from networks import NETWORKS, relative_error
from profiled import small_network
from provider import require_provider, returns_a_sequence, run_case, through_provider
from spies import acting_as, apart, mark
from support import Const, Net, assert_same, floats, ints, one_op, onnx_runtime, saved
from test_node_suite import CASES

OURS = anygpu.onnxruntime_ep.get_ep_name()
ON_DEVICE = ("gpu", anygpu.onnxruntime_ep.DEVICE_ID)


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]> {text}')


def who_runs(model, feed, folder, device="host"):
    """Checks the results, and returns the kind of each node that ran, or "anygpu" for a partition."""

    def profiling(settings):
        settings.enable_profiling, settings.profile_file_prefix = True, str(folder / "profile")

    session = through_provider(model, device, alone=False, configure=profiling)
    for found, expected in zip(session.run(None, feed), onnx_runtime(model).run(None, feed), strict=True):
        if isinstance(expected, np.ndarray) and expected.dtype == object:
            assert found.tolist() == expected.tolist()
        else:
            assert_same([found], [expected])
    events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [event["args"] for event in events if event["name"].endswith("_kernel_time")]
    kinds = [node["op_name"] for node in nodes if not node["op_name"].startswith("Memcpy")]
    return ["anygpu" if kind.startswith(OURS) else kind for kind in kinds]


@pytest.mark.sweep(opencl=131, vulkan=97)
@pytest.mark.parametrize("name", CASES)
def test_node_tests_pass_with_no_node_left_to_onnx_runtime(name, device):
    # Its interface gives a plug-in no way to return a sequence.
    run_case(name, device, alone=not returns_a_sequence(name))


@pytest.mark.sweep(opencl=3, vulkan=3)
@pytest.mark.parametrize("name", NETWORKS)
def test_the_benchmark_models_run_whole(name, device, network_path):
    path, feed = network_path(name), NETWORKS[name].inputs()
    [found, *_] = through_provider(path, device).run(None, feed)
    assert relative_error(found, onnx_runtime(path).run(None, feed)[0]) < 1e-4


STRING_IN_THE_MIDDLE = """main (int64[n] x) => (float[n] y, int64[n] side) {
    a = Neg(x)  b = Add(a, a)  text = Cast<to=8>(b)  twice = StringConcat(text, tail)  c = Cast<to=1>(twice)
    d = Cast<to=1>(a)  e = Mul(c, d)  y = Abs(e)  side = Abs(x) }"""


def test_a_string_op_splits_a_model_in_two(device, tmp_path):
    model = parsed(STRING_IN_THE_MIDDLE)
    model.graph.initializer.append(onnx.helper.make_tensor("tail", TensorProto.STRING, [], [b".5"]))
    kinds = who_runs(model, {"x": ints(1, -20, 3)}, tmp_path, device)
    assert kinds == ["anygpu", "Cast", "StringConcat", "Cast", "anygpu"]
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        through_provider(model, device)


def test_classical_machine_learning_is_left(tmp_path):
    model = parsed("""main (float[n, 2] x) => (float[n, 2] y) {
        a = Relu(x)  b = ai.onnx.ml.Scaler<scale=[2.0, 3.0], offset=[1.0, 0.0]>(a)  y = Neg(b) }""")
    assert who_runs(model, {"x": floats(3, 2)}, tmp_path) == ["anygpu", "Scaler", "anygpu"]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_graph_has_the_fewest_partitions_possible(seed, tmp_path):
    """No fewer will do than the most stretches of claimed nodes on any one path."""
    random, net = np.random.default_rng(seed), Net()
    stretches, claimed = {net.input(floats(2, 3)): 0}, set()
    for step in range(25):
        sources = [str(name) for name in random.choice(list(stretches)[-6:], 2)]
        if random.random() < 0.3:
            name = net.op("Scaler", sources[0], scale=[0.5 + step / 64], offset=[0.1], domain="ai.onnx.ml")
            stretches[name] = stretches[sources[0]]
        else:
            claimed.add(name := net.op("Sub", *sources))
            stretches[name] = max(stretches[each] + (each not in claimed) for each in sources)
    kinds = who_runs(net.model(*list(stretches)[1:]), net.feed, tmp_path)
    assert kinds.count("anygpu") == max(stretches.values()) and set(kinds) == {"anygpu", "Scaler"}


def leave_doubles(folder):
    model = parsed("""main (float[3] x) => (float[3] y) {
        a = Relu(x)  b = Cast<to=11>(a)  c = Sqrt(b)  d = Cast<to=1>(c)  y = Neg(d) }""")
    kinds = who_runs(model, {"x": floats(3)}, Path(folder), "vulkan")
    assert kinds[0] == kinds[-1] == "anygpu" and "Sqrt" in kinds, kinds


def test_what_the_device_cannot_do_is_left(tmp_path):
    require_provider()
    apart(leave_doubles, str(tmp_path), ANYGPU_LIMITS="mali-g52")


BRANCHES = """main (bool c, float[3] x) => (float[3] y) <float[3] w = {1, 2, 3}> {
    a = Neg(x)
    z = If(c) <then_branch = t () => (float[3] p) { p = Mul(a, w) },
               else_branch = e () => (float[3] q) { m = Abs(a)  %s }>
    y = Add(z, w) }"""


@pytest.mark.parametrize("condition", [True, False])
def test_a_subgraph_is_taken_whole_or_else_node_by_node(condition, device, tmp_path):
    feed = {"c": np.array(condition), "x": floats(3)}
    assert who_runs(parsed(BRANCHES % "q = Sqrt(m)"), feed, tmp_path, device) == ["anygpu"]
    mixed = parsed(BRANCHES % "q = ai.onnx.ml.Binarizer<threshold=0.5>(m)")
    inner = ["anygpu"] if condition else ["anygpu", "Binarizer"]
    assert who_runs(mixed, feed, tmp_path, device) == ["anygpu", *inner, "If", "anygpu"]


def test_a_loop_of_onnx_runtimes_runs_partitions_in_its_body(device, tmp_path):
    model = parsed("""main (int64 n, float[3] x) => (float[3] y, float[m, 3] all) {
        y, all = Loop(n, , x) <body = b (int64 i, bool c, float[3] v) => (bool go, float[3] w, float[3] e) {
            go = Identity(c)  s = ai.onnx.ml.Scaler<scale=[2.0], offset=[0.0]>(v)
            w = Add(s, x)  e = Neg(w) }> }""")
    assert who_runs(model, {"n": np.array(4), "x": floats(3)}, tmp_path, device).count("Scaler") == 4


def test_unpacked_weights_join_the_partition_that_reads_them(tmp_path):
    net = Net()
    weights = net.op(
        "DequantizeLinear", Const(np.arange(6, dtype=np.int8).reshape(3, 2)), Const(np.float32(0.5))
    )
    x = net.op("Binarizer", floats(4, 3), domain="ai.onnx.ml")
    assert who_runs(net.model(net.op("MatMul", x, weights)), net.feed, tmp_path) == ["Binarizer", "anygpu"]


def test_threads_share_a_session_while_its_shapes_change(device):
    net, weights = Net(), floats(8, 5)
    product = net.op("MatMul", net.input(floats(1, 8), "x", ["n", 8]), Const(weights))
    session = through_provider(net.model(net.op("Relu", product)), device)

    def run(rows):
        x = floats(rows % 7, 8, seed=rows)
        assert_same(session.run(None, {"x": x}), [np.maximum(x @ weights, 0)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(200)))


def feed_back_on_the_device():
    net = Net()
    x, step = net.input(floats(256), "x"), net.input(floats(256, seed=1), "step")
    session = through_provider(net.model(net.op("Add", x, step, name="y")), "opencl")
    value, step = (onnxruntime.OrtValue.ortvalue_from_numpy(array, *ON_DEVICE) for array in net.feed.values())
    for run in range(8):
        if run == 3:
            mark()
        binding = session.io_binding()
        binding.bind_ortvalue_input("x", value)
        binding.bind_ortvalue_input("step", step)
        binding.bind_output("y", *ON_DEVICE)
        session.run_with_iobinding(binding)
        [value] = binding.get_outputs()
    mark()
    assert_same([value.numpy()], [net.feed["x"] + 8 * net.feed["step"]])


@pytest.mark.usefixtures("cache_for_spies")
def test_bound_tensors_stay_on_the_device():
    require_provider()
    first, later, last = apart(feed_back_on_the_device, **acting_as(""))
    assert later.count("launch") == 5 and not {"copy", "map"} & set(later)
    assert "copy" in first and "copy" in last


def test_a_bound_value_may_be_updated_and_written_in_parts(device):
    model, feed = one_op("Neg", [floats(4)])
    session = through_provider(model, device)
    x, both = (
        onnxruntime.OrtValue.ortvalue_from_numpy(array, *ON_DEVICE)
        for array in (floats(4), np.ones(8, np.float32))
    )
    binding = session.io_binding()
    binding.bind_ortvalue_input("x0", x)
    binding.bind_output("neg0", *ON_DEVICE, np.float32, [4], both.data_ptr() + 16)
    for array in (feed["x0"], floats(4, seed=1)):
        x.update_inplace(array)
        for _ in range(3):
            session.run_with_iobinding(binding)
        assert_same([both.numpy()], [np.concatenate([np.ones(4, np.float32), -array])])


def resident_mebibytes():
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmRSS"].split()[0]) / 1024


def measure_weights(path, small):
    through_provider(small).run(None, small_network()[1])
    before = resident_mebibytes()
    session = through_provider(path)
    [y] = session.run(None, {"x0": np.ones((4, 2048), np.float32)})
    assert 60 < resident_mebibytes() - before < 80, resident_mebibytes() - before
    assert_same([y], [np.full((4, 2048), 24, np.float32)])
    assert_same(session.run(None, {"x0": np.ones((1, 2048), np.float32)}), [y[:1]])


@pytest.mark.parametrize("external", [False, True])
def test_64_mebibytes_of_weights_are_held_once(external, tmp_path):
    require_provider()
    net = Net()
    x = net.input(floats(4, 2048), shape=["n", 2048])
    for factor in range(1, 5):
        x = net.op("MatMul", x, Const(np.full((2048, 2048), factor / 2048, np.float32)))
    onnx.save(net.model(x), tmp_path / "large.onnx", save_as_external_data=external)
    cache = tmp_path / "cache"
    apart(
        measure_weights,
        str(tmp_path / "large.onnx"),
        str(saved(small_network()[0], tmp_path)),
        ANYGPU_CACHE_DIR=str(cache),
    )
    assert not list(cache.glob("weights*"))


@pytest.mark.parametrize("has_cache", [True, False])
def test_large_weights_may_be_followed_by_an_empty_one(has_cache, tmp_path):
    model, feed = one_op("Concat", [floats(2), Const(floats(2**20 + 1)), Const(floats(0))], axis=0)

    def as_written(settings):
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL

    cache = str(tmp_path) if has_cache else "/dev/null"
    found = through_provider(model, configure=as_written, cache_dir=cache).run(None, feed)
    assert_same(found, [np.concatenate([feed["x0"], floats(2**20 + 1)])])


def test_an_initializer_may_be_replaced(device):
    model = parsed("main (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }")
    session, x = through_provider(model, device), floats(2)
    for extra in ({}, {}, {"w": x}, {}):
        assert_same(session.run(None, {"x": x} | extra), [x + extra.get("w", np.float32([1, 2]))])


def test_precision_is_passed_on():
    model, feed = one_op("MatMul", [floats(16, 64), Const(floats(64, 16))])
    exact, rounded = (
        through_provider(model, "vulkan", precision=each).run(None, feed) for each in ("f32", "f16")
    )
    assert 1e-5 < relative_error(rounded[0], exact[0]) < 1e-2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda"}, "unknown device 'cuda'"),
        ({"device": "vulkan:9"}, "no device vulkan:9"),
        ({"precision": "f8"}, "unknown precision 'f8'"),
        ({"threads": "many"}, "whole number"),
        ({"devise": "host"}, "unknown option 'devise'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(Exception, match=message):
        through_provider(one_op("Neg", [floats(1)])[0], **options)


def test_a_failed_run_is_an_error_of_onnx_runtimes_and_the_next_works(device):
    model, feed = one_op("Gather", [floats(3), ints(1)])
    session = through_provider(model, device)
    with pytest.raises(Exception, match="index 5 is out of range"):
        session.run(None, feed | {"x1": ints(5)})
    assert_same(session.run(None, feed), [feed["x0"][1:2]])
