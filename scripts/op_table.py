"""Prints the table in docs/ops.md, from what `anygpu ops` says of each device."""

import json
import subprocess
from pathlib import Path

DEVICES = ("opencl", "vulkan", "host")


def statuses(device: str) -> dict[tuple[str, str], str]:
    command = [str(Path(__file__).parent.parent / "build/anygpu"), "ops", "--device", device, "--json"]
    return {
        (row["family"], row["kind"]): row["status"] for row in json.loads(subprocess.check_output(command))
    }


def main() -> None:
    tables = [statuses(device) for device in DEVICES]
    groups: dict[tuple[str, ...], list[str]] = {}
    for kind in tables[0]:
        groups.setdefault((kind[0], *(table[kind] for table in tables)), []).append(kind[1])
    print(f"| Family | {' | '.join(DEVICES)} | Ops |\n|---|---|---|---|---|")
    for status, kinds in sorted(groups.items()):
        print(f"| {' | '.join(status)} | {', '.join(kinds)} |")


if __name__ == "__main__":
    main()
