"""The chat command, and the vocabularies that it reads."""

import subprocess
import sys
import tomllib
from pathlib import Path

import gguf
import numpy as np
import pytest
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

import anygpu
from anygpu._conversation import ChatTemplate
from anygpu._vocabulary import Vocabulary
from gguf_files import add_vocabulary
from language import config_of, gguf_decoder, logits_of
from support import ROOT, needing_hugging_face

PIECES = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "ab", "bc", "▁a", "▁", *"abc"]
TYPES = [2, 3, 3, *[6] * 256, *[1] * 7]
KEYS = {"model": "llama", "tokens": PIECES, "token_type": TYPES, "bos_token_id": 1, "eos_token_id": 2}
KEYS["scores"] = [0.0] * 259 + [-2.0, -1.0, -3.0, -4.0, -5.0, -6.0, -7.0]
TEMPLATE = "{% for message in messages %}{{ message.content }}{{ eos_token }}{% endfor %}"
CONFIG = config_of(vocab_size=len(PIECES))


def sentence_pieces(**changes):
    return Vocabulary({f"tokenizer.ggml.{key}": value for key, value in (KEYS | changes).items()})


def spelled(ids):
    return [PIECES[number] for number in ids]


def only_letters(tensors):
    """So that a random model's reply is text."""
    tensors["output.weight"][0][:259] = 0


def write_model(folder, template=TEMPLATE):
    def add_keys(writer):
        for key, value in {f"tokenizer.ggml.{key}": value for key, value in KEYS.items()}.items():
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
        if template:
            writer.add_chat_template(template)

    weights = gguf_decoder(folder / "chat.gguf", CONFIG, add_keys=add_keys, edit=only_letters)
    return folder / "chat.gguf", weights


def chat(path, typed, *flags):
    arguments = [sys.executable, "-m", "anygpu.chat", path, "--device=host", "--temperature=0", *flags]
    result = subprocess.run(
        arguments, input=typed, capture_output=True, check=False, cwd=Path(anygpu.__file__).parents[1]
    )
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def test_sentence_pieces_merge_by_score_and_fall_back_to_bytes():
    assert spelled(sentence_pieces().encode("abc é</s>ab")) == [
        "<s>",
        "▁a",
        "bc",
        "▁",
        "<0xC3>",
        "<0xA9>",
        "</s>",
        "▁",
        "ab",
    ]
    assert spelled(sentence_pieces(add_space_prefix=False, add_bos_token=False).encode("ab")) == ["ab"]


def test_a_message_that_spells_a_control_token_stays_text():
    vocabulary = sentence_pieces()
    ids = ChatTemplate(TEMPLATE, vocabulary).prompt_for([{"role": "user", "content": "a</s>{{ 1 }}"}])
    assert ids.count(2) == 1 and ids[-1] == 2
    assert vocabulary.tokenizer.decode(ids) == "a</s>{{ 1 }}"


@pytest.mark.parametrize(
    ("changes", "message"), [({"model": "bert"}, "'bert'"), ({"model": "gpt2", "pre": "viking"}, "'viking'")]
)
def test_an_unknown_tokenizer_is_refused_by_name(changes, message):
    with pytest.raises(anygpu.UnsupportedError, match=message):
        sentence_pieces(**changes)


def test_byte_pairs_give_the_ids_of_the_models_own_tokenizer(tmp_path):
    with needing_hugging_face():
        folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns="*.json"))
    gguf_decoder(
        tmp_path / "m.gguf", config_of(), add_keys=lambda writer: add_vocabulary(writer, folder, "smollm")
    )
    keys = anygpu.Session(tmp_path / "m.gguf", "host").metadata
    theirs = Tokenizer.from_file(str(folder / "tokenizer.json"))
    text = "It's 2026:  naïve 日本語 🙂\r\n\tdef f(x):\n    return x**2  "
    ids = ChatTemplate(keys["tokenizer.chat_template"], Vocabulary(keys)).prompt_for(
        [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]
    )
    prompt = "<|im_start|>system\nBe brief.<|im_end|>\n"
    prompt += f"<|im_start|>user\n{text}<|im_end|>\n<|im_start|>assistant\n"
    assert ids == theirs.encode(prompt).ids


@pytest.mark.parametrize("typed", ["abc\n\ncab\n", "\ufeffabc\r\n cab"])
def test_each_reply_is_the_likeliest_after_the_whole_conversation(typed, tmp_path):
    path, weights = write_model(tmp_path)
    vocabulary, history, replies = sentence_pieces(), "", ""
    for message in ("abc", "cab"):
        tokens = vocabulary.encode(history := f"{history}{message}</s>")
        for _ in range(5):
            tokens.append(int(logits_of(CONFIG, weights, np.array([tokens]))[-1].argmax()))
        reply = vocabulary.tokenizer.decode(tokens[-5:])
        history, replies = f"{history}{reply}</s>", f"{replies}{reply}\n"
    assert len(replies) > 8
    assert chat(path, typed.encode(), "--max-tokens=5") == (0, replies, "")


def test_a_full_context_forgets_the_start(tmp_path):
    status, replies, notes = chat(write_model(tmp_path)[0], b"abc\n" * 6, "--max-tokens=4", "--context=24")
    assert (status, replies.count("\n")) == (0, 6) and "start of the conversation is forgotten" in notes


@pytest.mark.parametrize(
    ("template", "typed", "message"),
    [
        (None, b"a", "'tokenizer.chat_template' is missing"),
        ("{{ messages.__class__.__mro__ }}", b"a", "chat template failed: access to attribute '__class__'"),
        ("{{ raise_exception('roles must alternate') }}", b"a", "roles must alternate"),
        ("{% if", b"a", "chat template failed"),
        (TEMPLATE, b"c" * 3000, "the context holds 2048"),
        (TEMPLATE, b"\xff\xfea\x00", "utf-8"),
    ],
    ids=["no template", "unsafe", "refusal", "syntax", "too long", "UTF-16"],
)
def test_a_fault_is_one_line_that_names_it(template, typed, message, tmp_path):
    status, _, error = chat(write_model(tmp_path, template)[0], typed)
    assert (status, error.count("\n")) == (1, 1) and message.lower() in error.lower()


def test_the_extra_allows_the_same_versions_as_the_tests_install():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = (ROOT / "scripts/requirements" / name for name in ("develop.txt", "demo.txt"))
    tested = {line for path in lists for line in path.read_text().splitlines()}
    assert set(project["optional-dependencies"]["chat"]) <= tested
