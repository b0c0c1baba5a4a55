"""Finds the instructions that matter in a kernel's code: its hot loop, or the path of one work-item."""

import re
from collections import deque

from .assembly import VALHALL, Dialect, Instruction, count


def loops_of(code: list[Instruction]) -> list[range]:
    """Each reaches from the target of a backward jump to the last such jump."""
    ends = {each.target: at for at, each in enumerate(code) if each.target is not None and each.target <= at}
    return [range(start, end + 1) for start, end in ends.items()]


def is_nested(inner: range, outer: range) -> bool:
    return inner != outer and inner[0] in outer and inner[-1] in outer


def hot_loop(code: list[Instruction], dialect: Dialect) -> list[Instruction]:
    """The shortest of the loops with the most multiply-adds of their own. All its branches count."""
    loops = loops_of(code)

    def own_multiply_adds(loop: range) -> int:
        inner = {at for other in loops if is_nested(other, loop) for at in other}
        return count(dialect.multiply_add, [code[at] for at in loop if at not in inner])

    if not any(map(own_multiply_adds, loops)):
        raise ValueError("no loop has a multiply-add")
    hottest = max(loops, key=lambda loop: (own_multiply_adds(loop), -len(loop)))
    return code[hottest.start : hottest.stop]


def rdna_registers(operand: str) -> set[str]:
    if found := re.match(r"([vs])\[(\d+):(\d+)\]", operand):
        return {f"{found[1]}{number}" for number in range(int(found[2]), int(found[3]) + 1)}
    return set(re.findall(r"^[vs]\d+", operand))


def useful_rdna_dots(loop: list[Instruction]) -> int:
    """Those whose factors both change in the loop. A dot with a constant only corrects for a zero point."""
    written = {register for each in loop if each.operands for register in rdna_registers(each.operands[0])}
    dots = [each for each in loop if each.name.startswith("v_dot")]
    return sum(all(rdna_registers(factor) & written for factor in dot.operands[1:3]) for dot in dots)


def stored_bits(instruction: Instruction) -> int:
    found = re.match(r"STORE\.i(\d+)", instruction.name)
    return int(found[1]) if found else 0


def interior_path(
    code: list[Instruction], line_multiply_adds: int, lines: int, bits: int
) -> list[Instruction]:
    """What a work-item of a window kernel executes on Valhall, away from the borders.

    That is the shortest way through the code that multiplies every line of the window and stores all `bits`.
    Early exits do too little, and the code for borders is longer.
    """
    multiplies = [count(VALHALL.multiply_add, [each]) for each in code]
    stores = [stored_bits(each) for each in code]
    window_loops = [loop for loop in loops_of(code) if not any(stores[at] for at in loop)]
    # Inside the loop over the lines, a loop that covers a line in one trip must not take the others too.
    single_trips = [
        loop
        for loop in window_loops
        if sum(multiplies[at] for at in loop) >= line_multiply_adds
        and any(is_nested(loop, outer) for outer in window_loops)
    ]

    # A state: the position, the multiply-adds and bits still to do, and the end of a loop that must be left.
    start = (0, line_multiply_adds * lines, bits, -1)
    came_from = {start: start}
    queue = deque([start])
    while queue:
        at, multiply_adds_left, bits_left, spent_end = state = queue.popleft()
        if multiplies[at] and at <= spent_end:
            continue
        left = (max(multiply_adds_left - multiplies[at], 0), max(bits_left - stores[at], 0))
        successors = [at + 1] * code[at].continues + [to for to in [code[at].target] if to is not None]
        if not successors and left == (0, 0):
            path = [state]
            while path[-1] != start:
                path.append(came_from[path[-1]])
            return [code[step[0]] for step in reversed(path)]
        for to in successors:
            is_spent = range(to, at + 1) in single_trips
            following = (
                to,
                *left,
                at if is_spent else spent_end if to <= spent_end else -1,
            )
            if to < len(code) and following not in came_from:
                came_from[following] = state
                queue.append(following)
    raise ValueError(f"no path has {line_multiply_adds * lines} multiply-adds and stores {bits} bits")
