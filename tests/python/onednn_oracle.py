"""Runs graphs on oneDNN through its C API. It needs a process of its own, with its own C++ library.

As a program, it answers each pickled (ops, feed, wanted) with those tensors, or with why oneDNN refused.
"""

import ctypes
import os
import pickle
import re
import sys
import time
from ctypes import byref, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import ml_dtypes
import numpy as np

PREFIX = Path(__file__).parents[2] / "build/onednn"
TYPES = {
    "f16": (np.float16, 1),
    "bf16": (ml_dtypes.bfloat16, 2),
    "f32": (np.float32, 3),
    "s32": (np.int32, 4),
    "s8": (np.int8, 5),
    "u8": (np.uint8, 6),
    "boolean": (np.bool, 8),
    "f8_e5m2": (ml_dtypes.float8_e5m2, 9),
    "f8_e4m3": (ml_dtypes.float8_e4m3fn, 10),
    "s4": (ml_dtypes.int4, 11),
    "u4": (ml_dtypes.uint4, 12),
    "s64": (np.int64, 16),
}
NAMES = {np.dtype(dtype): name for name, (dtype, _) in TYPES.items()}


class NotRunByOneDnn(Exception):
    pass


class LogicalTensor(ctypes.Structure):
    _fields_ = (
        ("id", c_size_t),
        ("rank", c_int),
        ("shape", c_int64 * 12),
        ("type", c_int),
        ("property", c_int),
        ("layout", c_int),
        ("strides", c_int64 * 12),
    )

    @classmethod
    def of(cls, number, name, shape):
        """Row-major, or open for None."""
        tensor = cls(id=number, rank=-1, type=TYPES[name][1], property=1, layout=2)
        tensor.shape[:] = tensor.strides[:] = [-(2**63)] * 12
        if shape is not None:
            tensor.rank = len(shape)
            tensor.shape[: len(shape)] = shape
            tensor.strides[: len(shape)] = [int(np.prod(shape[i + 1 :])) for i in range(len(shape))]
        return tensor


class OneDnn:
    def __init__(self):
        self.library = ctypes.CDLL(str(PREFIX / "lib/libdnnl.so"))
        header = (PREFIX / "include/oneapi/dnnl/dnnl_graph_types.h").read_text()
        kinds = re.findall(r"^ +dnnl_graph_op_(?!attr_)(\w+),", header, re.M)
        self.kinds = {name.replace("_", ""): code for code, name in enumerate(kinds)}
        self.kinds["batchnormtrainingbackward"] = self.kinds["batchnormbackward"]
        self.kinds["biasaddbackprop"] = self.kinds["biasaddbackward"]
        self.attributes, code = {}, 0
        for name, stated in re.findall(r"^ +dnnl_graph_op_attr_(\w+)(?: = (\w+))?,", header, re.M):
            code = self.attributes[name] = int(stated, 0) if stated else code + 1
        self.engine = self.create("engine_create", 1, c_size_t(0))
        self.stream = self.create("stream_create", self.engine, 1)

    def call(self, name, *arguments):
        if status := getattr(self.library, f"dnnl_{name}")(*arguments):
            raise NotRunByOneDnn(f"{name} gave status {status}")

    def create(self, name, *arguments):
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def listed(self, count_name, name, owner, item_type):
        count = c_size_t()
        self.call(count_name, owner, byref(count))
        items = (item_type * count.value)()
        self.call(name, owner, count, items)
        return list(items)

    def set_attribute(self, op, name, entry):
        kind, value = entry["type"].removesuffix("[]"), entry["value"]
        if kind == "string":
            self.call(
                "graph_op_set_attr_str", op, self.attributes[name], value.encode(), c_size_t(len(value))
            )
        elif np.size(value):
            array = np.atleast_1d(
                np.array(value, {"s64": np.int64, "f32": np.float32, "bool": np.uint8}[kind])
            )
            self.call(
                f"graph_op_set_attr_{kind}",
                op,
                self.attributes[name],
                c_void_p(array.ctypes.data),
                c_size_t(array.size),
            )

    def partitions(self, ops, described, policy):
        graph = self.create("graph_graph_create", 1)
        for number, entry in enumerate(ops):
            op = self.create("graph_op_create", c_size_t(number), self.kinds[entry["kind"].lower()], b"op")
            for side in ("input", "output"):
                for tensor in entry[f"{side}s"]:
                    self.call(f"graph_op_add_{side}", op, byref(described[tensor["id"]]))
            for name, value in entry.get("attrs", {}).items():
                self.set_attribute(op, name, value)
            self.call("graph_add_op", graph, op)
        self.call("graph_graph_finalize", graph)
        self.call("graph_graph_filter", graph, policy)
        return map(
            c_void_p,
            self.listed("graph_graph_get_partition_num", "graph_graph_get_partitions", graph, c_void_p),
        )

    def execute(self, partition, described, memory):
        def ports(side):
            found = self.listed(
                f"graph_partition_get_{side}_ports_num",
                f"graph_partition_get_{side}_ports",
                partition,
                LogicalTensor,
            )
            return [described[port.id] for port in found]

        def counted(pointers):
            return c_size_t(len(pointers)), (c_void_p * len(pointers))(*pointers)

        inputs, outputs = ports("input"), ports("output")
        compiled = self.create("graph_compiled_partition_create", partition)
        addresses = [counted([ctypes.addressof(port) for port in side]) for side in (inputs, outputs)]
        self.call("graph_partition_compile", partition, compiled, *addresses[0], *addresses[1], self.engine)
        for port in outputs:
            self.call(
                "graph_compiled_partition_query_logical_tensor", compiled, c_size_t(port.id), byref(port)
            )
            dtype = next(dtype for dtype, code in TYPES.values() if code == port.type)
            shape, strides = (
                port.shape[: port.rank],
                np.multiply(port.strides[: port.rank], np.dtype(dtype).itemsize),
            )
            memory[port.id] = np.ndarray(
                shape, dtype, np.zeros(int(np.prod(shape)), dtype), 0, strides.astype(int).tolist()
            )
        tensors = [
            counted(
                [
                    self.create(
                        "graph_tensor_create", byref(port), self.engine, c_void_p(memory[port.id].ctypes.data)
                    )
                    for port in side
                ]
            )
            for side in (inputs, outputs)
        ]
        for _ in range(len(self.seconds)):
            start = time.perf_counter()
            self.call("graph_compiled_partition_execute", compiled, self.stream, *tensors[0], *tensors[1])
            self.call("stream_wait", self.stream)
            self.seconds = [*self.seconds[1:], self.seconds[0] + time.perf_counter() - start]
        self.call("graph_compiled_partition_destroy", compiled)

    def run(self, ops, feed, wanted, policy):
        """With nothing `wanted`, returns the least time of several runs."""
        described, memory, self.seconds = {}, {}, [0] * (1 if wanted else 9)
        for name, array in feed.items():
            described[int(name)] = LogicalTensor.of(int(name), NAMES[array.dtype], array.shape)
            memory[int(name)] = np.array(array, order="C")
            if NAMES[array.dtype] in ("s4", "u4"):
                nibbles = np.append(array.astype(np.int8).ravel() & 15, 0).astype(np.uint8)
                memory[int(name)] = nibbles[:-1:2] | nibbles[1::2] << 4
        for tensor in (tensor for op in ops for tensor in op["outputs"]):
            shape = tensor.get("shape")
            described[tensor["id"]] = LogicalTensor.of(
                tensor["id"], tensor["dtype"], None if shape is None or min(shape, default=0) < 0 else shape
            )
        for partition in self.partitions(ops, described, policy):
            self.execute(partition, described, memory)
        return {name: memory[int(name)] for name in wanted} if wanted else min(self.seconds)


def answer(library, ops, feed, wanted):
    """Op by op where oneDNN can, since a fused partition rounds less often."""
    one_by_one, fused = 2, 1
    for policy in (one_by_one, fused):
        try:
            return library.run(ops, feed, wanted, policy)
        except NotRunByOneDnn as error:
            reason = str(error)
    return reason


def answer_in_a_child(library, request):
    """oneDNN aborts on a type for which this CPU has no kernels, and a fork is far quicker than a restart."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        with open(writing, "wb") as pipe:
            pickle.dump(answer(library, *request), pipe)
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        pickled = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return pickled if status == 0 else pickle.dumps(f"its process ended with {status}")


if __name__ == "__main__":
    library = OneDnn()
    while sys.stdin.buffer.peek(1):
        sys.stdout.buffer.write(answer_in_a_child(library, pickle.load(sys.stdin.buffer)))
        sys.stdout.buffer.flush()
