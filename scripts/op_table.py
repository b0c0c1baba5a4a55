"""Prints the table in docs/ops.md, from what `anygpu ops` says of each device."""

import json
import subprocess
from pathlib import Path

DEVICES = ("opencl", "vulkan", "host")


def statuses(device: str) -> dict[str, str]:
    command = [str(Path(__file__).parent.parent / "build/anygpu"), "ops", "--device", device, "--json"]
    return {row["kind"]: row["status"] for row in json.loads(subprocess.check_output(command))}


def main() -> None:
    tables = [statuses(device) for device in DEVICES]
    groups: dict[tuple[str, ...], list[str]] = {}
    for kind in tables[0]:
        groups.setdefault(tuple(table[kind] for table in tables), []).append(kind)
    print(f"| {' | '.join(DEVICES)} | Ops |\n|---|---|---|---|")
    for status, kinds in groups.items():
        print(f"| {' | '.join(status)} | {', '.join(kinds)} |")


if __name__ == "__main__":
    main()
