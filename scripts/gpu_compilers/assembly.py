"""Reads the assembly that Mesa prints for Mali's Valhall, for Adreno and for AMD's RDNA."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Instruction:
    name: str
    text: str
    operands: tuple[str, ...] = ()
    target: int | None = None
    """The position that it may jump to."""
    continues: bool = True
    """Whether the next instruction may follow it."""


@dataclass(frozen=True)
class Dialect:
    parse: Callable[[str], list[Instruction]]
    multiply_add: str
    """A pattern for the start of an instruction's name, as is the next."""
    reciprocal: str
    """No chip divides integers, so each division has one."""


def split_operands(text: str) -> tuple[str, ...]:
    return tuple(operand.strip() for operand in text.split(",") if operand.strip())


def parse_valhall(text: str) -> list[Instruction]:
    """A branch counts its offset from the next instruction. Scheduling hints are left out of names."""
    code: list[Instruction] = []
    for line in text.splitlines():
        if not (found := re.fullmatch(r"\s+([A-Z][\w.]*)(.*)", line)):
            continue
        parts, operands = found[1].split("."), split_operands(found[2])
        name = ".".join(part for part in parts if not re.fullmatch(r"(wait|slot)\d*|reconverge|end", part))
        offset = re.search(r"offset:(-?\d+)", line) if name.startswith("BRANCHZ") else None
        target = len(code) + 1 + int(offset[1]) if offset else None
        always_jumps = name == "BRANCHZ.eq" and operands[0] == "0x0"
        code.append(
            Instruction(name, line.strip(), operands, target, not always_jumps and "end" not in parts)
        )
    return code


def with_targets(code: list[Instruction], labels: dict[str, int]) -> list[Instruction]:
    def target(instruction: Instruction) -> int | None:
        return labels.get(instruction.operands[-1].removeprefix("#")) if instruction.operands else None

    return [replace(instruction, target=target(instruction)) for instruction in code]


def parse_adreno(text: str) -> list[Instruction]:
    """Gives one instruction for each issue slot, so (rpt2) makes three, and (nop2) adds two nops."""
    code: list[Instruction] = []
    labels: dict[str, int] = {}
    for line in text.splitlines():
        line = re.sub(r"^[\s:\d]*\[\w+\]", "", line).strip()  # Its position and its encoding.
        if label := re.fullmatch(r"(l\d+):", line):
            labels[label[1]] = len(code)
        elif found := re.fullmatch(r"((?:\(\w+\)\s*)*)([a-z][\w.]*)(.*)", line):
            extra = {kind: int(count) for kind, count in re.findall(r"\((rpt|nop)(\d)\)", found[1])}
            name = found[2]
            first = Instruction(name, line, split_operands(found[3]), continues=name not in ("jump", "end"))
            code += [first, *[replace(first, text="(repeated)")] * extra.get("rpt", 0)]
            code += [Instruction("nop", "(nop)")] * extra.get("nop", 0)
    return with_targets(code, labels)


def parse_rdna(text: str) -> list[Instruction]:
    code: list[Instruction] = []
    labels: dict[str, int] = {}
    for line in text.splitlines():
        if label := re.fullmatch(r"(BB\d+):", line):
            labels[label[1]] = len(code)
        elif found := re.match(r"\t([a-z]\w+)([^;]*)", line):
            name = re.sub(r"_e(32|64)$", "", found[1])
            continues = name not in ("s_branch", "s_endpgm")
            code.append(Instruction(name, found[0].strip(), split_operands(found[2]), continues=continues))
    return with_targets(code, labels)


VALHALL = Dialect(parse_valhall, r"FMA\.|IDP", r"FRCP")
# Where its compiler does not fuse, the multiply stands for the pair, and the add is overhead.
ADRENO = Dialect(parse_adreno, r"mad\.f|mul\.f|dp4acc", r"rcp")
RDNA = Dialect(parse_rdna, r"v_(pk_|dual_)?fma|v_mac_f|v_dot|v_wmma", r"v_rcp")


def count(pattern: str, code: list[Instruction]) -> int:
    return sum(re.match(pattern, instruction.name) is not None for instruction in code)
