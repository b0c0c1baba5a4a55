"""The custom ops of TensorFlow's detectors and of MediaPipe."""

import struct
from itertools import product

import numpy as np
import pytest
from flatbuffers import flexbuffers
from numpy import float32, uint8

import anygpu
from lite import T, coded, const, litert, new_graph, packed, plain, values
from mediapipe_oracle import formula
from support import assert_same

Y = plain(float32)
IMAGE = values((1, 6, 8, 5))
MATRIX = np.float32([[[0.8, 0.3, 0, -1.1], [-0.2, 0.9, 0, 1.3], [0, 0, 1, 0], [0, 0, 0, 1]]])
POOL = struct.pack("6i", 1, 2, 3, 2, 3, 0)
CROP = {"output_height": 7, "output_width": 9}
LANDMARKS = {
    "left_rotation_idx": 1,
    "right_rotation_idx": 4,
    "subset_idxs": [1, 2, 4, 7],
    "target_rotation_radians": 0.4,
    "scale_x": 1.5,
    "scale_y": 1.2,
    "multiplier": 0.5,
}
MEDIAPIPE = [
    *(
        (
            "Convolution2DTransposeBias",
            struct.pack("3i", padding, 2, 3),
            [IMAGE, values((4, *size, 5)), values((4,))],
        )
        for padding, size in product((1, 2), [(3, 2), (4, 4)])
    ),
    ("MaxPoolingWithArgmax2D", POOL, [IMAGE]),
    ("MaxUnpooling2D", POOL, [IMAGE, values(IMAGE.shape, low=0, high=6)]),
    ("Resampler", b"", [values((2, 6, 8, 5)), values((2, 4, 9, 2), high=9)]),
    ("TransformTensorBilinear", flexbuffers.Dumps(CROP), [IMAGE, MATRIX]),
    ("TransformLandmarks", b"", [values((1, 9, 2)), MATRIX]),
    ("TransformLandmarks", b"", [values((1, 9, 3)), MATRIX]),
    ("Landmarks2TransformMatrix", flexbuffers.Dumps(CROP | LANDMARKS), [values((1, 9, 3))]),
]


def custom_op(*arguments, **options):
    graph = new_graph()
    graph.custom(*arguments, **options)
    return packed(graph.model), graph.feed


@pytest.mark.sweep(opencl=3, vulkan=2)
@pytest.mark.parametrize(("name", "options", "arrays"), MEDIAPIPE, ids=[case[0] for case in MEDIAPIPE])
def test_mediapipes_ops_match_their_formulas(name, options, arrays, device):
    expected = formula(name, options, arrays)
    data, feed = custom_op(name, list(map(T, arrays)), [Y] * len(expected), options, version=2)
    assert_same(anygpu.Session(data, device, fallback=False).run(None, feed), expected)


def detector(dtype=float32, **changes):
    options = {
        "max_detections": 12,
        "max_classes_per_detection": 1,
        "detections_per_class": 5,
        "num_classes": 3,
    }
    options |= {
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.4,
        "x_scale": 10.0,
        "y_scale": 9.0,
        "w_scale": 5.0,
        "h_scale": 4.0,
    }
    anchors = values((50, 4), low=0.2, high=0.8)
    if dtype == uint8:
        scores = np.random.default_rng(0).permutation(200).astype(uint8).reshape(1, 50, 4)
        operands = [
            coded((1, 50, 4), uint8),
            T(scores, 1 / 255),
            const(T((anchors * 255).astype(uint8), 1 / 255)),
        ]
    else:
        operands = [T(values((1, 50, 4))), T(values((1, 50, 4), low=0, high=1, seed=1)), const(T(anchors))]
    return custom_op("TFLite_Detection_PostProcess", operands, [Y] * 4, flexbuffers.Dumps(options | changes))


@pytest.mark.sweep(opencl=5, vulkan=3)
@pytest.mark.parametrize("dtype", [float32, uint8])
@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    "changes", [{}, {"nms_score_threshold": 0.75, "nms_iou_threshold": 0.1}, {"num_classes": 4}]
)
def test_detections_match_litert(changes, regular, dtype, device):
    data, feed = detector(dtype, use_regular_nms=regular, **changes)
    *found, count = anygpu.Session(data, device, fallback=False).run(None, feed)
    *expected, expected_count = litert(data, feed.values())
    assert count == expected_count > 0
    # LiteRT leaves the places after the last detection unwritten.
    used = int(count[0])
    assert [x.shape for x in found] == [x.shape for x in expected]
    assert_same([x[:, :used] for x in found], [x[:, :used] for x in expected])
    assert not any(x[:, used:].any() for x in found)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("MaxUnpooling2D", b"1234", anygpu.ModelError, "4 bytes, which is too few for 6 numbers"),
        ("TFLite_Detection_PostProcess", b"1234", anygpu.ModelError, "not a FlexBuffers map"),
        ("TransformLandmarks", b"", anygpu.UnsupportedError, "TransformLandmarks version 1"),
    ],
)
def test_options_and_versions_that_cannot_be_read_are_named(name, options, error, message):
    with pytest.raises(error, match=message):
        anygpu.Session(custom_op(name, [T(IMAGE)] * 2, Y, options)[0], "host")
