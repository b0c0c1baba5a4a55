"""Turns messages into prompts, and a decoder's logits into replies."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Any, NoReturn

import numpy as np
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from numpy.typing import NDArray
from tokenizers.decoders import DecodeStream

from ._native import InputError, ModelError
from ._session import Session
from ._vocabulary import Vocabulary

Message = dict[str, str]
_CANDIDATES = 40


@dataclass
class Sampler:
    """Picks among the likeliest tokens."""

    temperature: float
    random: np.random.Generator

    def __call__(self, logits: NDArray[Any]) -> int:
        likeliest = np.argpartition(logits, -min(_CANDIDATES, logits.size))[-_CANDIDATES:]
        # Gumbel noise makes the largest sum a draw from the softmax.
        noise = self.temperature * self.random.gumbel(size=likeliest.size)
        return int(likeliest[np.argmax(logits[likeliest] + noise)])


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)


class ChatTemplate:
    """It is a program that comes with the file, so it runs in a sandbox."""

    def __init__(self, source: str, vocabulary: Vocabulary) -> None:
        self._source, self._vocabulary = source, vocabulary
        self._sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self._sandbox.filters["tojson"] = lambda value, **options: json.dumps(
            value, **{"ensure_ascii": False} | options
        )
        self._sandbox.globals.update(
            raise_exception=_refuse,
            strftime_now=lambda form: datetime.now().strftime(form),
            bos_token=vocabulary.text_of("bos"),
            eos_token=vocabulary.text_of("eos"),
        )

    def prompt_for(self, messages: list[Message]) -> list[int]:
        quoted = [message | {"content": self._vocabulary.quoted(message["content"])} for message in messages]
        try:
            text = self._sandbox.from_string(self._source).render(messages=quoted, add_generation_prompt=True)
        except Exception as error:
            raise ModelError(f"the file's chat template failed: {error}") from error
        if not (prompt := self._vocabulary.encode(text)):
            raise ModelError("the file's chat template gave an empty prompt")
        return prompt


class Conversation:
    """Only the part of each prompt that the cache does not hold yet is computed."""

    def __init__(self, session: Session, sample: Sampler, system: str | None, context: int) -> None:
        keys = session.metadata
        self._vocabulary = Vocabulary(keys)
        if "tokenizer.chat_template" not in keys:
            raise ModelError("the key 'tokenizer.chat_template' is missing, so this is no model for chatting")
        self._template = ChatTemplate(keys["tokenizer.chat_template"], self._vocabulary)
        self._session, self._sample, self._state = session, sample, session.new_state()
        self._context = min(context, keys.get(f"{keys.get('general.architecture')}.context_length", context))
        self._opening = [] if system is None else [{"role": "system", "content": system}]
        self._turns: list[Message] = []
        self._cached: list[int] = []
        self.forgotten = 0  # Exchanges that made room for later ones.

    def reply(self, text: str, most_tokens: int) -> Iterator[str]:
        """The reply, piece by piece. What was given before an interruption stays in the conversation."""
        question, answer = {"role": "user", "content": text}, {"role": "assistant", "content": ""}
        tokens = self._prompt_that_fits(question, room=min(most_tokens, self._context // 4))
        self._turns += [question, answer]
        stream = DecodeStream(skip_special_tokens=False)
        for _ in range(min(most_tokens, self._context - len(tokens))):
            tokens.append(self._sample(self._logits_after(tokens)))
            if tokens[-1] in self._vocabulary.ends_of_turn:
                return
            if piece := stream.step(self._vocabulary.tokenizer, tokens[-1]):
                answer["content"] += piece
                yield piece

    def _prompt_that_fits(self, question: Message, room: int) -> list[int]:
        for skipped in range(0, len(self._turns) + 1, 2):
            prompt = self._template.prompt_for([*self._opening, *self._turns[skipped:], question])
            if len(prompt) + (room if skipped < len(self._turns) else 1) <= self._context:
                del self._turns[:skipped]
                self.forgotten += skipped // 2
                return prompt
        raise InputError(
            f"the message makes a prompt of {len(prompt)} tokens, and the context holds {self._context}"
        )

    def _logits_after(self, tokens: list[int]) -> NDArray[Any]:
        pairs = zip(self._cached, tokens[:-1], strict=False)
        kept = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        del self._cached[kept:]
        self._state.truncate(kept)
        [logits] = self._session.run(None, {"input_ids": np.array([tokens[kept:]])}, state=self._state)
        self._cached += tokens[kept:]
        return np.asarray(logits[0, -1])
