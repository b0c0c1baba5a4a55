"""Chat with a GGUF model. Each line is a message; Ctrl+C ends a reply and Ctrl+D the conversation."""

import argparse
import math
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from . import Error, InputError, Session

try:
    from ._conversation import Conversation, Sampler
except ModuleNotFoundError as missing:
    raise SystemExit(f"anygpu.chat needs {missing.name}: pip install 'anygpu[chat]'") from None

__all__: list[str] = []


def _at_least(least: int, parse: Callable[[str], float] = int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := parse(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"expected {least} or more, found {text}")
        return value

    return number


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m anygpu.chat", description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL.gguf")
    add("--device", default="auto", help="auto, opencl[:N], vulkan[:N] or host")
    add("--precision", default="f32", choices=["f32", "f16", "f16-math"], help="f16 halves the cache")
    add("--system", metavar="TEXT", help="the system message")
    add("--temperature", type=_at_least(0, float), default=0.7, help="0 always takes the likeliest token")
    add("--seed", type=_at_least(0), help="makes the replies repeatable")
    add("--max-tokens", type=_at_least(1), default=1024, help="of one reply (default: 1024)")
    add("--context", type=_at_least(1), default=8192, help="the most tokens to remember (default: 8192)")
    return parser.parse_args()


def _answer(conversation: Conversation, message: str, most_tokens: int) -> None:
    forgotten = conversation.forgotten
    with suppress(KeyboardInterrupt):
        for piece in conversation.reply(message, most_tokens):
            print(piece, end="", flush=True)
    print(flush=True)
    if conversation.forgotten > forgotten:
        print("(The context is full, so the start of the conversation is forgotten.)", file=sys.stderr)


def _chat(arguments: argparse.Namespace) -> None:
    session = Session(arguments.model, arguments.device, precision=arguments.precision)
    sampler = Sampler(arguments.temperature, np.random.default_rng(arguments.seed))
    conversation = Conversation(session, sampler, arguments.system, arguments.context)
    is_typed = sys.stdin.isatty()
    if is_typed:
        print(f"On {session.device.name}. Ctrl+D ends the conversation.")
    while True:
        message = input("> " if is_typed else "").removeprefix("\ufeff").strip()
        try:
            if message:
                _answer(conversation, message, arguments.max_tokens)
        except InputError as error:
            if not is_typed:
                raise
            print(f"anygpu: error: {error}", file=sys.stderr)


def _main() -> None:
    arguments = _parse_arguments()
    warnings.formatwarning = lambda message, *_, **__: f"anygpu: warning: {message}\n"
    try:
        with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
            _chat(arguments)
    except (Error, UnicodeError) as error:
        sys.exit(f"anygpu: error: {error}")


if __name__ == "__main__":
    _main()
