"""Runs clang-tidy on each translation unit of a build folder, but for those that have passed unchanged.

Usage: tidy.py BUILD_FOLDER SOURCE...

Fails if one of the sources is in no unit, since it would go unchecked.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "anygpu-lint"
TIDY = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
# clang reports a deprecated call inside g++ 12's own stable_sort; g++ still checks ours.
EXTRA_FLAGS = ["-fno-caret-diagnostics", "-Wno-deprecated-declarations"]


@dataclass(frozen=True)
class Unit:
    file: Path
    folder: Path
    compiler: str
    flags: list[str]
    clang_flags: tuple[str, ...] = ()

    @staticmethod
    def of(entry: dict[str, str]) -> "Unit":
        # clang cannot read g++'s precompiled header, and each file includes what it needs anyway.
        command = re.sub(r" -include \S*cmake_pch\S*| -o .*", "", entry["command"])
        compiler, *flags = shlex.split(command)
        return Unit(Path(entry["file"]), Path(entry["directory"]), compiler, flags)

    def inputs(self) -> list[Path]:
        rule = subprocess.check_output(
            [self.compiler, *self.flags, "-M", self.file], cwd=self.folder, text=True
        )
        return [(self.folder / name).resolve() for name in shlex.split(rule.replace("\\\n", " "))[1:]]

    def check(self, inputs: list[Path], tidy_version: bytes) -> bool:
        command = [*TIDY, str(self.file), "--", *self.flags, *self.clang_flags, *EXTRA_FLAGS]
        parts = [
            tidy_version,
            shlex.join(command).encode(),
            *map(Path.read_bytes, [ROOT / ".clang-tidy", *inputs]),
        ]
        # Without the checkout's path, so that a fresh clone gains from what another has passed.
        stamp = PASSED / hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()
        if not stamp.exists() and subprocess.run(command, cwd=self.folder, check=False).returncode == 0:
            stamp.touch()
        return stamp.exists()


def windows_units() -> list[Unit]:
    """No Linux build holds these, so they are read with MinGW's headers."""
    compiler = "x86_64-w64-mingw32-g++-posix"
    library = subprocess.check_output([compiler, "-print-file-name=include/c++"], text=True).strip()
    flags = [
        "-std=c++20",
        "-DANYGPU_BUILDING",
        f"-I{ROOT}/core",
        f"-I{ROOT}/core/include",
        "-idirafter/usr/include",
    ]
    target = "x86_64-w64-mingw32"
    clang_flags = (f"--target={target}", "-nostdinc++", f"-isystem{library}", f"-isystem{library}/{target}")
    return [
        Unit(file, ROOT, compiler, flags, clang_flags) for file in (ROOT / "core/os/windows").glob("*.cpp")
    ]


def main() -> None:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_bytes())
    units = [Unit.of(entry) for entry in entries if "site-packages" not in entry["file"]]
    units = [unit for unit in units if not unit.file.name.startswith(("cmake_pch", "embedded_"))]
    units += windows_units()
    sources = {Path(name).resolve() for name in sys.argv[2:]}
    version = subprocess.check_output([TIDY[0], "--version"]).split(b"\n")[0]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        inputs = list(pool.map(Unit.inputs, units))
        if missed := sources.difference(*inputs):
            sys.exit("no translation unit holds " + ", ".join(map(str, sorted(missed))))
        passed = list(pool.map(lambda unit, files: unit.check(files, version), units, inputs))
    print(f"clang-tidy: {sum(passed)} of {len(units)} units pass, holding {len(sources)} files")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
