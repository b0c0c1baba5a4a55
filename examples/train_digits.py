"""Trains a small convolutional network on scikit-learn's digits, wholly on the device.

One oneDNN graph holds the forward pass, the gradients and the update.
Its new weights are the next step's inputs.
"""

import argparse
import json
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

import anygpu

BATCH, CHANNELS, RATE, MOMENTUM = 50, 16, 0.05, 0.9
WEIGHTS = {
    "filters": (3, 3, 1, CHANNELS),
    "shifts": (CHANNELS,),
    "matrix": (16 * CHANNELS, 10),
    "biases": (10,),
}
CONV = {"strides": [1, 1], "dilations": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1]}
POOL = {"kernel": [2, 2], "strides": [2, 2], "pads_begin": [0, 0], "pads_end": [0, 0]}
ATTRIBUTE_TYPES = {bool: "bool", int: "s64", list: "s64[]"}


class Graph:
    """Writes oneDNN's JSON. A tensor is its id as text, and shapes are left to be inferred."""

    def __init__(self) -> None:
        self.ops: list[dict[str, Any]] = []
        self.count = 0

    def tensor(self) -> str:
        self.count += 1
        return str(self.count)

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        result = self.tensor()
        self.ops.append(
            {
                "id": len(self.ops),
                "kind": kind,
                "inputs": [{"id": int(name), "dtype": "f32"} for name in inputs],
                "outputs": [] if kind == "End" else [{"id": int(result), "dtype": "f32"}],
                "attrs": {
                    name: {"type": ATTRIBUTE_TYPES[type(value)], "value": value}
                    for name, value in attributes.items()
                },
            }
        )
        return result

    def session(self, device: str) -> anygpu.Session:
        return anygpu.Session(json.dumps({"graph": self.ops}).encode(), device, fallback=False)


class Network(Graph):
    """Convolution, ReLU, max pool and a linear layer, on channels-last images."""

    def __init__(self) -> None:
        super().__init__()
        self.images = self.tensor()
        self.weights = {name: self.tensor() for name in WEIGHTS}
        convolved = self.op(
            "Convolution", self.images, self.weights["filters"], self.weights["shifts"], **CONV
        )
        self.active = self.op("ReLU", convolved)
        pooled = self.op("MaxPool", self.active, **POOL)
        self.features = self.op("StaticReshape", pooled, shape=[0, -1], special_zero=True)
        self.scores = self.op(
            "LogSoftmax", self.op("MatMul", self.features, self.weights["matrix"], self.weights["biases"])
        )

    def gradients(self, d_scores: str) -> dict[str, str]:
        d_logits = self.op("LogSoftmaxBackward", d_scores, self.scores)
        d_features = self.op("MatMul", d_logits, self.weights["matrix"], transpose_b=True)
        d_pooled = self.op("StaticReshape", d_features, shape=[0, 4, 4, CHANNELS], special_zero=True)
        d_convolved = self.op(
            "ReLUBackward", self.active, self.op("MaxPoolBackward", self.active, d_pooled, **POOL)
        )
        return {
            "filters": self.op(
                "ConvolutionBackwardWeights",
                self.images,
                d_convolved,
                weights_shape=list(WEIGHTS["filters"]),
                **CONV,
            ),
            "shifts": self.op("BiasAddBackward", d_convolved),
            "matrix": self.op("MatMul", self.features, d_logits, transpose_a=True),
            "biases": self.op("BiasAddBackward", d_logits),
        }


class TrainingStep(Network):
    """`successors` names the output that replaces each weight and each velocity."""

    def __init__(self) -> None:
        super().__init__()
        self.targets, self.rate, self.momentum = self.tensor(), self.tensor(), self.tensor()
        self.velocities = {name: self.tensor() for name in WEIGHTS}
        # With targets of -1 / BATCH at each label, this is the cross-entropy, and they are its gradient.
        self.loss = self.op("ReduceSum", self.op("Multiply", self.scores, self.targets), axes=[0, 1])
        self.successors = {}
        for name, gradient in self.gradients(self.targets).items():
            velocity = self.op("Add", self.op("Multiply", self.velocities[name], self.momentum), gradient)
            self.op("End", velocity)
            self.successors[self.velocities[name]] = velocity
            self.successors[self.weights[name]] = self.op(
                "Subtract", self.weights[name], self.op("Multiply", velocity, self.rate)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()

    random = np.random.default_rng(0)
    digits = load_digits()
    order = random.permutation(len(digits.target))
    images, labels = (digits.images[order, :, :, None] / 16).astype(np.float32), digits.target[order]
    held_out = slice(1400, None)

    step, network = TrainingStep(), Network()
    trainer, classifier = step.session(arguments.device), network.session(arguments.device)
    print(f"Training on {trainer.device.name}")
    targets = -np.eye(10, dtype=np.float32)[labels] / BATCH
    batches = [
        {
            step.images: trainer.upload(images[at : at + BATCH]),
            step.targets: trainer.upload(targets[at : at + BATCH]),
        }
        for at in range(0, held_out.start, BATCH)
    ]
    state = {step.rate: trainer.upload(np.float32(RATE)), step.momentum: trainer.upload(np.float32(MOMENTUM))}
    for name, shape in WEIGHTS.items():
        spread = np.sqrt(2 / np.prod(shape[:-1])) if len(shape) > 1 else 0
        state[step.weights[name]] = trainer.upload(random.normal(0, spread, shape).astype(np.float32))
        state[step.velocities[name]] = trainer.upload(np.zeros(shape, np.float32))

    for epoch in range(1, arguments.epochs + 1):
        losses = []
        for batch in batches:
            loss, *updated = trainer.run_on_device([step.loss, *step.successors.values()], state | batch)
            state.update(zip(step.successors, updated, strict=True))
            losses.append(loss.numpy())
        weights = {network.weights[name]: state[step.weights[name]] for name in WEIGHTS}
        (scores,) = classifier.run(None, {network.images: images[held_out], **weights})
        accuracy = np.mean(scores.argmax(1) == labels[held_out])
        print(f"epoch {epoch:2}  loss {np.mean(losses):.4f}  held-out accuracy {accuracy:.1%}")


if __name__ == "__main__":
    main()
