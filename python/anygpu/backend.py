"""The onnx.backend interface. Needs the onnx package.

A device is one of anygpu's ids, or ONNX's "CPU" for the host. Other options go to `Session`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, defs, helper
from onnx.backend import base

from ._session import Session, devices


def _named(names: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    if len(values) != len(names):
        raise ValueError(f"expected {len(names)} inputs ({', '.join(map(repr, names))}), found {len(values)}")
    return dict(zip(names, values, strict=True))


class BackendRep(base.BackendRep):
    def __init__(self, session: Session) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs by name, as a list in the model's order, or alone."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            inputs = _named([port.name for port in self.session.get_inputs()], values)
        outputs = base.namedtupledict("Outputs", [port.name for port in self.session.get_outputs()])
        return outputs(*self.session.run(None, inputs))


class Backend(base.Backend):
    @classmethod
    def prepare(cls, model: ModelProto, device: str = "auto", **kwargs: Any) -> BackendRep:
        return BackendRep(Session(model.SerializeToString(), "host" if device == "CPU" else device, **kwargs))

    @classmethod
    def run_model(
        cls, model: ModelProto, inputs: Any, device: str = "auto", **kwargs: Any
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Any,
        device: str = "auto",
        outputs_info: object = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        feed = _named([name for name in node.input if name], [np.asarray(value) for value in inputs])
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in feed.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.pop("opset_version", defs.onnx_opset_version()))
        model = helper.make_model(helper.make_graph([node], "node", ports, results), opset_imports=[opset])
        return cls.run_model(model, feed, device, **kwargs)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device in ("CPU", "auto") or any(found.id in (device, f"{device}:0") for found in devices())


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
