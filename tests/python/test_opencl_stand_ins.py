"""The OpenCL spy really behaves as its roles say. Otherwise the tests that use them prove nothing."""

import math
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from support import ROOT

sys.path.append(str(ROOT / "tests/spies/opencl"))
import probe

LAYER = ROOT / "build/tests/spies/libopencl_spy.so"
MIB = 1 << 20

GPUS, VENDOR_ID, IMAGE_MAX_BUFFER_SIZE, NAME, EXTENSIONS = 4, 0x1001, 0x1040, 0x102B, 0x1030
DEVICE_NOT_AVAILABLE, ALLOCATION_FAILURE, OUT_OF_RESOURCES, BUILD_FAILURE = -2, -4, -5, -11
INVALID_VALUE, INVALID_IMAGE_SIZE, INVALID_BUILD_OPTIONS = -30, -40, -43
INVALID_GROUP_SIZE, INVALID_ITEM_SIZE, INVALID_BUFFER_SIZE = -54, -55, -61

stand_ins = pytest.mark.parametrize("role", ["arm", "qualcomm"])


class Spy:
    """Calls a function of the probe under some roles. `lines` holds what the last call printed."""

    def __init__(self, process):
        self.process, self.lines = process, []

    def __call__(self, roles, function, *arguments, **environment):
        environment = {"OPENCL_LAYERS": str(LAYER), "SPY_ACTS_AS": roles, "SPY_QUIET": "0"} | environment
        result, self.lines = self.process.submit(probe.under, environment, function, *arguments).result()
        return result


@pytest.fixture(scope="module")
def spy():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield Spy(process)


def kernel(body, width=1):
    return f"kernel void probe(global float* x) {{\nx += {width} * get_global_id(0);\n{body}\n}}"


@pytest.mark.parametrize(
    ("role", "name", "vendor"),
    [("arm", b"Mali-G610 MC6 r0p0\0", 0xA8670000), ("qualcomm", b"QUALCOMM Adreno(TM)\0", 0xBF4D3C4B)],
)
def test_a_stand_in_is_a_gpu_without_a_pci_id_or_doubles(spy, role, name, vendor):
    assert spy(role, probe.device_info, NAME, GPUS) == [name]
    assert spy(role, probe.device_info, VENDOR_ID) == [vendor.to_bytes(4, sys.byteorder)]
    assert b"cl_khr_fp64" not in spy(role, probe.device_info, EXTENSIONS)[0]


# Each divides 41 by 41 in another spelling.
QUOTIENTS = [
    "a / b",
    "-a/-b",
    "a / /* a / b */ b // /",
    "a / 41.0f",
    "a / 4.1e+1f",
    "a / (b) - 0",
    "a / (float)-(int)-b",
    "a / (float)*pair",
    "a / pair[2 / 2]",
    "a / (&box)->value",
    "a / fmax(b, a / b)",
    "((float4)(a) / (float4)(b)).z",
    "(a / (float16)(b)).s9",
    "(int)a / b",
    "PASTED(a, pa, ir)",
    "(box.value /= b > 0 ? b : 1)",
    "(pair[1] /= b + 0)",
    "(*pair /= b)",
]
DIVISIONS = """
#define PASTED(x, y, z) x \\
  / y##z[0]
typedef struct { float value; } Box;
""" + kernel(
    "const float a = x[0], b = x[1]; float pair[2] = {a, b}; Box box = {b};\n"
    + "".join(f"x[{i}] = {quotient}\n;" for i, quotient in enumerate(QUOTIENTS))
)


@pytest.mark.parametrize("role", ["arm", "qualcomm", "garbage"])
def test_only_a_stand_in_divides_by_the_reciprocal(spy, role):
    [found] = spy(role, probe.run, DIVISIONS, [[41] * len(QUOTIENTS)])
    expected = 1 if role == "garbage" else np.float32(41) * (1 / np.float32(41))
    assert dict(zip(QUOTIENTS, found, strict=True)) == dict.fromkeys(QUOTIENTS, expected)


def test_a_binary_keeps_the_liberties(spy):
    assert spy("arm", probe.run, DIVISIONS, [[41] * len(QUOTIENTS)], 0, True).max() < 1


def test_other_divisions_keep_their_meaning(spy):
    source = """
    #define TWO 2
    #define THREE (7 / TWO)
    #define APPLY(operator, a, b) a operator b
    #if THREE / 3 != 1
    #error
    #elif THREE == 3
    constant float quarter = 1.0f / 4.0f;
    #endif
    """ + kernel("""
      int n = x[0], steps[THREE] = {7, 2, 0}, i = 0;
      x[0] = n / 2 * 2 + n / (uint)*steps + n / sizeof(short) / -(long)-1;
      x[1] = ((uchar4)(n) / (uchar4)(2)).y + APPLY(/, n, 2) + sizeof "a/b";
      x[2] = quarter;
      steps[i++] /= 2;
      for (; n > 1; n /= 2) ++i;
      x[3] = steps[0] + 10 * i;
      x[4] /= x[4];
      x[5] /= x[5];""")
    assert spy("arm", probe.run, source, [[41, 0, 0, 0, 2.0**127, 2.0**-140]]).tolist() == [
        [65, 44, 0.25, 63, 1, 1]
    ]


# The bounds of the specification in ULP, and the true functions.
BUILTINS = {
    "sqrt(a)": (3, math.sqrt),
    "rsqrt(a)": (2, lambda a: a**-0.5),
    "exp(a)": (3, math.exp),
    "log(a)": (3, math.log),
    "log1p(a)": (2, math.log1p),
    "sin(a)": (4, math.sin),
    "cos((float3)(a)).z": (4, math.cos),
    "atan((float16)(a)).sb": (5, math.atan),
    "tanh(a)": (5, math.tanh),
    "erf(a)": (16, math.erf),
    "pow((float4)(a), (float4)(a)).y": (16, lambda a: a**a),
}
CALLS = kernel(
    "const float a = x[0];" + "".join(f"x[{i}] = {call};" for i, call in enumerate(BUILTINS)), len(BUILTINS)
)


def builtins_of(spy, role, arguments):
    return spy(role, probe.run, CALLS, np.outer(arguments, np.ones(len(BUILTINS))))


@stand_ins
def test_builtins_are_just_inside_their_bounds(spy, role):
    arguments = np.geomspace(1e-3, 20, 2000, dtype=np.float32)
    for call, found in zip(BUILTINS, builtins_of(spy, role, arguments).T, strict=True):
        bound, function = BUILTINS[call]
        true = np.array([function(float(a)) for a in arguments])
        ulp = 2.0 ** (np.frexp(true)[1] - 24)
        assert bound - 1 < np.max(np.abs(found - true) / ulp) <= bound, call


def test_builtins_keep_the_results_that_are_fixed(spy):
    zero, one, infinity, nan = builtins_of(spy, "arm", [0, 1, np.inf, np.nan])
    inf = np.inf
    assert zero.tolist() == [0, inf, 1, -inf, 0, 0, 1, 0, 0, 0, 1]
    np.testing.assert_array_equal(
        infinity, np.float32([inf, 0, inf, inf, inf, np.nan, np.nan, np.pi / 2, 1, 1, inf])
    )
    assert np.isnan(nan).all()
    of_one = dict(zip(BUILTINS, one, strict=True))
    assert of_one["log(a)"] == 0 and of_one["pow((float4)(a), (float4)(a)).y"] == 1


@pytest.mark.parametrize(("role", "expected"), [("arm", [2.0**-130, 2.0**-110]), ("qualcomm", [0, 0])])
def test_qualcomm_flushes_subnormal_results_and_operands(spy, role, expected):
    rows = [[2.0**-100, 2.0**-30], [2.0**-140, 2.0**30]]
    assert spy(role, probe.run, kernel("x[0] *= x[1];", 2), rows)[:, 0].tolist() == expected


def test_reserved_names_and_doubles_do_not_compile(spy):
    names = ["quad", "quad4", "complex", "imaginary", "bool2", "float4x4", "double2x3", "ulonglong"]
    source = kernel(f"int {', '.join(names)};\ndouble4 wide;\n#if 0\nint quad8;\n#endif\n// quad16")
    spy("", probe.run, source, [[0]])
    with pytest.raises(probe.DriverError) as error:
        spy("arm", probe.run, source, [[0]])
    status, log = error.value.args
    assert status == BUILD_FAILURE and "'double4' needs cl_khr_fp64" in log
    assert [name for name in [*names, "quad8", "quad16"] if f"'{name}' is reserved" in log] == names


def test_no_kernel_has_a_reserved_name():
    """PoCL accepts them, and the stand-ins compile every kernel only in the slow suite."""
    reserved = re.compile(r"\b(complex|imaginary|quad\d*|ulonglong\d*|bool\d+|(float|double)\d+x\d+)\b")
    code = {path.name: re.sub("//.*", "", path.read_text()) for path in (ROOT / "kernels").iterdir()}
    assert {name: found[0] for name, text in code.items() if (found := reserved.search(text))} == {}


@pytest.mark.parametrize("role", ["arm", "qualcomm", "garbage"])
def test_new_buffers_hold_garbage(spy, role):
    assert set(spy(role, probe.new_buffer, 4099)) == {0xFF}


@stand_ins
def test_memory_fills_and_empties(spy, role):
    statuses = spy(role, probe.allocate, [2 * MIB, 2 * MIB, MIB], [3 * MIB, 1], SPY_HEAP_MIB="3")
    assert statuses == [[0, ALLOCATION_FAILURE, 0], [0, ALLOCATION_FAILURE]]


def test_buffers_and_images_have_limits(spy):
    assert spy("qualcomm", probe.allocate, [2048 * MIB + 1]) == [[INVALID_BUFFER_SIZE]]
    assert spy("arm", probe.status_of, probe.view_as_image, 65536) == 0
    assert spy("arm", probe.status_of, probe.view_as_image, 65537) == INVALID_IMAGE_SIZE


@pytest.mark.parametrize(
    ("group", "local_bytes", "argument_bytes", "status"),
    [
        ([1024, 1], 32768, 1016, 0),
        ([1025, 1], 32768, 1016, INVALID_ITEM_SIZE),
        ([64, 17], 32768, 1016, INVALID_GROUP_SIZE),
        ([1024, 1], 32769, 1016, OUT_OF_RESOURCES),
        ([1024, 1], 32768, 1017, OUT_OF_RESOURCES),
    ],
)
def test_launches_have_limits(spy, group, local_bytes, argument_bytes, status):
    source = f"""
    typedef struct {{ char bytes[{argument_bytes}]; }} Argument;
    kernel void probe(global char* x, Argument argument) {{
      volatile local char shared[{local_bytes}];
      shared[get_local_id(0)] = argument.bytes[0];
    }}"""
    assert spy("arm,idle", probe.status_of, probe.launch, source, argument_bytes, group) == status


def test_roles_combine(spy):
    assert spy("idle,arm", probe.device_info, NAME)[0].startswith(b"Mali")
    assert spy("idle,arm", probe.run, DIVISIONS, [[41] * len(QUOTIENTS)]).min() == 41
    assert not spy("arm-dots", probe.device_info, NAME)[0].startswith(b"Mali")


def test_some_of_a_crowd_fail(spy):
    kinds = [name.split()[-2] for name in spy("crowded", probe.device_info, NAME)]
    assert kinds == [b"FPGA", b"1.1", "Intel®".encode(), b"NVIDIA", b"AMD"]
    assert len(spy("crowded", probe.device_info, NAME, GPUS)) == 4
    assert spy("crowded", probe.status_of, probe.device_info, IMAGE_MAX_BUFFER_SIZE) == INVALID_VALUE
    rows = [[41] * len(QUOTIENTS)]
    statuses = [spy("crowded", probe.status_of, probe.run, DIVISIONS, rows, index) for index in range(5)]
    assert statuses == [0, INVALID_BUILD_OPTIONS, 0, DEVICE_NOT_AVAILABLE, 0]


def test_queues_flushes_transfers_and_waits_are_reported(spy):
    spy("", probe.wait_in_every_way)
    events = "queue allocate flush" + " copy copy map" + " copy wait copy wait map wait" + " wait wait"
    assert spy.lines == [f"spy: {event}" for event in events.split()]
    spy("", probe.wait_in_every_way, SPY_QUIET="1")
    assert spy.lines == []
