"""MediaPipe's custom ops as plain loops in float64, from their definitions."""

import struct
from itertools import product

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from lite import invoked, litert_interpreter, packed

SAME = 1


def transposed_convolution(options, x, weights, bias):
    padding, across, down = struct.unpack("3i", options[:12])
    (_, height, width, _), (filters, rows, columns, _) = x.shape, weights.shape
    y = np.zeros((len(x), (height - 1) * down + rows, (width - 1) * across + columns, filters))
    for i, j in product(range(rows), range(columns)):
        y[:, i : i + height * down : down, j : j + width * across : across] += x @ weights[:, i, j].T
    if padding == SAME:
        high, wide = max(0, rows - (height - 1) % down - 1), max(0, columns - (width - 1) % across - 1)
        y = y[:, high // 2 : y.shape[1] - (high - high // 2), wide // 2 : y.shape[2] - (wide - wide // 2)]
    return [y + bias]


def pool_with_argmax(options, x):
    """For windows that tile the image."""
    _, _, _, columns, rows = struct.unpack("5i", options[:20])
    windows = np.stack([x[:, i::rows, j::columns] for i, j in product(range(rows), range(columns))])
    return [windows.max(0), windows.argmax(0) + 0.1]


def unpool(options, x, indices):
    _, _, _, columns, rows = struct.unpack("5i", options[:20])
    y = np.zeros(np.multiply(x.shape, [1, rows, columns, 1]))
    for index, (i, j) in enumerate(product(range(rows), range(columns))):
        y[:, i::rows, j::columns] = np.where(indices.astype(int) == index, x, 0)
    return [y]


def bilinear(image, x, y):
    """What lies outside the image is 0."""
    total = np.zeros(image.shape[2])
    for row, column in product(np.floor(y) + np.arange(2), np.floor(x) + np.arange(2)):
        if 0 <= row < image.shape[0] and 0 <= column < image.shape[1]:
            total += (1 - abs(y - row)) * (1 - abs(x - column)) * image[int(row), int(column)]
    return total


def resample(_, images, points):
    return [
        np.array(
            [
                [[bilinear(image, *point) for point in row] for row in own]
                for image, own in zip(images, points, strict=True)
            ]
        )
    ]


def transform_image(options, images, matrix):
    size, matrix, (_, height, width, channels) = (
        flexbuffers.Loads(options),
        matrix.reshape(4, 4),
        images.shape,
    )
    output = np.zeros((1, size["output_height"], size["output_width"], channels))
    for row, column in np.ndindex(output.shape[1:3]):
        x, y = matrix[:2] @ [column + 0.5, row + 0.5, 0, 1] - 0.5
        if 0 <= x <= width - 1 and 0 <= y <= height - 1:
            output[0, row, column] = bilinear(images[0], x, y)
    return [output]


def transform_landmarks(_, points, matrix):
    matrix, moved = matrix.reshape(4, 4), points.copy()
    moved[..., :2] = points[..., :2] @ matrix[:2, :2].T + matrix[:2, 3]
    return [moved]


def rotation(angle):
    matrix = np.eye(4)
    matrix[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    return matrix


def shift(x, y):
    matrix = np.eye(4)
    matrix[:2, 3] = x, y
    return matrix


def crop_matrix(options, landmarks):
    given = flexbuffers.Loads(options)
    points = landmarks.reshape(-1, 3) * given.get("multiplier", 1)
    across, down, _ = points[given["right_rotation_idx"]] - points[given["left_rotation_idx"]]
    angle = given["target_rotation_radians"] - np.arctan2(down, across)
    upright = points[given["subset_idxs"], :2] @ rotation(angle)[:2, :2].T
    centre = rotation(-angle)[:2, :2] @ (upright.min(0) + upright.max(0)) / 2
    size = np.array([given["output_width"], given["output_height"]])
    scale = np.ptp(upright, axis=0) * [given["scale_x"], given["scale_y"]] / size
    return [(shift(*centre) @ rotation(-angle) @ np.diag([*scale, 1, 1]) @ shift(*-size / 2))[None]]


FORMULAS = {
    "Convolution2DTransposeBias": transposed_convolution,
    "MaxPoolingWithArgmax2D": pool_with_argmax,
    "MaxUnpooling2D": unpool,
    "Resampler": resample,
    "TransformTensorBilinear": transform_image,
    "TransformLandmarks": transform_landmarks,
    "Landmarks2TransformMatrix": crop_matrix,
}


def formula(name, options, arrays):
    return [y.astype(np.float32) for y in FORMULAS[name](bytes(options), *(x.astype(float) for x in arrays))]


def litert_with_formulas(data, arrays):
    """LiteRT runs the builtins. Each custom op is cut out, and its results are fed back in the next pass."""
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = model.subgraphs[0]
    custom = {
        op: code.decode()
        for op in graph.operators
        if (code := model.operatorCodes[op.opcodeIndex].customCode)
    }
    graph.operators, model.signatureDefs = [op for op in graph.operators if op not in custom], []
    outputs, feed = list(graph.outputs), dict(zip(graph.inputs, arrays, strict=True))
    feed |= {index: np.ones(graph.tensors[index].shape, np.float32) for op in custom for index in op.outputs}
    graph.inputs, graph.outputs = (
        list(feed),
        list({*outputs, *(index for op in custom for index in op.inputs)}),
    )
    interpreter = litert_interpreter(packed(model), reference=False)

    def tensors():
        return dict(zip(graph.outputs, invoked(interpreter, feed.values()), strict=True))

    for op, name in custom.items():
        operands = map(tensors().get, op.inputs)
        results = formula(name, b"" if op.customOptions is None else op.customOptions, operands)
        feed |= {index: y.reshape(feed[index].shape) for index, y in zip(op.outputs, results, strict=True)}
    return list(map(tensors().get, outputs))
