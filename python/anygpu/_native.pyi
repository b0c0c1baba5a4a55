import enum
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str

class Error(Exception): ...
class ModelError(Error): ...
class InputError(Error): ...
class UnsupportedError(Error): ...
class DeviceError(Error): ...
class CancelledError(Error): ...

class DataType(enum.Enum):
    float32 = ...

class Tensor:
    type: DataType
    shape: list[int]
    device: str
    address: int
    def __init__(self, type: DataType, shape: tuple[int, ...], data: NDArray[np.uint8], /) -> None: ...
    @staticmethod
    def borrow(type: DataType, shape: tuple[int, ...], data: NDArray[np.uint8], /) -> Tensor: ...
    @staticmethod
    def wrap(type: DataType, shape: tuple[int, ...], data: NDArray[np.uint8], /) -> Tensor: ...
    def read(self, data: NDArray[np.uint8], /) -> None: ...

def from_dlpack(capsule: object, /) -> tuple[DataType, NDArray[Any]]: ...
def to_dlpack(array: NDArray[Any], type: DataType, is_read_only: bool, /) -> Any: ...  # noqa: ANN401

class Dimension:
    size: int | None
    name: str

class Quantization:
    scales: list[float]
    zero_points: list[int]
    axis: int

class Port:
    quantization: Quantization
    name: str
    type: DataType | None
    shape: list[Dimension] | None
    is_sequence: bool

class LoadOptions:
    def __init__(self, signature: str | None, input_shapes: dict[str, list[int]], /) -> None: ...

class Graph:
    inputs: list[Port]
    outputs: list[Port]
    @staticmethod
    def load(path: str | os.PathLike[str], options: LoadOptions, /) -> Graph: ...
    @staticmethod
    def parse(data: bytes, options: LoadOptions, /) -> Graph: ...
    def metadata(self) -> dict[str, Any]: ...

class DeviceInfo:
    id: str
    name: str
    driver: str
    is_gpu: bool
    family: str

class Placement:
    node: str
    op: str
    device: str
    reason: str

class Options:
    @staticmethod
    def of(
        device: str,
        fallback: bool,
        precision: str,
        cache_dir: str | os.PathLike[str] | None,
        threads: int,
        low_priority: bool,
        self_test: bool,
        max_loop_iterations: int,
        single_rounding: bool,
        /,
    ) -> Options: ...

class MemoryUse:
    weight_bytes: int
    working_bytes: int
    plans: int

class State:
    length: int
    outputs: list[Port]
    def truncate(self, length: int, /) -> None: ...

class Session:
    def __init__(self, graph: Graph, options: Options, /) -> None: ...
    def run(
        self,
        inputs: dict[str, Tensor | list[Tensor]],
        should_stop: Callable[[], object] | None,
        state: State | None,
        /,
    ) -> list[Tensor | list[Tensor]]: ...
    def run_into(
        self,
        inputs: dict[str, Tensor | list[Tensor]],
        outputs: dict[str, Tensor],
        should_stop: Callable[[], object] | None,
        state: State | None,
        /,
    ) -> list[Tensor | list[Tensor]]: ...
    def prepare(
        self,
        shapes: dict[str, list[int]],
        should_stop: Callable[[], object] | None,
        on_progress: Callable[[int, int], object] | None,
        /,
    ) -> None: ...
    def memory(self) -> MemoryUse: ...
    def release_plans(self) -> None: ...
    def new_state(self, capacity: int | None, carry: dict[str, str] | None, /) -> State: ...
    def upload(self, tensor: Tensor, /) -> Tensor: ...
    def placement(self, inputs: dict[str, Tensor | list[Tensor]], /) -> list[Placement]: ...
    def device(self) -> DeviceInfo: ...
    def take_warnings(self) -> list[str]: ...

class Change:
    node: str
    op: str
    before_ms: float
    after_ms: float
    note: str

class Profile:
    @staticmethod
    def measure(
        model: Graph | str | os.PathLike[str],
        inputs: dict[str, Tensor | list[Tensor]],
        options: Options,
        runs: int,
        remeasure: bool,
        past_tokens: int,
        load: LoadOptions,
        /,
    ) -> Profile: ...
    @staticmethod
    def parse(text: bytes, /) -> Profile: ...
    def json(self) -> str: ...
    def trace(self) -> str: ...
    def html(self) -> str: ...
    def compare(self, after: Profile, /) -> list[Change]: ...

def devices() -> list[DeviceInfo]: ...
