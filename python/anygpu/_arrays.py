"""Between NumPy arrays and the library's tensors."""

import contextlib
import functools
import math
import sys
from numbers import Real
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

# Copying less is quicker than sharing it.
_LEAST_SHARED_BYTES = 1 << 16
_DLPACK_CPU = 1
# With CUDA's and ROCm's pinned memory, which PyTorch reports for some tensors on the CPU.
_DLPACK_HOST_DEVICES = (_DLPACK_CPU, 3, 11)


class Tensor:
    """An immutable array that stays on a device. Sessions return these from `run_on_device` and `upload`."""

    def __init__(self, native: _native.Tensor) -> None:
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return _numpy_type(self._native.type)

    @property
    def device(self) -> str:
        return self._native.device

    def numpy(self) -> NDArray[Any]:
        """Downloads the values."""
        array = np.empty(self.shape, self.dtype)
        self._native.read(_bytes_of(array))
        return array

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Lends the memory of a tensor on the host, as read-only. Any other is downloaded."""
        # Before its version 1, DLPack could not say that memory is read-only.
        shares = bool(self._native.address) and not copy and (max_version or (0, 0)) >= (1, 0)
        if copy is False and not shares:
            raise BufferError(f"this tensor on {self.device} cannot be exported without a copy")
        array = _view_of(self._native) if shares else self.numpy()
        exported = _native.to_dlpack(array.view(f"u{array.itemsize}"), self._native.type, shares)
        return exported.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)

    def __repr__(self) -> str:
        return f"<anygpu.Tensor {self._native.type.name} {list(self.shape)} on {self.device}>"


class _HostMemory:
    """Lends NumPy the memory of a tensor."""

    def __init__(self, tensor: _native.Tensor, size: int) -> None:
        self.tensor = tensor
        self.__array_interface__ = {
            "data": (tensor.address, False),
            "shape": (size,),
            "typestr": "|u1",
            "version": 3,
        }


def _view_of(tensor: _native.Tensor) -> NDArray[Any]:
    dtype, shape = _numpy_type(tensor.type), tensor.shape
    return np.asarray(_HostMemory(tensor, dtype.itemsize * math.prod(shape))).view(dtype).reshape(shape)


def taken_array(tensor: _native.Tensor, shared: set[int]) -> NDArray[Any]:
    """Takes over the memory of a large result on the host, unless its address is among those `shared`."""
    size = _numpy_type(tensor.type).itemsize * math.prod(tensor.shape)
    if size < _LEAST_SHARED_BYTES or not tensor.address or tensor.address in shared:
        return Tensor(tensor).numpy()
    shared.add(tensor.address)
    return _view_of(tensor)


@functools.cache
def _numpy_type(data_type: _native.DataType) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, data_type.name, data_type.name))


@functools.cache
def _data_type(dtype: np.dtype[Any]) -> _native.DataType | None:
    return _native.DataType.__members__.get(dtype.name)


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


def _integer_range(dtype: np.dtype[Any]) -> tuple[int, int]:
    if dtype.kind == "b":
        return 0, 1
    limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    return limits.min, limits.max


def _converted(name: str, value: ArrayLike, guess: NDArray[Any], target: np.dtype[Any]) -> NDArray[Any]:
    """A float type may round the values. Any other change of one is refused."""
    if target.name.startswith(("float", "bfloat")):
        if guess.dtype.kind == "O" and all(isinstance(each, Real) for each in guess.flat):
            guess = np.clip(guess, -sys.float_info.max, sys.float_info.max).astype(np.float64)
        if not np.can_cast(guess.dtype, np.float64, "same_kind"):
            return guess
        with np.errstate(over="ignore"):
            converted = guess.astype(target)
        misfits = guess[np.isfinite(guess) & ~np.isfinite(converted)]
    else:
        # NumPy would make floats of a list that mixes large integers with others, and lose digits.
        exact = guess if guess.dtype.kind in "biu" else np.asarray(value, object)
        if exact is not guess and not all(isinstance(each, Real | np.bool_) for each in exact.flat):
            return guess
        low, high = _integer_range(target)
        with np.errstate(invalid="ignore"):
            misfits = exact[~((exact >= low) & (exact <= high) & (exact % 1 == 0))]
        converted = exact if misfits.size else exact.astype(target)
    if misfits.size:
        raise _native.InputError(
            f"input '{name}': the value {misfits[0]} does not fit the type {target.name}"
        )
    return converted


def _capsule_of(value: Any) -> object:  # noqa: ANN401
    try:
        return value.__dlpack__(max_version=(1, 0))
    except TypeError:  # It predates DLPack 1, and the protocol says to ask again in this way.
        return value.__dlpack__()


def _from_dlpack(name: str, value: Any) -> NDArray[Any]:  # noqa: ANN401
    """A read-only view of the same memory."""
    device_type, _ = value.__dlpack_device__()
    if device_type not in _DLPACK_HOST_DEVICES:
        raise _native.InputError(
            f"input '{name}' is on DLPack's device {device_type!r}; move it to the CPU first"
        )
    try:
        data_type, bits = _native.from_dlpack(_capsule_of(value))
    except (BufferError, RuntimeError, _native.InputError) as error:
        raise _native.InputError(f"input '{name}' cannot be read through DLPack: {error}") from None
    return bits.view(_numpy_type(data_type))


def _as_array(name: str, value: ArrayLike) -> NDArray[Any]:
    """Its owner's own conversion comes first, since that may also download it."""
    if not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if hasattr(value, "__array__"):
        with contextlib.suppress(TypeError):  # PyTorch's refuses the types that NumPy lacks.
            return np.asarray(value)
    return _from_dlpack(name, value)


def wrapped(name: str, array: NDArray[Any]) -> _native.Tensor:
    """A tensor that a run writes into the array."""
    if not (isinstance(array, np.ndarray) and array.flags.c_contiguous and array.flags.writeable):
        raise _native.InputError(f"output '{name}': expected a writable NumPy array that is C-contiguous")
    data_type = _data_type(array.dtype)
    if data_type is None or not array.dtype.isnative:
        raise _native.InputError(f"output '{name}': no tensor has the type {array.dtype}")
    return _native.Tensor.wrap(data_type, array.shape, _bytes_of(array))


def to_tensor(
    name: str, value: ArrayLike | Tensor, expected: _native.DataType | None, borrows: bool = False
) -> _native.Tensor:
    if isinstance(value, Tensor):
        return value._native
    try:
        array = _as_array(name, value)
    except ValueError as error:
        raise _native.InputError(f"input '{name}' cannot be made into an array: {error}") from None
    # A list or a number has no type of its own, so it takes the model's.
    if expected and not hasattr(value, "dtype"):
        array = _converted(name, value, array, _numpy_type(expected))
    data_type = _data_type(array.dtype)
    if data_type is None:
        wanted = f"the type {expected.name}" if expected else "a numeric type"
        raise _native.InputError(f"input '{name}': expected {wanted}, found {array.dtype.name}")
    make = _native.Tensor.borrow if borrows and array.nbytes >= _LEAST_SHARED_BYTES else _native.Tensor
    return make(data_type, array.shape, _bytes_of(np.ascontiguousarray(array, _numpy_type(data_type))))
