"""Runs neural networks on any GPU that has an OpenCL or Vulkan driver."""

from ._arrays import Tensor
from ._native import CancelledError, DeviceError, Error, InputError, ModelError, UnsupportedError
from ._native import version as __version__
from ._profile import NodeChange, Profile, profile
from ._session import DeviceInfo, FallbackWarning, Placement, Port, Quantization, Session, State, devices

__all__ = [
    "CancelledError",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "FallbackWarning",
    "InputError",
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
    "profile",
]
