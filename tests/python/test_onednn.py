import json
import re
import sys
from dataclasses import replace

import numpy as np
import pytest

import anygpu
from dnn import assert_close, on_anygpu, on_onednn, one_kind
from dnn_cases import FORWARD, POSITIVE, Use, X, backward_uses
from onednn_oracle import TYPES, NotRunByOneDnn
from support import ROOT, command, floats

TOLERANCES = {"f32": 1e-5, "f16": 1e-3, "bf16": 8e-3}


def graph_of(use, name="f32"):
    arrays = [
        x.astype(TYPES[name][0]) if i < use.narrow and x.dtype == np.float32 else x
        for i, x in enumerate(use.inputs)
    ]
    first = {"GreaterEqual": "boolean", "GenIndex": "s32"}.get(use.kind, name)
    return one_kind(
        use.kind, arrays, [first] + [name if use.narrow > 2 else "f32"] * (use.outputs - 1), **use.attributes
    )


def results_of(use, device="host"):
    return list(on_anygpu(*graph_of(use), device).values())


def all_backward():
    for use in FORWARD:
        results = results_of(use)
        dy = floats(*results[0].shape, seed=9)
        yield from ((use, dy, *each) for each in backward_uses(use, results, dy))


def onednn_runs(use):
    """It fails on data gradients with groups, or with VALID. Finite differences cover those."""
    is_awkward = use.attributes.get("groups", 1) > 1 or use.attributes.get("auto_pad") == "VALID"
    return use.kind != "BiasAddBackward" and not (use.kind.endswith("BackwardData") and is_awkward)


BACKWARD = list(all_backward())
USES = FORWARD + [use for _, _, use, _ in BACKWARD if onednn_runs(use)]


def expected_of(use, name):
    """Where this CPU has no oneDNN kernel for a half type, its float32 one takes the same values."""
    graph, feed = graph_of(use, name)
    try:
        return on_onednn(graph, feed)
    except NotRunByOneDnn:
        if name == "f32":
            raise
    widened = [x.astype(np.float32) if x.dtype == TYPES[name][0] else x for x in feed.values()]
    found = on_onednn(*graph_of(replace(use, inputs=widened)))
    return {
        str(port["id"]): found[str(port["id"])].astype(TYPES[port["dtype"]][0])
        for port in graph["graph"][0]["outputs"]
    }


@pytest.mark.sweep(opencl=25, vulkan=17)
@pytest.mark.parametrize("name", TOLERANCES)
@pytest.mark.parametrize("use", USES, ids=lambda use: use.kind)
def test_each_kind_matches_onednn(use, name, device):
    expected = expected_of(use, name)
    for port, found in on_anygpu(*graph_of(use, name), device).items():
        assert_close(found, expected[port], TOLERANCES[name])


@pytest.mark.sweep(opencl=16, vulkan=8)
@pytest.mark.parametrize(
    ("forward", "dy", "backward", "positions"), BACKWARD, ids=[each[2].kind for each in BACKWARD]
)
def test_each_gradient_matches_finite_differences(forward, dy, backward, positions, device):
    """Along three random directions, in float64, so that the step can be too small to meet a kink."""

    def loss(position, change):
        graph, feed = graph_of(forward)
        for port in graph["graph"][0]["inputs"] + graph["graph"][0]["outputs"]:
            port["dtype"] = "f64"
        feed = {
            name: x.astype(np.float64) + (change if name == str(position) else 0) for name, x in feed.items()
        }
        return np.sum(on_anygpu(graph, feed)["100"] * dy)

    gradients = results_of(backward, device)
    for again, gradient in zip(results_of(backward, device), gradients, strict=True):
        assert again.tobytes() == gradient.tobytes()
    for position, gradient in zip(positions, gradients, strict=True):
        for seed in range(3):
            direction = floats(*gradient.shape, seed=seed + 20).astype(np.float64)
            slope = (loss(position, direction * 1e-6) - loss(position, direction * -1e-6)) / 2e-6
            assert abs(np.sum(gradient * direction) - slope) <= 1e-5 * np.abs(gradient * direction).sum()


LINE = np.arange(8, dtype=np.float32).reshape(1, 4, 2)
CEILING = {"kernel": [2], "strides": [2], "pads_begin": [1], "pads_end": [0], "rounding_type": "ceil"}
CENTRED = X - X.mean((1, 2), keepdims=True)


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (Use("Pow", [POSITIVE], {"beta": 1.7}), POSITIVE**1.7),
        (Use("Reciprocal", [POSITIVE]), 1 / POSITIVE),
        (Use("BiasAddBackward", [X]), X.sum((0, 1))),
        (Use("BiasAddBackward", [X], {"data_format": "NCX"}), X.sum((0, 2))),
        (Use("ReduceSum", [X]), X),
        (Use("ReduceSum", [X, np.array([2], np.int32)]), X.sum(2)),
        (
            Use("LayerNorm", [X], {"begin_norm_axis": 1, "use_affine": False}),
            CENTRED / np.sqrt(X.var((1, 2), keepdims=True) + 1e-5),
        ),
        (Use("AvgPool", [LINE], CEILING | {"exclude_pad": False}), [[[0, 0.5], [3, 4], [6, 7]]]),
        (
            Use(
                "Interpolate",
                [LINE, np.array([3], np.int32)],
                {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
            ),
            [[[0, 1], [3, 4], [6, 7]]],
        ),
        (
            Use("SoftMax", [np.array([[-np.inf] * 2, [0, -np.inf]], np.float32)], {"mode": "inf_as_zero"}),
            [[0, 0], [1, 0]],
        ),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_what_onednn_does_not_run_matches_its_formula(use, expected, device):
    assert_close(results_of(use, device)[0], np.array(expected, np.float32), 1e-6)


def test_softmax_gives_its_log_sum_exp(device):
    assert_close(
        results_of(Use("SoftMax", [X], {}, 2), device)[1], np.log(np.exp(X).sum(1, keepdims=True)), 1e-6
    )


SCALES = np.array([0.5, 0.25, 2, 1, 0.125], np.float32)
TIES = np.arange(-315, 315, dtype=np.float32).reshape(2, 5, 63) / 8


@pytest.mark.sweep(opencl=5, vulkan=1)
@pytest.mark.parametrize("name", ["s8", "u8", "s4", "u4", "f8_e4m3", "f8_e5m2"])
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("qtype", ["per_tensor", "per_channel"])
def test_quantising_and_back(name, dynamic, qtype, device):
    dtype, is_float = TYPES[name][0], name.startswith("f8")
    count = 1 if qtype == "per_tensor" else 5
    scales, points = SCALES[:count], np.array([0] * 5 if is_float else [1, 2, 3, 0, 1], np.int32)[:count]
    stated = {} if dynamic else {"scales": scales.tolist()} | ({} if is_float else {"zps": points.tolist()})
    operands, prefix = ([scales, points], "Dynamic") if dynamic else ([], "")
    quantized = TIES / scales[:, None] + points[:, None]
    if not is_float:
        low = -(2 ** int(name[1]) // 2) * (name[0] == "s")
        quantized = np.clip(np.rint(quantized), low, low + 2 ** int(name[1]) - 1)
    quantized = quantized.astype(np.float32).astype(dtype)
    real = ((quantized.astype(np.float32) - points[:, None]) * scales[:, None]).astype(np.float32)

    for kind, x, result, expected in [
        ("Quantize", TIES, name, quantized),
        ("Dequantize", quantized, "f32", real),
    ]:
        graph, feed = one_kind(prefix + kind, [x, *operands], [result], qtype=qtype, **stated)
        assert_close(on_anygpu(graph, feed, device)["100"], expected, 0)
        # oneDNN has no zero points by channel, and no dynamic form for 8-bit floats.
        if (name in ("s8", "u8") and count == 1) or (is_float and not dynamic):
            assert_close(on_onednn(graph, feed)["100"], expected, 0)


@pytest.mark.parametrize("name", ["f16", "bf16", "f8_e4m3", "f8_e5m2"])
def test_casts_round_every_half_to_even(name, device):
    every_f16 = np.arange(65536).astype(np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        x = every_f16.astype(np.float32) * np.float32(1 + 2**-11 * (name == "f16"))
        assert_close(
            on_anygpu(*one_kind("TypeCast", [x], [name]), device)["100"], x.astype(TYPES[name][0]), 0
        )


def test_groups_share_a_scale(device):
    quantized, scales = np.arange(-8, 8).reshape(2, 8).astype(TYPES["s4"][0]), floats(2, 2)
    graph, feed = one_kind(
        "DynamicDequantize", [quantized, scales], ["f32"], qtype="per_group", group_shape=[1, 4]
    )
    assert_close(on_anygpu(graph, feed, device)["100"], quantized.astype(np.float32) * scales.repeat(4, 1), 0)


def test_every_listed_kind_runs_on_the_device(device, test_data):
    rows = {tuple(line.split("\t")) for line in (test_data / "op-kinds.tsv").read_text().splitlines()[1:]}
    found = {
        (row["family"], row["kind"])
        for row in json.loads(command("ops", "--device", device, "--json").stdout)
        if row["status"] != "host"
    }
    assert len(rows) == 256
    assert rows <= found


def test_training_reaches_95_percent(device):
    done = command(
        ROOT / "examples/train_digits.py",
        "--device",
        device,
        program=sys.executable,
        PYTHONPATH=str(ROOT / "build/python"),
    )
    assert float(re.findall(r"accuracy ([\d.]+)%", done.stdout + done.stderr)[-1]) >= 95


def two_ops():
    graph, feed = one_kind("Elu", [X], ["f32"], alpha=1.0)
    first = graph["graph"][0]
    graph["graph"].insert(
        0,
        {
            "id": 1,
            "name": "sum",
            "kind": "Add",
            "inputs": first["outputs"] + first["inputs"],
            "outputs": [{"id": 7, "dtype": "f32"}],
        },
    )
    return json.loads(json.dumps(graph)), feed


def test_a_byte_order_mark_line_ends_and_key_order_change_nothing(tmp_path):
    graph, feed = two_ops()
    path = tmp_path / "graph.json"
    path.write_bytes(
        b"\xef\xbb\xbf\r\n" + json.dumps(graph, indent=2, sort_keys=True).replace("\n", "\r\n").encode()
    )
    assert_close(anygpu.Session(path, "host").run(["7"], feed)[0], X + np.where(X > 0, X, np.expm1(X)), 1e-6)
    assert command("bench", path, "--runs", 1).returncode == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda add, elu: elu["attrs"].clear(), "node 'op' (Elu): the required attribute 'alpha' is missing"),
        (
            lambda add, elu: elu["attrs"]["alpha"].update(value="1"),
            "node 'op' (Elu): expected a number for 'alpha', found string",
        ),
        (
            lambda add, elu: elu["attrs"]["alpha"].update(type="s64", value=1),
            "expected a float for the attribute 'alpha'",
        ),
        (lambda add, elu: add.pop("outputs"), "node 'sum' (Add): the field 'outputs' is missing"),
        (
            lambda add, elu: add["inputs"][0].update(id=1.5),
            "node 'sum' (Add): inputs: expected an integer for 'id', found 1.5",
        ),
        (
            lambda add, elu: elu["inputs"][0].update(id=7),
            "node 'sum' (Add): the graph has a cycle: tensor 100 in its 'inputs' depends on its own outputs",
        ),
        (lambda add, elu: add["outputs"][0].update(id=100), "tensor 100 in its 'outputs' is written twice"),
        (
            lambda add, elu: add["outputs"][0].update(shape=[3, 5]),
            "node 'sum' (Add): output 0 is declared with the shape [3, 5], but the inputs make it [3, 5, 7]",
        ),
        (
            lambda add, elu: add["inputs"][1].update(shape=[2]),
            "node 'sum' (Add): expected the 'shape' [3, 5, 7] for tensor 0",
        ),
        (
            lambda add, elu: elu["inputs"][0].update(stride=[1]),
            "node 'op' (Elu): expected a 'stride' for each axis",
        ),
    ],
)
def test_a_graph_that_contradicts_itself_names_the_op_and_the_field(change, message):
    graph, feed = two_ops()
    change(*graph["graph"])
    with pytest.raises(anygpu.ModelError, match=re.escape(message)):
        on_anygpu(graph, feed)


def test_malformed_json_says_where():
    text = json.dumps(two_ops()[0]).replace('"Elu"', "Elu")
    with pytest.raises(
        anygpu.ModelError,
        match=r"after the field 'kind' of the op at position 1: parse error at line 1",
    ):
        anygpu.Session(text.encode(), "host")


def test_quantize_to_8_bit_floats_rounds_through_float16(device):
    """Just above a tie, which the first rounding makes a tie."""
    graph, feed = one_kind("Quantize", [np.float32([1.0625 + 2**-13])], ["f8_e4m3"], scales=[1.0])
    assert on_anygpu(graph, feed, device)["100"] == on_onednn(graph, feed)["100"] == 1


def test_a_pool_with_more_windows_than_are_folded_and_a_cropped_end(device):
    window = {"kernel": [3, 3], "strides": [2, 2], "pads_begin": [1, 1], "pads_end": [0, -3]}
    graph, feed = one_kind("MaxPool", [floats(1, 600, 600, 1)], ["f32"], **window)
    padded = np.pad(feed["0"][:, :, :-3], [(0, 0), (1, 0), (1, 0), (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    assert_close(on_anygpu(graph, feed, device)["100"], windows.max((-2, -1)), 0)
