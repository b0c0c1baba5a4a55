"""Counts what anygpu asks of real GPUs, without one. Nothing here is a timing.

First comes a table of counts with their targets. Then Mesa's Adreno, Mali and AMD drivers compile every
pipeline, for a survey of registers and spills. A missed target is only marked. The run fails if something
cannot be counted, if a pipeline does not compile, or if a GEMM, a convolution, attention or a softmax spills.
"""

import argparse
import sys
from functools import partial

from .chips import CHIPS
from .commands import build_emulated, build_native
from .figures import Figure, line_of
from .launch_rows import LAUNCH_ROWS, LIMITS, MODELS, launch_figure
from .loop_rows import LOOP_ROWS, loop_figure

Job = partial[Figure]


def parse_arguments() -> argparse.Namespace:
    meanings = {name: row.meaning for name, row in LAUNCH_ROWS.items()}
    meanings |= {name: row.meaning for name, row in LOOP_ROWS.items()}
    parser = argparse.ArgumentParser(
        "scripts/gpu-compilers",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:16}{meaning}" for name, meaning in meanings.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parts = parser.add_mutually_exclusive_group()
    parts.add_argument("--counts-only", action="store_true", help="leave out the survey")
    parts.add_argument("--survey-only", action="store_true", help="leave out the counts")
    parser.add_argument(
        "--models-only", action="store_true", help="leave conform's pipelines out of the survey"
    )
    picks = parser.add_argument_group("choosing", "Each may be repeated. The default is all.")
    picks.add_argument(
        "--row",
        action="append",
        choices=[*meanings, "loops"],
        metavar="ROW",
        help="implies --counts-only; 'loops' stands for all that count instructions",
    )
    picks.add_argument("--chip", action="append", choices=CHIPS, help="for the survey and the loop rows")
    picks.add_argument("--limits", action="append", choices=LIMITS, help="for the rows of whole models")
    picks.add_argument("--model", action="append", choices=MODELS, help="for the rows of whole models")
    parser.add_argument(
        "--show",
        action="store_true",
        help="print what each row counted: instructions and their mix, or launches",
    )
    parser.add_argument("--no-build", action="store_true", help="use the commands as they were last built")
    arguments = parser.parse_args()
    if arguments.row and arguments.survey_only:
        parser.error("--survey-only prints no rows")
    return arguments


def launch_jobs(arguments: argparse.Namespace) -> list[Job]:
    return [
        partial(launch_figure, name, limits, model)
        for name, row in LAUNCH_ROWS.items()
        if not arguments.row or name in arguments.row
        for limits in row.limits
        if not arguments.limits or limits in arguments.limits
        for model in arguments.model or MODELS
    ]


def loop_jobs(arguments: argparse.Namespace) -> list[Job]:
    return [
        partial(loop_figure, name, chip)
        for name, row in LOOP_ROWS.items()
        if not arguments.row or {name, "loops"} & set(arguments.row)
        for chip in arguments.chip or row.chips
        if chip in row.chips + row.other_chips
    ]


def print_counts(jobs: list[Job], show: bool) -> list[str]:
    """Returns the problems."""
    problems = []
    print(line_of("row", "for", "measured", "target"))
    for job in jobs:
        try:
            figure = job()
        except ValueError as error:
            problems.append(f"{' '.join(job.args)}: {error}")
            continue
        print(f"{figure.listing if show else ''}{figure}", flush=True)
    return problems


def main() -> None:
    arguments = parse_arguments()
    surveys = not (arguments.counts_only or arguments.row)
    loops, launches = ([], []) if arguments.survey_only else (loop_jobs(arguments), launch_jobs(arguments))
    if not (surveys or loops or launches):
        sys.exit("none of these rows is counted for these chips or limits")
    if (surveys or loops) and not arguments.no_build:
        build_emulated()
    if not arguments.no_build:
        build_native()

    problems = print_counts(launches + loops, arguments.show) if launches or loops else []
    if surveys:
        # Its quantisers take longer to import than a loop row takes to count.
        from .survey import survey

        print()
        problems += survey(arguments.chip or list(CHIPS), arguments.models_only)
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
