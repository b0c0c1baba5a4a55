"""If, Loop, sequences, functions, random numbers and tensors that stay on the device."""

import numpy as np
import pytest
from onnx import parser

import anygpu
from support import Const, assert_matches_onnx_runtime, assert_same, floats, ints, one_op, open_session


def model_of(text):
    return parser.parse_model('<ir_version: 10, opset_import: ["": 21, "local": 1]>' + text)


NESTED = model_of("""
nested (int64 count, float[2] x, float limit) => (float[2] last, float[?, 2] history) {
  step = Neg(x)
  yes = Constant<value = bool {1}>()
  last, history = Loop(count, yes, x) <
    body = body (int64 i, bool going, float[2] now) => (bool more, float[2] next, float[2] seen) {
    two = Constant<value = int64 {2}>()
    odd = Mod(i, two)
    is_odd = Cast<to = 9>(odd)
    next = If(is_odd) <
      then_branch = twice () => (float[2] a) {
        a = Loop(two, yes, now) <body = inner (int64 j, bool on, float[2] v) => (bool still, float[2] w) {
          still = Identity(on)
          w = Sub(v, step)
        }>
      },
      else_branch = once () => (float[2] b) { b = Add(now, now) }>
    total = ReduceSum<keepdims = 0>(next)
    more = Less(total, limit)
    seen = Identity(now)
  }>
}""")


@pytest.mark.parametrize(("count", "limit"), [(5, 1e9), (100, 40), (0, 1)])
def test_nested_control_with_captures_and_scan_outputs(count, limit, device):
    feed = {"count": np.array(count), "x": np.float32([1, 0.5]), "limit": np.array(limit, np.float32)}
    assert_matches_onnx_runtime(NESTED, feed, device)


def test_a_loop_past_the_limit_is_named():
    feed = {"count": 7, "x": [1, 1], "limit": np.inf}
    assert open_session(NESTED, max_loop_iterations=7).run(None, feed)[1].shape == (7, 2)
    with pytest.raises(
        anygpu.UnsupportedError, match=r"node 'last' \(Loop\): the loop has not ended after 6 iterations"
    ):
        open_session(NESTED, max_loop_iterations=6).run(None, feed)


SEQUENCES = model_of("""
sequences (float[5, 2] x, int64 at)
    => (seq(float[?, 2]) parts, float[?, 2] joined, int64 length, float[2, 5] stacked) {
  two = Constant<value = int64 {2}>()
  pieces = SplitToSequence(x, two)
  moved = SequenceAt(pieces, at)
  fewer = SequenceErase(pieces, at)
  negated = Neg(moved)
  parts = SequenceInsert(fewer, negated)
  joined = ConcatFromSequence<axis = 0>(parts)
  length = SequenceLength(fewer)
  rows = SplitToSequence<keepdims = 0>(x)
  stacked = ConcatFromSequence<axis = -1, new_axis = 1>(rows)
}""")


def test_sequences(device):
    assert_matches_onnx_runtime(SEQUENCES, {"x": floats(5, 2), "at": np.array(-2)}, device)
    with pytest.raises(
        anygpu.InputError,
        match=r"node 'moved' \(SequenceAt\): position 3 is out of range for a sequence of 3",
    ):
        open_session(SEQUENCES, device).run(None, {"x": floats(5, 2), "at": 3})


FUNCTION = '<domain: "local", opset_import: ["": 21, "local": 1]>'


def test_local_functions(device):
    model = model_of(f"""
    calls (float[4] x) => (float[4] y, float[4] z) {{ y = local.Outer<slope = 0.5>(x) z = local.Leak(x) }}
    {FUNCTION} Leak <leak: float = 0.25> (v) => (w) {{ w = LeakyRelu<alpha: float = @leak>(v) }}
    {FUNCTION} Outer <slope> (v) => (w) {{ t = local.Leak<leak: float = @slope>(v) w = Add(t, v) }}""")
    x = np.float32([-4, -1, 0, 2])
    assert_same(
        open_session(model, device).run(None, {"x": x}),
        [np.float32([-6, -1.5, 0, 4]), np.float32([-1, -0.25, 0, 2])],
    )


def test_a_function_that_calls_itself_is_refused():
    model = model_of(
        "calls (float[4] x) => (float[4] y) { y = local.Self(x) }"
        f"{FUNCTION} Self (v) => (w) {{ w = local.Self(v) }}"
    )
    with pytest.raises(anygpu.UnsupportedError, match="nested at most 64 deep"):
        open_session(model)


@pytest.mark.parametrize(
    ("kind", "operands"),
    [
        ("GatherElements", [floats(3), ints(0, 3)]),
        ("GatherND", [floats(3, 9), ints(3, 0)[None]]),
        ("ScatterElements", [floats(3), ints(3), floats(1)]),
        ("ScatterND", [floats(9, 3), ints(0, 3)[None], floats(1)]),
        ("Gather", [Const(floats(3)), ints(3)]),
    ],
)
def test_an_index_out_of_range_is_named(kind, operands, device):
    model, feed = one_op(kind, operands, name="culprit")
    with pytest.raises(
        anygpu.InputError, match=rf"node 'culprit' \({kind}\): index 3 is out of range for an axis of size 3"
    ):
        open_session(model, device).run(None, feed)


def philox(left, right, key):
    for _ in range(10):
        product = left * 0xD256D193
        left, right, key = (
            (product >> 32) ^ key ^ right,
            product & 0xFFFFFFFF,
            (key + 0x9E3779B9) & 0xFFFFFFFF,
        )
    return left


def test_a_seed_gives_the_philox_stream_on_every_device(device):
    assert philox(0, 0, 0) == 0xFF1DAE59  # Random123's known answer.
    session = open_session(one_op("RandomUniform", [], shape=[3, 50], seed=7.0)[0], device)
    key = int(np.float32(7).view(np.uint32))
    for run in range(2):
        expected = np.float32([philox(2 * i, run, key) >> 8 for i in range(150)]).reshape(3, 50) / 2**24
        assert_same(session.run(None, {}), [expected], rtol=0, atol=0)


def test_normal_numbers_and_dropout_have_their_distributions(device):
    model, _ = one_op("RandomNormal", [], shape=[100_000], mean=3.0, scale=2.0, seed=1.0)
    (normal,) = open_session(model, device).run(None, {})
    np.testing.assert_allclose(
        [normal.mean(), normal.std(), (normal > 5).mean() * 10], [3, 2, 1.587], atol=0.04
    )
    assert_same([normal], open_session(model).run(None, {}))

    model, feed = one_op("Dropout", [floats(100_000), np.float32(0.2), np.True_], seed=1, outputs=2)
    y, kept = open_session(model, device).run(None, feed)
    assert abs(kept.mean() - 0.8) < 0.005
    assert_same([y], [feed["x0"] * kept / np.float32(0.8)])


def test_without_a_seed_sessions_differ():
    model, _ = one_op("RandomUniform", [], shape=[8])
    assert not np.array_equal(*(open_session(model).run(None, {}) for _ in range(2)))


def test_a_growing_cache_stays_on_the_device(device):
    session = open_session(
        model_of("grow (float[n] past, float[1] x) => (float[m] now) { now = Concat<axis = 0>(past, x) }"),
        device,
    )
    cache = session.upload(np.float32([-1]))
    for step in range(3):
        (cache,) = session.run_on_device(None, {"past": cache, "x": [step]})
    assert (cache.device, cache.shape, cache.dtype) == (session.device.id, (4,), np.float32)
    assert cache.numpy().tolist() == [-1, 0, 1, 2]
