"""The attention, rotary and norm ops of ONNX Runtime's decoders, each against ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest

import anygpu
from support import Const, assert_matches_onnx_runtime, floats, one_op, open_session

HEADS, KEY_HEADS, SIZE = 4, 2, 16
TABLES = Const(np.cos(floats(40, 8, high=6))), Const(np.sin(floats(40, 8, high=6)))


def grouped(tokens, past, lengths=None, packed=False, extra=(), batch=1, **attributes):
    widths = [HEADS + 2 * KEY_HEADS] if packed else [HEADS, KEY_HEADS, KEY_HEADS]
    fresh = [floats(batch, tokens, count * SIZE, seed=i) for i, count in enumerate(widths)] + [None] * (
        3 - len(widths)
    )
    caches = [floats(batch, KEY_HEADS, past, SIZE, seed=i) for i in range(2)]
    counts = np.int32(lengths or [past + tokens] * batch) - 1
    operands = [*fresh, *caches, counts, np.array(past + tokens, np.int32), *extra]
    return (
        "GroupQueryAttention",
        operands,
        {"num_heads": HEADS, "kv_num_heads": KEY_HEADS, "outputs": 3} | attributes,
    )


def multi_head(*extra, **attributes):
    operands = [floats(2, 5, HEADS * SIZE, seed=i) for i in range(3)]
    return "MultiHeadAttention", [*operands, *extra], {"num_heads": HEADS} | attributes


PAST = [floats(2, HEADS, 7, SIZE, seed=i) for i in range(2)]
CASES = {
    "prompt": grouped(11, 0),
    "token": grouped(1, 20),
    "later_prompt": grouped(5, 20),
    "packed": grouped(1, 20, packed=True, extra=TABLES, do_rotary=1),
    "interleaved": grouped(5, 9, extra=TABLES, do_rotary=1, rotary_interleaved=1, scale=0.4),
    "window": grouped(11, 0, local_window_size=4),
    "window_token": grouped(1, 20, local_window_size=4),
    "capped": grouped(5, 9, softcap=0.5),
    "batch": grouped(1, 9, batch=3, extra=TABLES, do_rotary=1),
    "biased": grouped(5, 9, extra=[None, None, None, floats(1, HEADS, 5, 14)]),
    "multi_head": multi_head(Const(floats(3 * HEADS * SIZE)), scale=0.3),
    "multi_head_causal": multi_head(None, None, None, *PAST, unidirectional=1, outputs=3),
    "multi_head_padded": multi_head(None, np.int32([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]])),
    "multi_head_lengths": multi_head(None, np.int32([3, 5]), floats(2, HEADS, 5, 5)),
    "rotary": (
        "RotaryEmbedding",
        [floats(2, 5, 64), np.int64([[3, 4, 5, 6, 7], [0, 0, 1, 2, 9]]), *TABLES],
        {},
    ),
    "rotary_offset": ("RotaryEmbedding", [floats(1, 2, 5, 16), np.int64([7]), *TABLES], {"interleaved": 1}),
    "skip_norm": (
        "SkipSimplifiedLayerNormalization",
        [floats(2, 5, 24), floats(2, 5, 24, seed=1), Const(floats(24))],
        {"epsilon": 1e-3},
    ),
}


@pytest.mark.sweep(opencl=3, vulkan=3)
@pytest.mark.parametrize("name", CASES)
def test_an_op_matches_onnx_runtime(name, device):
    kind, operands, attributes = CASES[name]
    assert_matches_onnx_runtime(*one_op(kind, operands, domain="com.microsoft", **attributes), device)


def test_attention_sinks_are_refused_by_name():
    kind, operands, attributes = grouped(5, 9, extra=[None, None, None, None, floats(HEADS)])
    model, feed = one_op(kind, operands, domain="com.microsoft", **attributes)
    with pytest.raises(anygpu.UnsupportedError, match="'head_sink' is not supported"):
        open_session(model).run(None, feed)


def test_the_scores_of_a_long_sequence_are_never_stored(device):
    tokens = 2100
    q, k, v = (floats(1, 1, tokens, SIZE, seed=seed) for seed in range(3))
    model, feed = one_op("Attention", [q, k, v], opset=23)
    [used] = anygpu.profile(model.SerializeToString(), feed, device, False, runs=1).data["devices"]
    assert (1 if device == "host" else 4) * q.nbytes <= used["peak_bytes"] < tokens * tokens // 2


@pytest.mark.parametrize("name", ["GQA-f32", "gemma2-bf16-f32", "sdpa-plain-implicit-causal-mask-fp32-bs1"])
def test_onednns_pattern_is_one_launch(name, test_data):
    [path] = test_data.glob(f"onednn-graphs/**/{name}.json")
    session = anygpu.Session(path, "host")
    types = {"tensor(float)": np.float32, "tensor(bfloat16)": ml_dtypes.bfloat16, "tensor(bool)": bool}
    feed = {port.name: np.zeros(port.shape, types[port.type]) for port in session.get_inputs()}
    reasons = [each.reason for each in session.placement(feed) if each.op in ("MatMul", "SoftMax")]
    assert [reason.startswith("fused into") for reason in reasons] == [False, True, True]
