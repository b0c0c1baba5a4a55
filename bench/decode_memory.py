"""Prints the peak memory of SmolLM2-135M over 2,000 tokens on the host. It needs a process of its own."""

import re
import sys
from pathlib import Path

import numpy as np

import anygpu

TOKEN_CACHE_BYTES = 30 * 2 * 3 * 64 * 4


def status_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def main(path: Path) -> None:
    python = status_mib("VmRSS")
    files = sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*")) / 2**20
    session = anygpu.Session(path, "host")
    state = session.new_state()
    session.run(None, {"input_ids": np.ones((1, 128), np.int64)}, state=state)
    for length in (256, 1000, 2000):
        while state.length < length:
            session.run(None, {"input_ids": [[1]]}, state=state)
        cache, peak = length * TOKEN_CACHE_BYTES / 2**20, status_mib("VmHWM") - python
        print(
            f"{path.parent.name}/{path.name}, {length} tokens: peak {peak:.0f} MiB, "
            f"{peak - cache:.0f} without the cache, of at most {1.2 * files + 64:.0f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
