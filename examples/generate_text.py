"""Continues a text with GPT-2, whose cache of keys and values stays on the device.

    python examples/export_models.py models gpt2
    python examples/generate_text.py models/gpt2.onnx "Once upon a time"

It needs huggingface_hub and tokenizers.
"""

import argparse
from collections.abc import Iterator
from itertools import islice

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import anywarp as aw


def generate(model: aw.Model, prompt: list[int], temperature: float = 0, seed: int | None = None) -> Iterator[int]:
    """Yields each next token. At a temperature of 0 it is the likeliest."""
    rng = aw.random.default_rng(seed)
    cache = {
        port.name: aw.zeros((1, port.shape[1], 0, port.shape[3]), port.dtype)
        for port in model.inputs
        if port.name.startswith("past_key_values.") and port.shape
    }
    tokens, seen = aw.asarray([prompt]), len(prompt)
    while True:
        outputs = model(cache, input_ids=tokens, attention_mask=aw.ones((1, seen), aw.int64))
        cache = {name: outputs[name.replace("past_key_values", "present")] for name in cache}
        logits = outputs["logits"][:, -1]
        # The largest logit after Gumbel noise is a sample of the softmax.
        noise = rng.gumbel(scale=temperature, size=logits.shape, dtype=aw.float32)
        tokens, seen = (logits + noise).argmax(axis=-1, keepdims=True), seen + 1
        yield tokens.item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--temperature", type=float, default=0.7)
    parser.add_argument("--precision", help="f16, bf16, fp8 or int8")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
    model = aw.Model(arguments.model, precision=arguments.precision)
    prompt = tokenizer.encode(arguments.prompt or "<|endoftext|>").ids
    print(tokenizer.decode([*prompt, *islice(generate(model, prompt, arguments.temperature), arguments.tokens)]))
