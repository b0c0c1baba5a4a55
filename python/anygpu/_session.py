"""The session and the plain records that it returns."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import to_array, to_tensor

_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


class FallbackWarning(UserWarning):
    """Some or all of a model runs on another device than the preferred one."""


@dataclass(frozen=True)
class DeviceInfo:
    id: str
    name: str
    driver: str
    is_gpu: bool


@dataclass(frozen=True)
class Port:
    """An input or output as the model declares it, spelled as onnxruntime does."""

    name: str
    shape: list[int | str | None] | None
    type: str | None


@dataclass(frozen=True)
class Placement:
    """Where a node runs. `device` is None if it needs no kernel."""

    node: str
    op: str
    device: str | None
    reason: str


def _device_info(info: _native.DeviceInfo) -> DeviceInfo:
    return DeviceInfo(info.id, info.name, info.driver, info.is_gpu)


def _port(port: _native.Port) -> Port:
    shape = None if port.shape is None else [d.name or None if d.size is None else d.size for d in port.shape]
    element = port.type and _ONNX_TYPE_NAMES.get(port.type.name, port.type.name)
    return Port(port.name, shape, f"tensor({element})" if element else None)


def devices() -> list[DeviceInfo]:
    """Every device that can be opened, the host last."""
    return [_device_info(info) for info in _native.devices()]


class Session:
    """A model made ready to run, from the path or the bytes of an ONNX file."""

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        device: str = "auto",
        fallback: bool = True,
        precision: str = "f32",
        *,
        cache_dir: str | os.PathLike[str] | None = None,
        threads: int = 0,
    ) -> None:
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            self._graph = _native.Graph.parse(bytes(path_or_bytes))
        else:
            self._graph = _native.Graph.load(path_or_bytes)
        self._input_types = {port.name: port.type for port in self._graph.inputs}
        self._output_names = [port.name for port in self._graph.outputs]
        self._session = _native.Session(self._graph, device, fallback, precision, cache_dir, threads)
        self._pass_on_warnings()

    @property
    def device(self) -> DeviceInfo:
        """The most preferred device that opened."""
        return _device_info(self._session.device())

    def get_inputs(self) -> list[Port]:
        return [_port(port) for port in self._graph.inputs]

    def get_outputs(self) -> list[Port]:
        return [_port(port) for port in self._graph.outputs]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, ArrayLike]
    ) -> list[NDArray[Any]]:
        """Returns the named outputs, or all of them for None."""
        names = output_names or self._output_names
        for name in names:
            if name not in self._output_names:
                known = ", ".join(map(repr, self._output_names))
                raise _native.InputError(f"expected one of the model's outputs ({known}), found {name!r}")
        outputs = dict(zip(self._output_names, self._session.run(self._tensors(input_feed)), strict=True))
        self._pass_on_warnings()
        return [to_array(outputs[name]) for name in names]

    def placement(self, input_feed: Mapping[str, ArrayLike]) -> list[Placement]:
        """Says where `run` would put each node for these inputs, and why."""
        found = self._session.placement(self._tensors(input_feed))
        return [Placement(entry.node, entry.op, entry.device or None, entry.reason) for entry in found]

    def _tensors(self, input_feed: Mapping[str, ArrayLike]) -> dict[str, _native.Tensor]:
        return {
            name: to_tensor(name, value, self._input_types.get(name)) for name, value in input_feed.items()
        }

    def _pass_on_warnings(self) -> None:
        for message in self._session.take_warnings():
            warnings.warn(message, FallbackWarning, stacklevel=3)
