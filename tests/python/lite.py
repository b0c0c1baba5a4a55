"""Builds small TFLite models, and compares anygpu with LiteRT's reference kernels on them."""

import zlib
from dataclasses import dataclass, replace

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import anygpu
from support import assert_same

BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


@dataclass(frozen=True)
class T:
    """A tensor. It is an input unless it is `constant`, a `variable` or a result."""

    array: np.ndarray
    scale: object = None
    zero: object = 0
    axis: int = 0
    constant: bool = False
    variable: bool = False
    sparsity: object = None


def values(shape, dtype=np.float32, low=None, high=None, seed=0):
    random = np.random.default_rng([zlib.crc32(repr((shape, np.dtype(dtype).name)).encode()), seed])
    if np.dtype(dtype).kind == "f":
        return random.uniform(-2 if low is None else low, high or 2, shape).astype(dtype)
    if np.dtype(dtype).kind == "b":
        return random.random(shape) < 0.5
    limits = np.iinfo(dtype if np.dtype(dtype).itemsize <= 2 else np.int8)
    return random.integers(
        limits.min if low is None else low, limits.max if high is None else high, shape, dtype, endpoint=True
    )


def coded(array, dtype, reach=2.0, offset=0):
    """With a scale at which the type spans about -reach to reach. A float32 stays plain."""
    array = values(array, dtype, seed=abs(offset)) if isinstance(array, tuple) else array
    if np.dtype(dtype).kind == "f" or np.dtype(dtype).itemsize > 2:
        return T(array)
    if dtype == np.int16:
        return T(array, reach / 32767)
    return T(array, reach / 127, offset + (128 if dtype == np.uint8 else 0))


def result(dtype, reach=2.0, offset=0):
    return coded(np.empty(0, dtype), dtype, reach, offset)


def plain(dtype):
    return T(np.empty(0, dtype))


def const(value, dtype=np.int32):
    return (
        replace(value, constant=True) if isinstance(value, T) else T(np.asarray(value, dtype), constant=True)
    )


class Graph:
    def __init__(self, model):
        self.model, self.table, self.feed = model, schema.SubGraphT(), {}
        self.table.tensors, self.table.operators, self.table.inputs = [], [], []
        model.subgraphs.append(self.table)

    def tensor(self, value, is_result=False):
        if not isinstance(value, T):
            return -1 if value is None else value
        index, table = len(self.table.tensors), schema.TensorT()
        table.name, table.shape, table.isVariable, table.sparsity = (
            f"t{index}",
            list(value.array.shape),
            value.variable,
            value.sparsity,
        )
        table.type = getattr(schema.TensorType, value.array.dtype.name.upper())
        if value.scale is not None:
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale = np.atleast_1d(value.scale).tolist()
            table.quantization.zeroPoint = np.broadcast_to(value.zero, np.size(value.scale)).tolist()
            table.quantization.quantizedDimension = value.axis
        if value.constant:
            table.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(value.array.tobytes(), np.uint8)
        elif is_result and np.size(value.scale) == 1:
            table.shape = []
        elif not value.variable and not is_result:
            self.table.inputs.append(index)
            self.feed[table.name] = value.array
        self.table.tensors.append(table)
        return index

    def op(self, name, /, inputs, outputs, options=None, intermediates=(), **fields):
        """Returns the indices of its results, which become the graph's outputs."""
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if name == "BROADCAST_TO" else 1
        op.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(code)
        op.inputs = [self.tensor(value) for value in inputs]
        op.outputs = [
            self.tensor(value, True) for value in (outputs if isinstance(outputs, list) else [outputs])
        ]
        op.intermediates = [self.tensor(value, True) for value in intermediates]
        if options:
            table = getattr(schema, f"{options}OptionsT")()
            assert set(fields) <= set(vars(table))
            vars(table).update(fields)
            union = "Options" if hasattr(schema.BuiltinOptions, f"{options}Options") else "Options2"
            setattr(
                op, f"builtin{union}Type", getattr(getattr(schema, f"Builtin{union}"), f"{options}Options")
            )
            setattr(op, f"builtin{union}", table)
        self.table.operators.append(op)
        self.table.outputs = op.outputs
        return op.outputs

    def custom(self, name, inputs, outputs, options=b"", version=1):
        results = self.op("CUSTOM", inputs, outputs)
        vars(self.model.operatorCodes[-1]).update(customCode=name, version=version)
        self.table.operators[-1].customOptions = list(options)
        return results


def new_graph():
    model = schema.ModelT()
    model.version, model.subgraphs, model.operatorCodes, model.buffers = 3, [], [], [schema.BufferT()]
    return Graph(model)


def one_builtin(*arguments, **fields):
    graph = new_graph()
    graph.op(*arguments, **fields)
    return graph


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpacked(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def litert_interpreter(data, reference=True):
    kernels = OpResolverType.BUILTIN_REF if reference else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=data, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    return interpreter


def litert(data, arrays, reference=True):
    return invoked(litert_interpreter(data, reference), arrays)


def invoked(interpreter, arrays):
    for port, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(port["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def assert_streams_like_litert(data, device, steps):
    """Both runtimes keep the model's variables from one step to the next."""
    session, interpreter = anygpu.Session(data, device, fallback=False), litert_interpreter(data)
    state = session.new_state()
    for step in range(steps):
        feed = {
            port["name"]: values(tuple(port["shape"].tolist()), port["dtype"], seed=step)
            for port in interpreter.get_input_details()
        }
        assert_same(session.run(None, feed, state=state), invoked(interpreter, feed.values()))


def assert_matches_litert(graph, device, reference=True):
    data = packed(graph.model)
    expected = litert(data, graph.feed.values(), reference)
    assert_same(
        anygpu.Session(data, device, fallback=False).run(None, graph.feed), expected, rtol=1e-4, atol=1e-5
    )
