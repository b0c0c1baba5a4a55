"""Finds the plug-ins' libraries, which lie in the package."""

from pathlib import Path

from ._native import UnsupportedError


def library_path(name: str, remedy: str) -> str:
    path = Path(__file__).resolve().with_name(f"lib{name}.so")
    if not path.is_file():
        raise UnsupportedError(f"this build of anygpu lacks {path.name}; {remedy}")
    return str(path)
