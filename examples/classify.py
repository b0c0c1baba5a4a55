"""Names what a photo shows, with an ImageNet classifier that takes [1, 3, 224, 224]. It needs Pillow."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import anygpu

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("photo")
    parser.add_argument("labels", type=Path, help="one name to a line")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    pixels = np.asarray(Image.open(arguments.photo).convert("RGB").resize((224, 224)))
    batch = ((pixels / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None].astype(np.float32)
    session = anygpu.Session(arguments.model, arguments.device)
    scores = session.run(None, {session.get_inputs()[0].name: batch})[0][0]

    # Some lists start with a class for the background.
    labels = arguments.labels.read_text(encoding="utf-8-sig").splitlines()[-len(scores) :]
    for index in np.argsort(-scores)[:5]:
        print(f"{scores[index]:7.2f}  {labels[index]}")


if __name__ == "__main__":
    main()
