"""The session and the plain records that it returns."""

import operator
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, cast

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Tensor, taken_array, to_tensor, wrapped

Feed = Mapping[str, ArrayLike | Tensor | Sequence[ArrayLike | Tensor] | None]
Tensors = dict[str, _native.Tensor | list[_native.Tensor]]
Shapes = Mapping[str, Sequence[int]]
Stop = Callable[[], object] | None

_ONNX_TYPE_NAMES = {
    "float32": "float",
    "float64": "double",
}


class FallbackWarning(UserWarning):
    """Some or all of a model runs on another device than the preferred one."""


@dataclass(frozen=True)
class DeviceInfo:
    id: str
    name: str
    driver: str
    is_gpu: bool
    family: str = field(default="", compare=False)


@dataclass(frozen=True)
class Quantization:
    """A stored q stands for scale * (q - zero point), with one pair or one for each position along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int


@dataclass(frozen=True)
class Port:
    """An input or output as the model declares it, spelled as onnxruntime does."""

    name: str
    shape: list[int | str | None] | None
    type: str | None
    quantization: Quantization | None = None


@dataclass(frozen=True)
class Placement:
    """Where a node runs. `device` is None if it needs no kernel."""

    node: str
    op: str
    device: str | None
    reason: str


@dataclass(frozen=True)
class MemoryUse:
    """What a session holds on all its devices, without its states."""

    weight_bytes: int
    working_bytes: int
    plans: int


def _device_info(info: _native.DeviceInfo) -> DeviceInfo:
    return DeviceInfo(info.id, info.name, info.driver, info.is_gpu, info.family)


def _as_arrays(inputs: Tensors, state: "State | None") -> Callable[[_native.Tensor], NDArray[Any]]:
    """A result may also be an input, another result or part of the state. Then its array is a copy."""
    if state:
        return lambda tensor: Tensor(tensor).numpy()
    given = (each for value in inputs.values() for each in (value if isinstance(value, list) else [value]))
    return partial(taken_array, shared={tensor.address for tensor in given})


def _port(port: _native.Port) -> Port:
    shape = None if port.shape is None else [d.name or None if d.size is None else d.size for d in port.shape]
    element = port.type and _ONNX_TYPE_NAMES.get(port.type.name, port.type.name)
    spelled = f"seq(tensor({element}))" if port.is_sequence else f"tensor({element})"
    found = port.quantization
    zero_points = tuple(found.zero_points) or (0,) * len(found.scales)
    quantization = Quantization(tuple(found.scales), zero_points, found.axis) if found.scales else None
    return Port(port.name, shape, spelled if element else None, quantization)


def _plain_shapes(shapes: Shapes | None) -> dict[str, list[int]]:
    return {name: list(map(operator.index, shape)) for name, shape in (shapes or {}).items()}


def load_options(signature: str | None, input_shapes: Shapes | None) -> _native.LoadOptions:
    return _native.LoadOptions(signature, _plain_shapes(input_shapes))


def read_graph(path_or_bytes: str | os.PathLike[str] | bytes, options: _native.LoadOptions) -> _native.Graph:
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        return _native.Graph.parse(bytes(path_or_bytes), options)
    return _native.Graph.load(path_or_bytes, options)


def _returned(
    port: _native.Port,
    output: _native.Tensor | list[_native.Tensor],
    wrap: Callable[[_native.Tensor], object],
) -> object:
    """The library gives an empty optional as an empty value of the kind that its port is not."""
    if isinstance(output, list):
        return list(map(wrap, output)) if output or port.is_sequence or not port.type else None
    return None if port.is_sequence and output.shape == [0] else wrap(output)


def tensors_for(ports: Mapping[str, _native.Port], feed: Feed, borrows: bool = False) -> Tensors:
    tensors: Tensors = {}
    for name, value in feed.items():
        port = ports.get(name)
        if value is None and port:
            continue  # An optional that is empty is one that is left out.
        if port and port.is_sequence and isinstance(value, list | tuple):
            tensors[name] = [to_tensor(name, item, port.type, borrows) for item in value]
        else:
            tensors[name] = to_tensor(name, cast(ArrayLike, value), port.type if port else None, borrows)
    return tensors


def devices() -> list[DeviceInfo]:
    """Every device that can be opened, the host last."""
    return [_device_info(info) for info in _native.devices()]


def _token_count(what: str, number: int) -> int:
    if abs(count := operator.index(number)) >= 2**63:
        raise _native.InputError(f"{what} cannot be {count} tokens")
    return count


class State:
    """What a model keeps on the device from run to run. It comes from `Session.new_state`."""

    def __init__(self, native: _native.State) -> None:
        self._native = native
        self._output_names = [port.name for port in native.outputs]

    @property
    def length(self) -> int:
        """The tokens that it holds."""
        return self._native.length

    def truncate(self, n: int) -> None:
        """Forgets the tokens after the first `n`."""
        self._native.truncate(_token_count("a state's length", n))


class Session:
    """A model made ready to run, from the path or bytes of an ONNX, GGUF, TFLite, .rten or oneDNN file."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        device: str = "auto",
        fallback: bool = True,
        precision: str = "f32",
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        threads: int = 0,
        low_priority: bool = False,
        self_test: bool = True,
        max_loop_iterations: int = 1_000_000,
        single_rounding: bool = False,
        signature: str | None = None,
        input_shapes: Shapes | None = None,
    ) -> None:
        self._graph = read_graph(path_or_bytes, load_options(signature, input_shapes))
        self._inputs = {port.name: port for port in self._graph.inputs}
        self._outputs = {port.name: port for port in self._graph.outputs}
        self._output_names = [port.name for port in self._graph.outputs]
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
        self._session = _native.Session(self._graph, options)
        # By process, since a forked child lacks the thread.
        self._workers: dict[int, ThreadPoolExecutor] = {}
        self._pass_on_warnings()

    @property
    def device(self) -> DeviceInfo:
        """The most preferred device that opened."""
        return _device_info(self._session.device())

    def get_inputs(self) -> list[Port]:
        return [_port(port) for port in self._graph.inputs]

    def get_outputs(self) -> list[Port]:
        return [_port(port) for port in self._graph.outputs]

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The keys of a GGUF file, or the `metadata_props` of an ONNX one."""
        return self._graph.metadata()

    def new_state(self, capacity: int | None = None, carry: Mapping[str, str] | None = None) -> State:
        """Makes a place on the device for what the model keeps from run to run.

        Its caches hold at most `capacity` tokens. `carry` maps each output to the input that it becomes in
        the next run, by default `present.*` to `past_key_values.*`.
        """
        tokens = None if capacity is None else _token_count("a state's capacity", capacity)
        return State(self._session.new_state(tokens, None if carry is None else dict(carry)))

    def prepare(
        self,
        shapes: Shapes | None = None,
        *,
        on_progress: Callable[[int, int], object] | None = None,
        should_stop: Stop = None,
    ) -> None:
        """Does now what the first run with inputs of these shapes would do first: plan, upload and compile.

        An input whose shape the model fixes need not be named. `on_progress` is told how many kernels are
        built, of how many.
        """
        self._session.prepare(_plain_shapes(shapes), should_stop, on_progress)
        self._pass_on_warnings()

    def memory(self) -> MemoryUse:
        use = self._session.memory()
        return MemoryUse(use.weight_bytes, use.working_bytes, use.plans)

    def release_plans(self) -> None:
        """Frees all that `memory` counts. The next run plans and uploads again, but compiles nothing."""
        self._session.release_plans()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        *,
        state: State | None = None,
        should_stop: Stop = None,
    ) -> list[Any]:
        """Returns the named outputs, or all of them for None, as arrays. A sequence is a list of arrays.
        An empty optional is None, in the feed too.

        With a `state`, what it carries is left out of the feed and of the result.
        A long run asks `should_stop` now and then, and raises CancelledError if that says yes.
        """
        inputs = tensors_for(self._inputs, input_feed, borrows=True)
        return self._run(output_names, inputs, _as_arrays(inputs, state), state, should_stop)

    def run_into(
        self,
        outputs: Mapping[str, NDArray[Any]],
        input_feed: Feed,
        *,
        state: State | None = None,
        should_stop: Stop = None,
    ) -> None:
        """Like `run`, but writes the named outputs into these arrays, which have their types and shapes."""
        inputs = tensors_for(self._inputs, input_feed, borrows=True)
        if sequences := [name for name, value in inputs.items() if isinstance(value, list)]:
            raise _native.InputError(f"input '{sequences[0]}' is a sequence, which only `run` takes")
        tensors = {name: wrapped(name, array) for name, array in outputs.items()}
        self._session.run_into(inputs, tensors, should_stop, state._native if state else None)
        self._pass_on_warnings()

    def run_on_device(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        *,
        state: State | None = None,
        should_stop: Stop = None,
    ) -> list[Any]:
        """Like `run`, but returns Tensors, which a later run takes without a copy."""
        inputs = tensors_for(self._inputs, input_feed, borrows=True)
        return self._run(output_names, inputs, Tensor, state, should_stop)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        *,
        state: State | None = None,
        should_stop: Stop = None,
    ) -> Future[list[Any]]:
        """Like `run`, but copies the inputs and returns at once. Such runs keep the order of their calls."""
        worker = self._workers.setdefault(os.getpid(), ThreadPoolExecutor(1, "anygpu"))
        inputs = tensors_for(self._inputs, input_feed)
        return worker.submit(self._run, output_names, inputs, _as_arrays(inputs, state), state, should_stop)

    def upload(self, array: ArrayLike | Tensor) -> Tensor:
        """Copies an array to the session's device, for use in many runs."""
        return Tensor(self._session.upload(to_tensor("array", array, None)))

    def placement(self, input_feed: Feed) -> list[Placement]:
        """Says where `run` would put each node for these inputs, and why."""
        found = self._session.placement(tensors_for(self._inputs, input_feed))
        return [Placement(entry.node, entry.op, entry.device or None, entry.reason) for entry in found]

    def _run(
        self,
        output_names: Sequence[str] | None,
        inputs: Tensors,
        wrap: Callable[[_native.Tensor], Any],
        state: State | None,
        should_stop: Stop,
    ) -> list[Any]:
        given = state._output_names if state else self._output_names
        names = output_names or given
        if unknown := set(names).difference(given):
            name = next(name for name in names if name in unknown)
            if name in self._output_names:
                raise _native.InputError(
                    f"the state carries the output {name!r}, so the run does not return it"
                )
            raise _native.InputError(
                f"the model has no output named {name!r}; it gives {', '.join(map(repr, given))}"
            )
        results = self._session.run(inputs, should_stop, state._native if state else None)
        outputs = dict(zip(given, results, strict=True))
        self._pass_on_warnings(stacklevel=4)
        return [_returned(self._outputs[name], outputs[name], wrap) for name in names]

    def _pass_on_warnings(self, stacklevel: int = 3) -> None:
        for message in self._session.take_warnings():
            category = UserWarning if message.startswith("the model ") else FallbackWarning
            warnings.warn(message, category, stacklevel=stacklevel)
