"""The tokenizer that a GGUF file's keys describe."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from ._native import InputError, ModelError, UnsupportedError

_UNKNOWN, _CONTROL, _USER_DEFINED = 2, 3, 4
# A noncharacter, which breaks up the spelling of a control token until the tokenizer has looked for those.
_GAP = "\ufdd0"
_SPACE = "\u2581"

_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_SIGNS_AND_SPACES = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CASED_WORDS = rf"[^\r\n\p{{L}}\p{{N}}]?(?:{_UPPER}*{_LOWER}+|{_UPPER}+{_LOWER}*)"
_LLAMA3 = ("llama3", "llama-v3", "llama-bpe", "falcon3")

# By `tokenizer.ggml.pre`: the patterns that cut text into words, one after the other.
_SPLITTERS = {
    "default": [r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", r"[0-9]{3}"],
    **dict.fromkeys(["gpt-2", "olmo"], (_GPT2,)),
    **dict.fromkeys(["smollm", "starcoder", "refact"], (r"\p{N}", _GPT2)),
    **dict.fromkeys([*_LLAMA3, "smaug-bpe", "dbrx"], (rf"{_WORDS}|\p{{N}}{{1,3}}|{_SIGNS_AND_SPACES}",)),
    **dict.fromkeys(["qwen2", "deepseek-r1-qwen", "megrez"], (rf"{_WORDS}|\p{{N}}|{_SIGNS_AND_SPACES}",)),
    "tekken": [rf"{_CASED_WORDS}|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"],
}
# These take a word that is a token as it is, whatever the merges would make of it.
_KEEP_WHOLE_WORDS = (*_LLAMA3, "tekken")


class Vocabulary:
    def __init__(self, metadata: Mapping[str, Any]) -> None:
        prefix = "tokenizer.ggml."
        self._keys = {
            key.removeprefix(prefix): value for key, value in metadata.items() if key.startswith(prefix)
        }
        kind = self._required("model")
        if kind not in ("gpt2", "llama"):
            raise UnsupportedError(
                f"the key 'tokenizer.ggml.model' is {kind!r}, and only gpt2 and llama are supported"
            )
        self._texts: list[str] = self._required("tokens")
        self._ids = {text: number for number, text in enumerate(self._texts)}
        types = dict(zip(self._texts, self._keys.get("token_type", []), strict=False))
        controls = [text for text, type_ in types.items() if type_ in (_CONTROL, _UNKNOWN) and text]
        words = [text for text, type_ in types.items() if type_ == _USER_DEFINED]

        self.tokenizer = self._byte_pairs() if kind == "gpt2" else self._sentence_pieces()
        self.tokenizer.add_special_tokens([AddedToken(text, normalized=False) for text in controls])
        self.tokenizer.add_tokens([AddedToken(text, normalized=False) for text in words])
        self._controls = re.compile("|".join(map(re.escape, controls)) or "(?!)")
        is_usual = kind == "llama" or self._keys.get("pre") in _KEEP_WHOLE_WORDS
        self._first = self._keys.get("bos_token_id") if self._keys.get("add_bos_token", is_usual) else None
        named_ends = (self._keys.get(f"{name}_token_id") for name in ("eos", "eot", "eom"))
        self.ends_of_turn = {*(self._ids[text] for text in controls), *named_ends}

    def text_of(self, role: str) -> str:
        """Of the token for a role such as "bos", or nothing if the file has none."""
        number = self._keys.get(f"{role}_token_id", -1)
        return self._texts[number] if 0 <= number < len(self._texts) else ""

    def quoted(self, text: str) -> str:
        """`encode` takes the result for plain text, even where it spells a control token."""
        if re.search("[\ud800-\udfff]", text):
            raise InputError("the message is not UTF-8 text")
        return self._controls.sub(lambda found: _GAP.join(found[0]), text)

    def encode(self, prompt: str) -> list[int]:
        ids = list(self.tokenizer.encode(prompt).ids)
        return ids if self._first is None or ids[:1] == [self._first] else [self._first, *ids]

    def _required(self, name: str) -> Any:  # noqa: ANN401
        if name not in self._keys:
            raise ModelError(
                f"expected a GGUF file with a vocabulary, but the key 'tokenizer.ggml.{name}' is missing"
            )
        return self._keys[name]

    def _model(self, merges: Sequence[tuple[str, str]], **options: bool) -> Tokenizer:
        usable = [pair for pair in merges if {*pair, "".join(pair)} <= self._ids.keys()]
        return Tokenizer(models.BPE(self._ids, usable, **options))

    def _byte_pairs(self) -> Tokenizer:
        splitter = self._keys.get("pre", "default")
        if splitter not in _SPLITTERS:
            raise UnsupportedError(
                f"the key 'tokenizer.ggml.pre' is {splitter!r}, which is none of {', '.join(_SPLITTERS)}"
            )
        merges = [merge.partition(" ")[::2] for merge in self._required("merges")]
        tokenizer = self._model(merges, ignore_merges=splitter in _KEEP_WHOLE_WORDS)
        tokenizer.normalizer = normalizers.Replace(_GAP, "")
        splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in _SPLITTERS[splitter]]
        as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, as_bytes])
        tokenizer.decoder = decoders.ByteLevel()
        return tokenizer

    def _sentence_pieces(self) -> Tokenizer:
        """SentencePiece joins the two neighbours that make the piece with the highest score."""
        best_first = sorted(
            zip(self._required("scores"), self._texts, strict=False), key=lambda each: -each[0]
        )
        merges = [(text[:cut], text[cut:]) for _, text in best_first for cut in range(1, len(text))]
        tokenizer = self._model(merges, byte_fallback=True)
        prefix = [normalizers.Prepend(_SPACE)] if self._keys.get("add_space_prefix", True) else []
        tokenizer.normalizer = normalizers.Sequence(
            [normalizers.Replace(_GAP, ""), *prefix, normalizers.Replace(" ", _SPACE)]
        )
        tokenizer.decoder = decoders.Sequence(
            [
                decoders.Replace(_SPACE, " "),
                decoders.ByteFallback(),
                decoders.Fuse(),
                decoders.Strip(" ", len(prefix)),
            ]
        )
        return tokenizer
