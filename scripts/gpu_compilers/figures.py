"""A line of the table of counts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    row: str
    where: str
    """The chip or the profile of limits, and what ran on it."""
    measured: str
    target: str
    is_met: bool | None
    """None where there is no target."""
    listing: str = ""

    def __str__(self) -> str:
        verdict = {True: "met", False: "MISSED", None: ""}[self.is_met]
        return line_of(self.row, self.where, self.measured, self.target, verdict)


def line_of(row: str, where: str, measured: str, target: str, verdict: str = "") -> str:
    return f"{row:16}{where:26}{measured:44}{target:22}{verdict}".rstrip()
