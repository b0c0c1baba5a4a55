"""The rows that count instructions in what Mesa's compilers make of one layer."""

import math
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from .assembly import Dialect, Instruction, count
from .chips import CHIPS, Pipeline, run_model
from .commands import FLOAT16_MATH
from .figures import Figure
from .flow import hot_loop, interior_path, useful_rdna_dots
from .layers import BYTE_PRODUCT, CONVOLUTION, DEPTHWISE, IMAGE_SIDE, PRODUCT, Layer, save_model


@dataclass(frozen=True)
class Kernel:
    pipeline: Pipeline
    dialect: Dialect
    code: list[Instruction]

    @property
    def loop(self) -> list[Instruction]:
        return hot_loop(self.code, self.dialect)


@dataclass(frozen=True)
class Count:
    measured: str
    target: str
    is_met: bool | None
    counted: list[Instruction]


def share_of(part: int, loop: list[Instruction], least_percent: int) -> Count:
    percent = 100 * part / len(loop)
    return Count(
        f"{percent:.0f}% ({part} of {len(loop)})", f">= {least_percent}%", percent >= least_percent, loop
    )


def multiply_adds(kernel: Kernel) -> Count:
    return share_of(count(kernel.dialect.multiply_add, kernel.loop), kernel.loop, 65)


def multiply_adds_and_divisions(kernel: Kernel) -> Count:
    share, divisions = multiply_adds(kernel), count(kernel.dialect.reciprocal, kernel.loop)
    measured = f"{share.measured}, {divisions} divisions"
    return Count(measured, f"{share.target}, none", share.is_met and divisions == 0, share.counted)


def around_loop(kernel: Kernel) -> Count:
    in_loop = set(map(id, kernel.loop))
    around = [each for each in kernel.code if id(each) not in in_loop]
    return Count(str(len(around)), "<= 200", len(around) <= 200, around)


def for_each_output_vector(kernel: Kernel) -> Count:
    settings, window = kernel.pipeline.settings, DEPTHWISE.window
    vectors = int(settings["WIDTH"])
    outputs = vectors * int(settings["LANES"])
    path = interior_path(kernel.code, outputs * window, window, outputs * 32)
    # The last tile of a line may overlap its neighbour.
    each = len(path) * math.ceil(IMAGE_SIDE / vectors) / IMAGE_SIDE
    return Count(f"{each:.0f} ({len(path)} for a tile of {vectors})", "<= 120", each <= 120, path)


def useful_dots(kernel: Kernel) -> Count:
    return share_of(useful_rdna_dots(kernel.loop), kernel.loop, 55)


def occurrences(pattern: str, name: str, loop: list[Instruction]) -> Count:
    found = count(pattern, loop)
    return Count(f"{found} {name} in a loop of {len(loop)}", "some", found > 0, loop)


def packed_float16(kernel: Kernel) -> Count:
    return occurrences("v_pk_fmac?_f16", "v_pk_fma_f16", kernel.loop)


def matrix_instructions(kernel: Kernel) -> Count:
    return occurrences("v_wmma", "v_wmma", kernel.loop)


def waves(kernel: Kernel) -> Count:
    occupancy = kernel.pipeline.occupancy
    return Count(f"{occupancy} waves", ">= 16", occupancy >= 16, kernel.loop)


@dataclass(frozen=True)
class LoopRow:
    meaning: str
    layer: Layer
    measure: Callable[[Kernel], Count]
    chips: tuple[str, ...]
    """Those that the target is for."""
    other_chips: tuple[str, ...] = ()
    """Counted only if they are asked for."""
    precision: str = "f32"


MALI, ADRENO = ("mali-g610",), ("adreno-740",)
OTHERS = ("adreno-630", "adreno-660", "rdna2", "rdna3")
LOOP_ROWS = {
    "gemm-loop": LoopRow("multiply-adds in the GEMM's loop", PRODUCT, multiply_adds, MALI + ADRENO, OTHERS),
    "gemm-loop-f16": LoopRow(
        "the same in float16", PRODUCT, multiply_adds, MALI + ADRENO, OTHERS, FLOAT16_MATH
    ),
    "around-loop": LoopRow(
        "instructions around the GEMM's loop", PRODUCT, around_loop, MALI, ("rdna2", "rdna3")
    ),
    "conv-loop": LoopRow(
        "multiply-adds and divisions in the loop of a 3 x 3 convolution",
        CONVOLUTION,
        multiply_adds_and_divisions,
        ("rdna2",),
        (*MALI, *ADRENO, "rdna3"),
    ),
    "depthwise": LoopRow(
        "instructions executed for each output vector of a 3 x 3 depthwise layer",
        DEPTHWISE,
        for_each_output_vector,
        MALI,
    ),
    "int8-loop": LoopRow("useful dots in the 8-bit GEMM's loop", BYTE_PRODUCT, useful_dots, ("rdna2",)),
    "packed-f16": LoopRow(
        "paired multiply-adds in the float16 GEMM",
        PRODUCT,
        packed_float16,
        ("rdna2",),
        precision=FLOAT16_MATH,
    ),
    "matrix": LoopRow(
        "matrix instructions in the float16 GEMM",
        PRODUCT,
        matrix_instructions,
        ("rdna3",),
        precision=FLOAT16_MATH,
    ),
    "waves": LoopRow("waves on a core for the float16 GEMM", PRODUCT, waves, ADRENO, precision=FLOAT16_MATH),
}


@cache
def compiled(layer: Layer, chip_name: str, precision: str) -> Kernel:
    chip = CHIPS[chip_name]
    assert chip.dialect
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "layer.onnx"
        save_model(layer, path)
        pipelines, problem = run_model(chip, path, f"--precision={precision}", with_assembly=True)
    if problem:
        raise ValueError(problem)
    candidates = [each for each in pipelines if each.kernel in layer.kernels]
    if not candidates:
        found = ", ".join(each.kernel for each in pipelines)
        raise ValueError(f"expected one of the kernels {', '.join(layer.kernels)}, found {found}")
    kernels = [Kernel(each, chip.dialect, chip.dialect.parse(each.assembly)) for each in candidates]
    # A split product may leave a little of its depth to a second variant.
    return max(kernels, key=lambda kernel: count(kernel.dialect.multiply_add, kernel.code))


def listing_of(kernel: Kernel, counted: list[Instruction]) -> str:
    pipeline = kernel.pipeline
    settings = " ".join(
        f"{name}={value}".lower() for name, value in pipeline.settings.items() if value != "0"
    )
    mix = Counter(each.name for each in counted).most_common()
    lines = [
        *(each.text for each in counted),
        "",
        *(f"{number:5} {number / len(counted):4.0%} {name}" for name, number in mix),
        "",
        f"{pipeline.kernel} {settings}",
        f"{len(kernel.code)} instructions, {pipeline.registers} registers, {pipeline.spills} spills, "
        f"occupancy {pipeline.occupancy}",
    ]
    return "".join(f"    {line}".rstrip() + "\n" for line in lines)


def loop_figure(name: str, chip: str) -> Figure:
    row = LOOP_ROWS[name]
    kernel = compiled(row.layer, chip, row.precision)
    result = row.measure(kernel)
    if chip not in row.chips:
        result = replace(result, target="", is_met=None)
    where = f"{chip} {kernel.pipeline.kernel}"
    return Figure(
        name, where, result.measured, result.target, result.is_met, listing_of(kernel, result.counted)
    )
