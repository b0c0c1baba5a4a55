"""The plug-in execution provider for ONNX Runtime. Its options are those in docs/plugins.md."""

from ._plugins import library_path

DEVICE_ID = 1000
"""With the device type "gpu", this names the provider's memory to IOBinding and OrtValue."""


def get_library_path() -> str:
    """For `onnxruntime.register_execution_provider_library`."""
    return library_path(
        "anygpu_onnxruntime_ep", "build it with ONNXRUNTIME_INCLUDE_DIR set to ONNX Runtime's headers"
    )


def get_ep_name() -> str:
    """The `ep_name` of its entry in `onnxruntime.get_ep_devices()`."""
    return "AnyGpuExecutionProvider"
