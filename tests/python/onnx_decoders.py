"""The decoders of language.py as ONNX graphs, in the styles of the tools that write them."""

import numpy as np
from onnx import TensorProto, helper

from gguf_files import head_size
from language import LAYER, frequencies_of
from support import Const, Net, ints

MICROSOFT = {"domain": "com.microsoft"}


class Writer(Net):
    """What the styles share. Each has its own `begin`, `norm` and `attention`."""

    def __init__(self, config, weights, opset=21):
        super().__init__(opset)
        self.config, self.arrays, self.presents = config, weights, []
        self.heads, self.key_heads, self.size = (
            config["num_attention_heads"],
            config["num_key_value_heads"],
            head_size(config),
        )
        angles = np.arange(config["max_position_embeddings"])[:, None] * frequencies_of(config)[0]
        self.cos, self.sin = (self.operand(Const(np.float32(each(angles)))) for each in (np.cos, np.sin))
        self.ids = self.input(ints(), "input_ids", ["batch", "tokens"])
        self.mask = self.input(ints(), "attention_mask", ["batch", "total"])

    def linear(self, name, x):
        return self.op("MatMul", x, Const(self.arrays[f"{name}.weight"].T.copy()))

    def past(self, layer):
        shape = ["batch", self.key_heads, "past", self.size]
        return [
            self.input(np.float32(0), f"past_key_values.{layer}.{part}", shape) for part in ("key", "value")
        ]

    def gain(self, name):
        return Const(self.arrays[f"{name}.weight"])

    def decoder(self):
        self.begin()
        x, added = self.op("Gather", self.gain("model.embed_tokens"), self.ids), None
        for layer in range(self.config["num_hidden_layers"]):
            at = LAYER.format(layer, "")
            y, x = self.norm(at + "input_layernorm", x, added)
            y, *presents = self.attention(
                *(self.linear(f"{at}self_attn.{part}_proj", y) for part in "qkv"), *self.past(layer)
            )
            self.presents += presents
            y, x = self.norm(at + "post_attention_layernorm", x, self.linear(at + "self_attn.o_proj", y))
            gate = self.linear(at + "mlp.gate_proj", y)
            gate = self.op("Mul", gate, self.op("Sigmoid", gate))
            added = self.linear(
                at + "mlp.down_proj", self.op("Mul", gate, self.linear(at + "mlp.up_proj", y))
            )
        logits = self.linear("lm_head", self.norm("model.norm", x, added)[0])
        names = {logits: "logits"} | {
            value: f"present.{i // 2}.{('key', 'value')[i % 2]}" for i, value in enumerate(self.presents)
        }
        for node in self.nodes:
            node.input[:], node.output[:] = (
                [names.get(name, name) for name in side] for side in (node.input, node.output)
            )
        model = self.model(*names.values())
        for port in model.graph.output:
            port.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, None))
        return model


class ModelBuilder(Writer):
    """As onnxruntime-genai writes them."""

    def begin(self):
        counts = self.op("Sub", self.op("ReduceSum", self.mask, Const(ints(1))), Const(ints(1)))
        total = self.op("Gather", self.op("Shape", self.mask), Const(np.int64(1)))
        self.lengths = [self.op("Cast", each, to=TensorProto.INT32) for each in (counts, total)]

    def norm(self, name, x, added):
        epsilon = self.config["rms_norm_eps"]
        if added is None:
            return self.op("SimplifiedLayerNormalization", x, self.gain(name), epsilon=epsilon), x
        results = self.op(
            "SkipSimplifiedLayerNormalization",
            x,
            added,
            self.gain(name),
            outputs=4,
            epsilon=epsilon,
            **MICROSOFT,
        )
        self.nodes[-1].output[1:3] = ["", ""]
        return results[0], results[3]

    def attention(self, *operands):
        heads = {"num_heads": self.heads, "kv_num_heads": self.key_heads}
        return self.op(
            "GroupQueryAttention",
            *operands,
            *self.lengths,
            self.cos,
            self.sin,
            outputs=3,
            do_rotary=1,
            **heads,
            **MICROSOFT,
        )


class Exporter(Writer):
    """Spelled out, as PyTorch's exporters write them."""

    def begin(self):
        positions = self.input(ints(), "position_ids", ["batch", "tokens"])
        halves = (
            self.op("Unsqueeze", self.op("Gather", table, positions), Const(ints(1)))
            for table in (self.cos, self.sin)
        )
        self.turns = [self.op("Concat", half, half, axis=-1) for half in halves]
        total, count = (
            self.op("Gather", self.op("Shape", x), Const(np.int64(1))) for x in (self.mask, self.ids)
        )
        keys, queries = (
            self.op("Range", first, total, Const(np.int64(1)))
            for first in (Const(np.int64(0)), self.op("Sub", total, count))
        )
        is_earlier = self.op("LessOrEqual", keys, self.op("Unsqueeze", queries, Const(ints(1))))
        is_kept = self.op("Unsqueeze", self.op("Cast", self.mask, to=TensorProto.BOOL), Const(ints(1, 2)))
        self.bias = self.op(
            "Where",
            self.op("And", is_earlier, is_kept),
            Const(np.float32(0)),
            Const(np.finfo(np.float32).min),
        )

    def norm(self, name, x, added):
        x = x if added is None else self.op("Add", x, added)
        mean = self.op("ReduceMean", self.op("Pow", x, Const(np.float32(2))), Const(ints(-1)))
        root = self.op("Sqrt", self.op("Add", mean, Const(np.float32(self.config["rms_norm_eps"]))))
        return self.op("Mul", self.gain(name), self.op("Mul", x, self.op("Reciprocal", root))), x

    def split(self, x, heads):
        return self.op(
            "Transpose", self.op("Reshape", x, Const(ints(0, 0, heads, self.size))), perm=[0, 2, 1, 3]
        )

    def turned(self, x):
        half = self.size // 2
        first, second = (
            self.op("Slice", x, Const(ints(at)), Const(ints(at + half)), Const(ints(3))) for at in (0, half)
        )
        swapped = self.op("Concat", self.op("Neg", second), first, axis=-1)
        return self.op("Add", self.op("Mul", x, self.turns[0]), self.op("Mul", swapped, self.turns[1]))

    def repeated(self, x):
        x = self.op(
            "Expand",
            self.op("Unsqueeze", x, Const(ints(2))),
            Const(ints(1, 1, self.heads // self.key_heads, 1, 1)),
        )
        return self.op("Reshape", x, Const(ints(0, self.heads, -1, self.size)))

    def attention(self, q, k, v, past_keys, past_values):
        keys = self.op("Concat", past_keys, self.turned(self.split(k, self.key_heads)), axis=-2)
        values = self.op("Concat", past_values, self.split(v, self.key_heads), axis=-2)
        scores = self.op(
            "MatMul",
            self.turned(self.split(q, self.heads)),
            self.op("Transpose", self.repeated(keys), perm=[0, 1, 3, 2]),
        )
        scores = self.op("Add", self.op("Mul", scores, Const(np.float32(self.size**-0.5))), self.bias)
        y = self.op(
            "Transpose",
            self.op("MatMul", self.op("Softmax", scores), self.repeated(values)),
            perm=[0, 2, 1, 3],
        )
        return self.op("Reshape", y, Const(ints(0, 0, -1))), keys, values
