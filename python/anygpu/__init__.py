"""Runs neural networks on any GPU that has an OpenCL or Vulkan driver."""

from . import litert_delegate, onnxruntime_ep
from ._arrays import Tensor
from ._native import CancelledError, DeviceError, Error, InputError, ModelError, UnsupportedError
from ._native import version as __version__
from ._profile import NodeChange, Profile, profile
from ._session import (
    DeviceInfo,
    FallbackWarning,
    MemoryUse,
    Placement,
    Port,
    Quantization,
    Session,
    State,
    devices,
)

__all__ = [
    "CancelledError",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "FallbackWarning",
    "InputError",
    "MemoryUse",
    "ModelError",
    "NodeChange",
    "Placement",
    "Port",
    "Profile",
    "Quantization",
    "Session",
    "State",
    "Tensor",
    "UnsupportedError",
    "__version__",
    "devices",
    "litert_delegate",
    "onnxruntime_ep",
    "profile",
]
