"""Fetches pretrained networks from the model hub, and writes them as ONNX files with dynamic sizes.

    python examples/export_models.py FOLDER [NAME ...]

It needs huggingface_hub. Those that the hub does not have as ONNX also need torch, onnxscript, timm and transformers.
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download


def download(repository: str, file: str, path: Path) -> None:
    shutil.copyfile(hf_hub_download(repository, file), path)


def export(network: Any, call: Callable[..., Any], inputs: dict[str, Any], outputs: list[str], path: Path) -> None:
    """Exports `call(*tensors)`, which uses `network`. Each input is an example and the names of its dynamic axes."""
    import torch

    class Wrapper(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *tensors: Any) -> Any:
            return call(*tensors)

    examples, axes = zip(*inputs.values(), strict=True)
    torch.onnx.export(
        Wrapper().eval(),
        examples,
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=(axes,),
        external_data=False,
        verbose=False,
    )


def resnet(repository: str, path: Path) -> None:
    import timm
    import torch

    network = timm.create_model(f"hf-hub:{repository}", pretrained=True)
    images = torch.zeros(2, 3, 224, 224), {0: "batch", 2: "height", 3: "width"}
    export(network, network, {"images": images}, ["logits"], path)


def vit(repository: str, path: Path) -> None:
    import torch
    from transformers import AutoModelForImageClassification

    network = AutoModelForImageClassification.from_pretrained(repository)
    images = torch.zeros(2, 3, 224, 224), {0: "batch"}
    export(network, lambda x: network(x).logits, {"images": images}, ["logits"], path)


def decoder(repository: str, path: Path) -> None:
    """The keys and values of earlier tokens are inputs, and those of all tokens are outputs."""
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    network = AutoModelForCausalLM.from_pretrained(repository)
    layers, heads = network.config.num_hidden_layers, network.config.num_attention_heads
    cached = [f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")]

    def step(tokens: Any, mask: Any, *past: Any) -> Any:
        cache = DynamicCache()
        for layer in range(layers):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = network(tokens, attention_mask=mask, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    inputs = {
        "input_ids": (torch.ones(2, 3, dtype=torch.int64), {0: "batch", 1: "length"}),
        "attention_mask": (torch.ones(2, 8, dtype=torch.int64), {0: "batch", 1: "total"}),
    }
    for name in cached:
        past = torch.zeros(2, heads, 5, network.config.hidden_size // heads)
        inputs[f"past_key_values.{name}"] = past, {0: "batch", 2: "past"}
    export(network, step, inputs, ["logits", *(f"present.{name}" for name in cached)], path)


MODELS: dict[str, Callable[[Path], None]] = {
    "minilm": partial(download, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "piper": partial(download, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "resnet18": partial(resnet, "timm/resnet18.a1_in1k"),
    "resnet50": partial(resnet, "timm/resnet50.a1_in1k"),
    "mobilenetv2": partial(resnet, "timm/mobilenetv2_100.ra_in1k"),
    "vit": partial(vit, "google/vit-base-patch16-224"),
    "gpt2": partial(decoder, "openai-community/gpt2"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=f"of {', '.join(MODELS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MODELS):
        parser.error(f"there is no model named {', '.join(sorted(unknown))}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or MODELS:
        MODELS[name](arguments.folder / f"{name}.onnx")
        print(arguments.folder / f"{name}.onnx")
