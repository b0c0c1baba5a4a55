"""Profiles: where the time of a model goes."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _native
from ._session import Feed, Shapes, load_options, read_graph, tensors_for

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class NodeChange:
    """The time in a warm run of the launches that have a node first, in two profiles."""

    node: str
    op: str
    before_ms: float
    after_ms: float
    note: str


class Profile:
    """Comes from `anygpu.profile` or `Profile.load`."""

    def __init__(self, native: _native.Profile) -> None:
        self._native = native

    @staticmethod
    def load(path: FilePath) -> "Profile":
        """Reads a file that `save` or `anygpu profile --save` wrote."""
        try:
            return Profile(_native.Profile.parse(Path(path).read_bytes()))
        except (OSError, _native.InputError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise _native.InputError(f"{os.fspath(path)}: {reason}") from None

    @cached_property
    def data(self) -> dict[str, Any]:
        """The saved format, as dictionaries and lists."""
        return dict(json.loads(self._native.json()))

    def save(self, path: FilePath) -> None:
        _write(path, self._native.json())

    def save_trace(self, path: FilePath) -> None:
        """Writes a Chrome trace, for Perfetto."""
        _write(path, self._native.trace())

    def save_html(self, path: FilePath) -> None:
        """Writes one page that needs no other file."""
        _write(path, self._native.html())

    def compare(self, after: "Profile") -> list[NodeChange]:
        """Node by node, the largest change first."""
        changes = self._native.compare(after._native)
        return [NodeChange(c.node, c.op, c.before_ms, c.after_ms, c.note) for c in changes]


def _write(path: FilePath, text: str) -> None:
    try:
        Path(path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise _native.Error(f"{os.fspath(path)}: cannot write the file: {error.strerror}") from None


def profile(
    path_or_bytes: FilePath | bytes,
    input_feed: Feed,
    device: str = "auto",
    fallback: bool = True,
    precision: str = "f32",
    *,
    runs: int = 20,
    remeasure: bool = False,
    past_tokens: int = 0,
    cache_dir: FilePath | None = None,
    threads: int = 0,
    low_priority: bool = False,
    self_test: bool = True,
    max_loop_iterations: int = 1_000_000,
    single_rounding: bool = False,
    signature: str | None = None,
    input_shapes: Shapes | None = None,
) -> Profile:
    """Loads a model, runs it once, and then `runs` times more.

    A decoder whose caches are left out of the feed runs with a state that holds `past_tokens` tokens. The
    other options are those of `Session`.
    """
    load = load_options(signature, input_shapes)
    graph = read_graph(path_or_bytes, load)
    model = graph if isinstance(path_or_bytes, bytes | bytearray | memoryview) else path_or_bytes
    inputs = tensors_for({port.name: port for port in graph.inputs}, input_feed)
    options = _native.Options.of(
        device,
        fallback,
        precision,
        cache_dir,
        threads,
        low_priority,
        self_test,
        max_loop_iterations,
        single_rounding,
    )
    return Profile(_native.Profile.measure(model, inputs, options, runs, remeasure, past_tokens, load))
