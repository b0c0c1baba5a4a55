"""Just enough OpenCL to see how the spy behaves without anygpu.

The loader reads OPENCL_LAYERS only once, so the tests call these functions in a process of their own.
"""

import ctypes
import os
import tempfile
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from unittest.mock import patch

import numpy as np

ALL_DEVICES = 0xFFFFFFFF
BINARY_SIZES, BINARIES, BUILD_LOG = 0x1165, 0x1166, 0x1183


class DriverError(Exception):
    """Its arguments are the status and, for a build, the log."""


def under(environment, function, *arguments):
    """What the function returns, and the lines that the spy prints meanwhile."""
    with patch.dict(os.environ, environment), tempfile.TemporaryFile("w+") as log:
        os.dup2(log.fileno(), 2)
        result = function(*arguments)
        log.seek(0)
        return result, log.read().splitlines()


@cache
def loader():
    return ctypes.CDLL("libOpenCL.so.1")


def widened(arguments):
    return [c_uint64(each) if isinstance(each, int) else each for each in arguments]


def call(name, *arguments):
    if status := loader()[f"cl{name}"](*widened(arguments)):
        raise DriverError(status)


def create(name, *arguments):
    function, status = loader()[f"cl{name}"], c_int()
    function.restype = c_void_p
    handle = function(*widened(arguments), byref(status))
    if status.value:
        raise DriverError(status.value)
    return c_void_p(handle)


def status_of(function, *arguments):
    try:
        function(*arguments)
    except DriverError as error:
        return error.args[0]
    return 0


def info(name, *arguments):
    size = c_size_t()
    call(name, *arguments, 0, None, byref(size))
    value = ctypes.create_string_buffer(size.value)
    call(name, *arguments, size, value, None)
    return value.raw


def devices(types=ALL_DEVICES):
    platform, found, count = c_void_p(), (c_void_p * 8)(), c_int()
    call("GetPlatformIDs", 1, byref(platform), None)
    call("GetDeviceIDs", platform, types, len(found), found, byref(count))
    return [c_void_p(each) for each in found[: count.value]]


def device_info(name, types=ALL_DEVICES):
    return [info("GetDeviceInfo", device, name) for device in devices(types)]


class Device:
    def __init__(self, index=0):
        self.handle, self.memory = devices()[index], []
        self.context = create("CreateContext", None, 1, byref(self.handle), None, None)
        self.queue = create("CreateCommandQueue", self.context, self.handle, 0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        call("ReleaseCommandQueue", self.queue)
        self.free()

    def free(self):
        while self.memory:
            call("ReleaseMemObject", self.memory.pop())

    def buffer(self, size):
        self.memory.append(create("CreateBuffer", self.context, 0, size, None))
        return self.memory[-1]

    def transfer(self, direction, buffer, array, blocks=True):
        call(f"Enqueue{direction}Buffer", self.queue, buffer, blocks, 0, array.nbytes, array.ctypes, 0, 0, 0)
        return array

    def built(self, program):
        if status := status_of(call, "BuildProgram", program, 1, byref(self.handle), b"-cl-std=CL1.2", 0, 0):
            raise DriverError(status, info("GetProgramBuildInfo", program, self.handle, BUILD_LOG).decode())
        return program

    def from_source(self, source):
        text = c_char_p(source.encode())
        return self.built(create("CreateProgramWithSource", self.context, 1, byref(text), None))

    def from_binary(self, binary):
        content = byref(c_size_t(len(binary))), byref(c_char_p(binary))
        return self.built(create("CreateProgramWithBinary", self.context, 1, byref(self.handle), *content, 0))

    def launch(self, program, arguments, items, group):
        kernel = create("CreateKernel", program, b"probe")
        for index, argument in enumerate(arguments):
            call("SetKernelArg", kernel, index, ctypes.sizeof(argument), byref(argument))
        sizes = [(c_size_t * len(items))(*each) for each in (items, group)]
        call("EnqueueNDRangeKernel", self.queue, kernel, len(items), None, *sizes, 0, None, None)


def binary_of(program):
    binary = ctypes.create_string_buffer(
        c_size_t.from_buffer_copy(info("GetProgramInfo", program, BINARY_SIZES)).value
    )
    call("GetProgramInfo", program, BINARIES, ctypes.sizeof(c_void_p), byref(ctypes.pointer(binary)), None)
    return binary.raw


def run(source, rows, index=0, through_binary=False):
    """The float32 rows, after one work-item of the kernel `probe` has changed each."""
    rows = np.array(rows, np.float32)
    with Device(index) as device:
        program, buffer = device.from_source(source), device.buffer(rows.nbytes)
        if through_binary:
            program = device.from_binary(binary_of(program))
        device.transfer("Write", buffer, rows)
        device.launch(program, [buffer], [len(rows)], [1])
        return device.transfer("Read", buffer, rows)


def launch(source, argument_bytes, group):
    with Device() as device:
        arguments = [device.buffer(4), ctypes.create_string_buffer(argument_bytes)]
        device.launch(device.from_source(source), arguments, group, group)
        call("Finish", device.queue)


def new_buffer(size):
    with Device() as device:
        return device.transfer("Read", device.buffer(size), np.zeros(size, np.uint8))


def allocate(*rounds):
    """The status of each allocation. The buffers of one round are freed before the next."""
    statuses = []
    for sizes in rounds:
        with Device() as device:
            statuses.append([status_of(device.buffer, size) for size in sizes])
    return statuses


def view_as_image(texels):
    rgba_floats, image_1d_buffer = (c_int * 2)(0x10B5, 0x10DE), 0x10F6
    with Device() as device:
        shape = (c_uint64 * 9)(image_1d_buffer, texels, *[0] * 6, device.buffer(16 * texels).value)
        device.memory.append(create("CreateImage", device.context, 0, rgba_floats, shape, None))


def wait_in_every_way():
    """Flushes once, and then waits five times among calls that do not wait."""
    with Device() as device:
        buffer, array, marker = device.buffer(4), np.zeros(4, np.uint8), c_void_p()
        call("Flush", device.queue)
        for blocks in (False, True):
            device.transfer("Write", buffer, array, blocks)
            device.transfer("Read", buffer, array, blocks)
            mapped = create("EnqueueMapBuffer", device.queue, buffer, blocks, 1, 0, 4, 0, None, None)
            call("EnqueueUnmapMemObject", device.queue, buffer, mapped, 0, None, None)
        call("EnqueueMarkerWithWaitList", device.queue, 0, None, byref(marker))
        call("WaitForEvents", 1, byref(marker))
        call("Finish", device.queue)
