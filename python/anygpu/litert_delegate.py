"""The external delegate for LiteRT. Its options are those in docs/plugins.md."""

from ._plugins import library_path


def get_library_path() -> str:
    """For `ai_edge_litert.interpreter.load_delegate`."""
    return library_path("anygpu_litert_delegate", "build it with ANYGPU_PLUGINS=ON")
