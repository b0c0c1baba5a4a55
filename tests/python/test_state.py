"""Decoders with a state, in each style of file."""

import json

import numpy as np
import pytest

import anygpu
from gguf_files import Type
from language import assert_decodes, config_of, gguf_decoder, logits_of, random_weights, tokens_of
from narrow_networks import in_low_bits
from onnx_decoders import Exporter, ModelBuilder
from profiled import parts_of
from support import Net, assert_same, command, floats, onnx_runtime, open_session, saved, succeeded

CONFIG = config_of()
TOKENS, OTHERS = tokens_of(700), tokens_of(30, seed=1)
WEIGHTS = random_weights(CONFIG)
EXPECTED = logits_of(CONFIG, WEIGHTS, TOKENS)
STYLES = {"model_builder": ModelBuilder, "exporter": Exporter}


def write(style, folder, config=CONFIG):
    if style == "gguf":
        gguf_decoder(folder / "model.gguf", config)
        return folder / "model.gguf"
    return saved(STYLES[style](config, random_weights(config)).decoder(), folder)


@pytest.fixture(params=["gguf", *STYLES])
def style(request):
    return request.param


@pytest.fixture
def path(style, tmp_path):
    return write(style, tmp_path)


@pytest.fixture
def session(path, device):
    return anygpu.Session(path, device, fallback=False)


@pytest.fixture
def on_host(path):
    return anygpu.Session(path, "host")


def test_two_states_take_turns_and_can_be_truncated(session):
    others = logits_of(CONFIG, WEIGHTS, OTHERS)
    first, second = (
        assert_decodes(session, TOKENS, EXPECTED, [19]),
        assert_decodes(session, OTHERS, others, [19, 1]),
    )
    for _ in range(3):
        assert_decodes(session, TOKENS, EXPECTED, [1], state=first)
        assert_decodes(session, OTHERS, others, [1], state=second)
    first.truncate(7)
    assert_decodes(session, TOKENS, EXPECTED, [1, 1], state=first)
    first.truncate(0)
    assert_decodes(session, OTHERS, others, [19, 1], state=first)


@pytest.mark.sweep(opencl=3, vulkan=4)
def test_a_long_prompt_goes_in_pieces_and_the_cache_grows(session):
    assert_decodes(session, TOKENS, EXPECTED, [510, 1, 1, 1, 1])


@pytest.mark.parametrize("seed", range(3))
def test_any_cutting_of_a_prompt_gives_the_same_logits(on_host, seed):
    assert_decodes(
        on_host, TOKENS, EXPECTED, np.random.default_rng(seed).choice([1, 1, 2, 5, 8, 9, 33, 58], 12)
    )


def test_a_float16_cache_stays_near(path, device):
    session = anygpu.Session(path, device, fallback=False, precision="f16")
    assert_decodes(session, TOKENS, EXPECTED, [19, 1, 1], atol=2e-2)


def test_a_full_cache_is_an_error_that_leaves_the_state_usable(on_host):
    state = assert_decodes(on_host, TOKENS, EXPECTED, [18], state=on_host.new_state(capacity=20))
    for count in (3, 600):
        with pytest.raises(
            anygpu.InputError, match=f"cache is full: it holds 18 of at most 20 tokens.*{count} more"
        ):
            on_host.run(None, {"input_ids": TOKENS[:, :count]}, state=state)
    assert_decodes(on_host, TOKENS, EXPECTED, [1, 1], state=state)
    with pytest.raises(anygpu.InputError, match="cache is full"):
        on_host.run(None, {"input_ids": TOKENS[:, :1]}, state=state)
    state.truncate(10)
    assert_decodes(on_host, TOKENS, EXPECTED, [10], state=state)


def test_a_prompt_that_fails_in_a_later_piece_leaves_the_state_as_it_was(on_host):
    state = assert_decodes(on_host, TOKENS, EXPECTED, [5])
    with pytest.raises(anygpu.InputError, match="1000"):
        on_host.run(None, {"input_ids": np.append(TOKENS[:, ::-1], [[1000]], 1)}, state=state)
    assert_decodes(on_host, TOKENS, EXPECTED, [2], state=state)


def test_misuse_of_a_state_is_named(tmp_path):
    path = write("model_builder", tmp_path)
    session, feed = anygpu.Session(path, "host"), {"input_ids": TOKENS[:, :2]}
    state = assert_decodes(session, TOKENS, EXPECTED, [3])
    for message, misuse in {
        "to 4 tokens: it holds 3": lambda: state.truncate(4),
        "to -1 tokens": lambda: state.truncate(-1),
        "capacity must be from 1": lambda: session.new_state(0),
        "no output named 'y'": lambda: session.new_state(carry={"y": "input_ids"}),
        "another session": lambda: anygpu.Session(path, "host").run(None, feed, state=state),
        "carries the output 'present.0.key'": lambda: session.run(["present.0.key"], feed, state=state),
        "carries the input": lambda: session.run(
            None, feed | {"past_key_values.0.key": floats(1)}, state=state
        ),
        r"expected the shape \[1, 5\]": lambda: session.run(
            None, feed | {"attention_mask": [[1, 1]]}, state=state
        ),
        "nothing to keep": lambda: open_session(running_sum()).new_state(),
    }.items():
        with pytest.raises(anygpu.InputError, match=message):
            misuse()
    assert_decodes(session, TOKENS, EXPECTED, [1], state=state)


def running_sum():
    net = Net()
    total = net.op("Add", net.input(floats(2, 3), "x"), net.input(floats(2, 3), "before"), name="after")
    return net.model(net.op("Neg", total), total)


def test_any_output_can_be_carried(device):
    session, x = open_session(running_sum(), device), floats(2, 3)
    state = session.new_state(carry={"after": "before"})
    for count in (1, 2, 3):
        assert_same(session.run(None, {"x": x}, state=state), [-count * x])
    state.truncate(0)
    assert_same(session.run(None, {"x": x}, state=state), [-x])


def test_a_batch_that_is_padded_on_the_left(device, tmp_path):
    session = anygpu.Session(write("exporter", tmp_path), device, fallback=False)
    state, others = session.new_state(), logits_of(CONFIG, WEIGHTS, OTHERS)
    ids = np.concatenate([TOKENS[:, :12], np.pad(OTHERS[:, :9], [(0, 0), (3, 0)])])
    mask = np.int64(np.arange(12) >= [[0], [3]])
    for start, end in [(0, 10), (10, 11), (11, 12)]:
        [logits] = session.run(
            None, {"input_ids": ids[:, start:end], "attention_mask": mask[:, :end]}, state=state
        )
        np.testing.assert_allclose(logits[:, -1], [EXPECTED[end - 1], others[end - 4]], atol=1e-4)


@pytest.mark.parametrize("style", STYLES)
def test_four_bit_weights_match_onnx_runtime_with_the_caches_fed_by_hand(style, device):
    model = in_low_bits(STYLES[style](CONFIG, WEIGHTS).decoder(), accuracy_level=1)
    assert any(node.op_type == "MatMulNBits" for node in model.graph.node)
    theirs, ours = onnx_runtime(model), open_session(model, device)
    pasts = [port.name for port in theirs.get_inputs() if port.name.startswith("past")]
    state, caches = ours.new_state(), [floats(1, 2, 0, 16)] * len(pasts)
    for start, end in [(0, 19), (19, 20)]:
        feed = {"input_ids": TOKENS[:, start:end], "attention_mask": np.ones((1, end), np.int64)}
        feed |= {"position_ids": np.arange(start, end)[None]} if style == "exporter" else {}
        with_caches = feed | dict(zip(pasts, caches, strict=True))
        logits, *caches = theirs.run(None, with_caches)
        assert_same(ours.run(None, feed, state=state), [logits], atol=1e-4)
        if device == "host":
            assert_same(ours.run(None, with_caches), [logits, *caches], atol=1e-4)


def token_profile(path, device):
    return anygpu.profile(
        path, {"input_ids": TOKENS[:, :1]}, device, fallback=False, runs=1, past_tokens=19
    ).data


@pytest.mark.parametrize("limits", ["mali-g52", "adreno-740", "desktop"])
def test_a_layer_takes_at_most_eight_launches(style, limits, tmp_path, monkeypatch):
    monkeypatch.setenv("ANYGPU_LIMITS", limits)
    profiles = [
        token_profile(write(style, tmp_path, config_of(num_hidden_layers=count)), "vulkan")
        for count in (2, 3)
    ]
    fewer, more = (sum(launch["calls"] for launch in profile["launches"]) for profile in profiles)
    assert 4 <= more - fewer <= 8
    assert parts_of(profiles[0])["plan"]["warm_ms"] == 0


@pytest.mark.parametrize("kind", ["Q4_0", "Q8_0", "Q4_K", "Q6_K"])
def test_a_token_reads_little_more_than_the_file(kind, tmp_path):
    path = tmp_path / "model.gguf"
    config = config_of(hidden_size=512, intermediate_size=1024, vocab_size=512, tie_word_embeddings=True)
    gguf_decoder(path, config, [Type[kind]])
    cache_bytes = 2 * 2 * 20 * 256 * 4
    read = sum(launch["bytes"] * launch["calls"] for launch in token_profile(path, "host")["launches"])
    assert 0.95 < read / (path.stat().st_size + cache_bytes) <= 1.1


def test_bench_and_profile_take_a_decoder(path):
    record = json.loads(
        succeeded("bench", path, "--device=host", "--prompt=20", "--runs=130", "--json").stdout
    )
    assert record["runs"] == 130 and record["prompt_tokens_per_s"] > 0
    assert 1e3 / record["max_ms"] <= record["generated_tokens_per_s"] <= 1e3 / record["min_ms"]
    assert "attention" in succeeded("profile", path, "--device=host", "--runs=1", "--top=0").stdout
    for other in ("inspect", "check", "tune"):
        succeeded(other, path, "--device=opencl" if other == "check" else "--device=host")


def test_bench_times_single_runs_of_a_decoder_that_has_no_room_for_the_prompt(tmp_path):
    path = write("exporter", tmp_path, config_of(max_position_embeddings=16))
    result = succeeded("bench", path, "--device=host", "--json")
    assert "measuring single runs" in result.stderr and json.loads(result.stdout)["runs"] == 20
    assert command("bench", path, "--device=host", "--prompt=17").returncode == 1
    assert command("bench", saved(running_sum(), tmp_path), "--prompt=4").returncode == 2
