"""Exports the real models that test_real_models.py runs, into build/models. Needs torch and transformers."""

import sys
from pathlib import Path

import torch
import transformers
from torch.export import Dim

FOLDER = Path(__file__).parents[2] / "build" / "models"


class Cached(torch.nn.Module):
    """Takes and returns the keys and values of each layer as plain tensors."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, past, **options):
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(input_ids, past_key_values=cache, use_cache=True, **options).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))


class Logits(torch.nn.Module):
    def __init__(self, model, names, **options):
        super().__init__()
        self.model, self.names, self.options = model, names, options

    def forward(self, *tensors):
        return self.model(**dict(zip(self.names, tensors, strict=True)), **self.options).logits


def export(name, module, inputs, input_names, **options):
    with torch.no_grad():
        torch.onnx.export(
            module.eval(), inputs, FOLDER / f"{name}.onnx", input_names=input_names, verbose=False, **options
        )


def export_decoder(name, repository, layers, heads):
    past = [torch.zeros(1, heads, 5, 64) for _ in range(2 * layers)]
    names = ["input_ids", *(f"past_{i}" for i in range(len(past)))]
    shapes = ({1: Dim.DYNAMIC}, [{2: Dim.DYNAMIC}] * len(past))
    model = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    export(name, Cached(model), (torch.ones(1, 3, dtype=torch.long), past), names, dynamic_shapes=shapes)


def distilgpt2():
    export_decoder("distilgpt2", "distilbert/distilgpt2", layers=6, heads=12)


def smollm2():
    export_decoder("smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", layers=30, heads=3)


def whisper():
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    names = ["input_features", "decoder_input_ids"]
    inputs = (torch.zeros(1, 80, 3000), torch.ones(1, 4, dtype=torch.long))
    export("whisper", Logits(model, names, use_cache=False), inputs, names)


def vit():
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export("vit", Logits(model, ["pixel_values"]), (torch.zeros(1, 3, 224, 224),), ["pixel_values"])


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for exporter in (distilgpt2, smollm2, whisper, vit):
        if not (FOLDER / f"{exporter.__name__}.onnx").exists():
            print(f"Exporting {exporter.__name__}", file=sys.stderr)
            exporter()
