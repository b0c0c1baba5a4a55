"""The anygpu command."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import ExifTags, Image, ImageOps

from support import Net, assert_same, command, floats

HOST = ("--device", "host")


def output_of(*arguments, **environment):
    result = command(*arguments, "--json", **environment)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


@pytest.fixture
def save_model(tmp_path):
    def save(example, shape=None, op="Identity", outputs=("y",)):
        net = Net()
        x = net.input(example, "x", shape)
        onnx.save(net.model(*(net.op(op, x, name=name) for name in outputs)), tmp_path / "model.onnx")
        np.save(tmp_path / "x.npy", example)
        return tmp_path / "model.onnx"

    return save


def result_of(model, source, *flags):
    report = output_of(
        "run", model, *HOST, "--input", f"x={source}", "--output-dir", model.parent / "new/folder", *flags
    )
    return np.load(report["outputs"][0]["file"])


def test_devices_lists_all_three():
    assert {"opencl:0", "vulkan:0", "host"} <= {device["id"] for device in output_of("devices")}
    assert command("devices").stdout.startswith("id ")


def test_devices_says_whether_the_build_can_use_matrix_cores():
    [vulkan] = [device for device in output_of("devices") if device["id"] == "vulkan:0"]
    version = subprocess.run(
        ["glslangValidator", "--version"], capture_output=True, text=True, check=True
    ).stdout
    is_too_old = int(version.split(":")[2].split(".")[0]) < 13
    assert ("not in this build" in str(vulkan["matrix_cores"])) == is_too_old


@pytest.mark.parametrize(
    "x", [floats(2, 3), floats(), floats(0, 2), floats(5) > 0, np.arange(-3, 3, dtype=np.int16)]
)
def test_run_reads_npy_and_pb_and_writes_npy(x, save_model, tmp_path):
    model = save_model(x)
    onnx.save_tensor(numpy_helper.from_array(x), tmp_path / "x.pb")
    assert_same([result_of(model, tmp_path / name) for name in ("x.npy", "x.pb")], [x, x])


def test_run_reads_npy_however_it_was_saved(save_model, tmp_path):
    x = floats(2, 3, 4)
    model = save_model(x)
    for array, version in [(np.asfortranarray(x), (1, 0)), (x.astype(">f4"), (2, 0)), (x, (3, 0))]:
        with (tmp_path / "é a=b.NPY").open("wb") as file:
            np.lib.format.write_array(file, array, version)
        assert_same([result_of(model, tmp_path / "é a=b.NPY")], [x])


@pytest.mark.parametrize("suffix", ["png", "bmp", "jpg"])
@pytest.mark.parametrize("shape", [(1, 3, 4, 6), (1, 4, 6, 3)])
def test_run_resizes_and_scales_images(suffix, shape, save_model, tmp_path):
    picture = Image.new("RGB", (96, 64), (200, 100, 50))
    picture.paste((0, 40, 240), (48, 0, 96, 64))
    picture.save(tmp_path / f"x.{suffix}", quality=98, subsampling=0)
    found = result_of(
        save_model(floats(*shape)), tmp_path / f"x.{suffix}", "--scale=0.5", "--mean=1,2,3", "--std=2"
    )
    pixels = (found.transpose(0, 2, 3, 1) if shape[1] == 3 else found)[0]
    expected = (np.asarray(picture.resize((6, 4), Image.Resampling.BILINEAR)) * 0.5 - [1, 2, 3]) / 2
    np.testing.assert_allclose(pixels, expected, atol=0.6)


def test_images_however_they_were_saved(save_model, tmp_path):
    grey = np.arange(0, 240, 20, dtype=np.uint8).reshape(3, 4)
    model = save_model(floats(1, 3, 3, 4))
    plain = Image.fromarray(grey)
    for image in [plain.convert(mode) for mode in ("RGB", "L", "LA", "RGBA", "P")] + [
        Image.fromarray(grey * np.uint16(257))
    ]:
        image.save(tmp_path / "a phötö.PNG")
        assert_same(
            [result_of(model, tmp_path / "a phötö.PNG")],
            [np.broadcast_to(grey / np.float32(255), (1, 3, 3, 4))],
        )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_as_its_camera_noted(orientation, save_model, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)).save(
        tmp_path / "x.jpg", quality=100, exif=exif
    )
    shown = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "x.jpg")))
    found = result_of(save_model(np.zeros((1, 1, 1, 1), np.uint8), [1, 1, "h", "w"]), tmp_path / "x.jpg")
    np.testing.assert_allclose(found[0, 0], shown, atol=1, strict=True)


def test_a_16_bit_png_keeps_its_depth(save_model, tmp_path):
    samples = np.uint16([[0, 1, 255, 256], [1000, 1001, 65534, 65535]])
    Image.fromarray(samples).save(tmp_path / "x.png")
    found = result_of(save_model(floats(1, 1, 2, 4)), tmp_path / "x.png")
    np.testing.assert_allclose(found[0, 0], samples / 65535, rtol=1e-6)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_model_is_told_by_its_content_and_labels_may_come_from_any_system(save_model, tmp_path, end):
    model = save_model(np.float32([[1, 3, 2]])).rename(tmp_path / "a mödel.TFLITE")
    (tmp_path / "labels").write_bytes(f"\ufeff{end}two {end}thrée{end}{end}".encode())
    report = output_of("run", model, *HOST, "--input", tmp_path / "x.npy", "--labels", tmp_path / "labels")
    assert [entry["label"] for entry in report["top"]] == ["two", "thrée", ""]


def test_a_grey_uint8_input_of_any_size_gets_the_pixels(save_model, tmp_path):
    pixels = np.arange(35, dtype=np.uint8).reshape(1, 1, 5, 7)
    Image.fromarray(pixels[0, 0]).save(tmp_path / "x.png")
    assert_same([result_of(save_model(pixels, ["n", 1, "h", "w"]), tmp_path / "x.png")], [pixels])


def test_run_prints_a_summary_and_the_top_five(save_model, tmp_path):
    model = save_model(np.array([[3, 9, -2, 5, 4, 5]], np.float32))
    (tmp_path / "labels.txt").write_bytes("\ufeffant\r\nbee\r\ncat\r\ndog\r\neel\r\nfox\r\n".encode())
    arguments = ("run", model, *HOST, "--input", tmp_path / "x.npy", "--labels", tmp_path / "labels.txt")
    report = output_of(*arguments)
    assert [entry["label"] for entry in report["top"]] == ["bee", "dog", "fox", "eel", "ant"]
    assert [report["outputs"][0][key] for key in ("shape", "min", "mean", "max")] == [[1, 6], -2, 4, 9]
    assert command(*arguments).stdout.splitlines()[1].split() == ["1", "bee", "1", "9"]


def test_output_names_stay_inside_the_folder_and_stay_text(save_model, tmp_path):
    model = save_model(floats(2), outputs=("../up", ".._up", "\x1b[2J"))
    result = command("run", model, *HOST, "--input", tmp_path / "x.npy", "--output-dir", tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 3
    assert "\x1b" not in result.stdout


def test_bench_and_inspect(save_model, device):
    model = save_model(floats(1, 1), ["n", "m"], op="Softmax")
    timing = output_of("bench", model, "--device", device, "--runs", 3, "--shape", "x=2x128")
    assert timing["runs"] == 3
    assert 0 < timing["min_ms"] <= timing["median_ms"] <= timing["max_ms"]
    report = output_of("inspect", model, "--device", device)
    assert report["inputs"] == [{"name": "x", "type": "float32", "shape": ["n", "m"], "sequence": False}]
    assert report["nodes"] == [
        {"name": "y", "op": "Softmax", "device": timing["device"], "reason": "supported", "supported": True}
    ]


def test_inspect_shows_a_model_that_cannot_run_and_marks_the_nodes_at_fault(tmp_path):
    net = Net()
    x = net.op("Frob", net.op("Neg", floats(2), name="fine"), name="odd")
    node = helper.make_node("Twiddle", [x], ["inner"], "inner")
    body = helper.make_graph([node], "body", [], [helper.make_empty_tensor_value_info("inner")])
    x = net.op("If", np.array(True), name="choice", then_branch=body)
    x = net.op("Sub", net.op("Relu", x, name="leaky", leak=1.0), name="short")
    path = tmp_path / "model.onnx"
    onnx.save(net.model(x), path)
    expected = [
        ("fine", "Neg", True, "not placed"),
        ("odd", "Frob", False, "unsupported: unknown op"),
        ("choice", "If", True, "not placed"),
        ("inner", "Twiddle", False, "unsupported: unknown op"),
        ("leaky", "Relu", False, "unsupported: the attribute 'leak' is not supported; this op takes none"),
        ("short", "Sub", False, "invalid: expected at least 2 inputs, found 1"),
    ]

    refusal = command("run", path, *HOST).stderr
    assert f"{path}: the model uses 2 unsupported ops: Frob (node 'odd'), Twiddle (node 'inner');" in refusal
    text, data = (command("inspect", path, *HOST, *flags) for flags in ([], ["--json"]))
    assert (text.returncode, text.stderr) == (data.returncode, data.stderr) == (1, refusal)
    report = json.loads(data.stdout)
    assert [port["name"] for port in report["inputs"] + report["outputs"]] == ["x0", "x1", "short"]
    assert [(n["name"], n["op"], n["supported"], n["reason"]) for n in report["nodes"]] == expected
    assert text.stdout.startswith("inputs:\n") and "\noutputs:\n" in text.stdout
    rows = [line.split(maxsplit=3) for line in text.stdout.split("nodes:\n")[1].splitlines()[1:]]
    assert rows == [[name, op, "-", reason] for name, op, _, reason in expected]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run {t}/absent.onnx", 1, "absent.onnx: cannot read the file"),
        ("inspect {t}/notes.txt", 1, "notes.txt: "),
        (
            "run {t}/x.npy",
            1,
            "expected an ONNX, GGUF, TFLite, RTen or oneDNN Graph model, found a NumPy array",
        ),
        ("run {m}", 1, "input 'x' is missing; the model takes 'x'"),
        ("run {m} --input z={t}/x.npy", 1, "the model has no input named 'z'; it takes 'x'"),
        ("run {m} --input x={t}/double.npy", 1, "input 'x': expected the type float32, found float64"),
        ("run {m} --input x={t}/short.npy", 1, "short.npy: expected 8 bytes for float32 [2], found 5"),
        ("run {m} --input x={t}/notes.txt", 1, "expected a .npy array or an ONNX tensor, found text"),
        (
            "run {m} --input x={t}/x.npy --labels {t}/notes.txt",
            1,
            "expected 2 names for the output [2], found 1",
        ),
        ("run {m} --input x={t}/x.npy --labels {t}/absent", 1, "absent: cannot read the file: No such file"),
        ("run {m} --input x={t}/x.npy --labels {t}", 1, "cannot read the file: Is a directory"),
        ("bench {m} --shape x=3", 1, "input 'x': expected the shape [2], found [3]"),
        ("bench {m} --shape x=3y", 2, "expected sizes such as 1x128, found '3y'"),
        ("bench {m} --runs 0", 2, "--runs"),
        ("check {m}", 1, "cannot check the host against itself"),
        ("run", 2, "MODEL is required"),
    ],
)
def test_failures_give_one_message(arguments, status, message, save_model, tmp_path):
    model = save_model(floats(2))
    np.save(tmp_path / "double.npy", np.zeros(2))
    (tmp_path / "short.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-3])
    (tmp_path / "notes.txt").write_text("not a tensor\n")
    result = command(*(word.format(t=tmp_path, m=model) for word in arguments.split()), *HOST)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert status == 2 or len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("missing", ["driver", "loader"])
@pytest.mark.parametrize("choice", ["auto", "opencl,vulkan"])
def test_without_drivers_the_host_runs_it_and_says_why(missing, choice, save_model, tmp_path):
    model = save_model(floats(4), op="Neg")
    empty = tmp_path / "empty"
    empty.mkdir()
    environment = {"OCL_ICD_VENDORS": str(empty), "VK_ICD_FILENAMES": str(empty / "none.json")}
    if missing == "loader":
        # The dynamic linker gives up at a library that it finds but cannot load.
        for name in ("libOpenCL.so", "libOpenCL.so.1", "libvulkan.so", "libvulkan.so.1"):
            (empty / name).touch()
        environment = {"LD_LIBRARY_PATH": str(empty)}
    arguments = ("run", model, "--device", choice, "--input", tmp_path / "x.npy", "--output-dir", tmp_path)

    result = command(*arguments, **environment)
    assert result.returncode == 0
    assert_same([np.load(tmp_path / "y.npy")], [-floats(4)])
    (warning,) = result.stderr.splitlines()
    assert all(part in warning for part in ("warning", "host", f"no OpenCL {missing}", "no Vulkan"))
    assert command(*arguments, "--no-fallback", **environment).returncode == (0 if choice == "auto" else 1)
