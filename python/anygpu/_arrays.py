"""Between NumPy arrays and the library's tensors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


def to_tensor(name: str, value: ArrayLike, expected: _native.DataType | None) -> _native.Tensor:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise _native.InputError(f"input '{name}': expected an array, found: {error}") from None
    # A plain list has no type of its own, so it takes the model's if it is of that kind.
    if expected and not hasattr(value, "dtype") and np.can_cast(array.dtype, expected.name, "same_kind"):
        array = np.asarray(value, expected.name)
    data_type = _native.DataType.__members__.get(array.dtype.name)
    if data_type is None:
        wanted = f"the type {expected.name}" if expected else "a numeric type"
        raise _native.InputError(f"input '{name}': expected {wanted}, found {array.dtype.name}")
    return _native.Tensor(data_type, array.shape, _bytes_of(np.ascontiguousarray(array, data_type.name)))


def to_array(tensor: _native.Tensor) -> NDArray[Any]:
    array = np.empty(tensor.shape, tensor.type.name)
    tensor.read(_bytes_of(array))
    return array
