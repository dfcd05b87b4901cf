"""What block scales gain over one scale for a whole matrix, in the linear layers of GPT-2.

It runs the model on a text, and repeats each layer's product in E4M3: with block scales through `anywarp matmul`,
and with one scale in NumPy. It needs `pip install numpy ml_dtypes safetensors "tokenizers<1" huggingface_hub`.
"""

import argparse
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "openai-community/gpt2"
BLOCKS = 12
HEADS = 12
TOKENS = 512


def attend(queries_keys_values: np.ndarray) -> np.ndarray:
    count = len(queries_keys_values)
    queries, keys, values = queries_keys_values.reshape(count, 3, HEADS, -1).transpose(1, 2, 0, 3)
    scores = queries @ keys.transpose(0, 2, 1) / np.sqrt(queries.shape[-1])
    scores = np.where(np.tri(count, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return (shares / shares.sum(-1, keepdims=True) @ values).transpose(1, 0, 2).reshape(count, -1)


def gelu(x: np.ndarray) -> np.ndarray:
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def products(text: str) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each linear layer's name, activations and weights."""
    model = load_file(hf_hub_download(MODEL, "model.safetensors"))
    tokens = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).encode(text).ids[:TOKENS]
    state = model["wte.weight"][tokens] + model["wpe.weight"][: len(tokens)]
    for block in (f"h.{number}" for number in range(BLOCKS)):
        for norm, first, between, second in [
            ("ln_1", "attn.c_attn", attend, "attn.c_proj"),
            ("ln_2", "mlp.c_fc", gelu, "mlp.c_proj"),
        ]:
            x = (state - state.mean(-1, keepdims=True)) / np.sqrt(state.var(-1, keepdims=True) + 1e-5)
            x = x * model[f"{block}.{norm}.weight"] + model[f"{block}.{norm}.bias"]
            for layer in first, second:
                weights = model[f"{block}.{layer}.weight"]
                yield layer, x.astype("f4"), weights
                x = x @ weights + model[f"{block}.{layer}.bias"]
                x = between(x) if layer == first else x
            state = state + x


def with_one_scale(matrix: np.ndarray) -> np.ndarray:
    scale = np.abs(matrix).max() / 448
    return (matrix / scale).astype(ml_dtypes.float8_e4m3fn).astype("f8") * scale


def with_block_scales(anywarp: str, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        a_file, b_file, c_file = (f"{folder}/{name}.npy" for name in "abc")
        np.save(a_file, a)
        np.save(b_file, b)
        subprocess.run([anywarp, "matmul", a_file, b_file, "-o", c_file, "--precision", "fp8"], check=True)
        return np.load(c_file)


def typical_error(actual: np.ndarray, exact: np.ndarray) -> float:
    """The median over tokens, since an outlier's own row would swamp the norm of the whole."""
    return float(np.median(np.linalg.norm(actual - exact, axis=1) / np.linalg.norm(exact, axis=1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="the text that the model reads")
    parser.add_argument("--anywarp", default="build/bin/anywarp")
    arguments = parser.parse_args()

    errors = defaultdict(list)
    for layer, activations, weights in products(arguments.text.read_text(encoding="utf-8-sig")):
        for gain in 1, 100, 10_000:
            a = activations.copy()
            a[0] *= gain
            exact = a.astype("f8") @ weights.astype("f8")
            errors[layer, gain].append([
                np.abs(a).max() / np.median(np.abs(a)),
                typical_error(with_one_scale(a) @ with_one_scale(weights), exact),
                typical_error(with_block_scales(arguments.anywarp, a, weights), exact),
            ])
    print("Of the 12 blocks, the mean and the worst")
    print("layer        first token  largest/median  one scale      block scales")
    for (layer, gain), rows in errors.items():
        mean, worst = np.mean(rows, 0), np.max(rows, 0)
        print(f"{layer:12} x{gain:<11} {worst[0]:<15.3g} {mean[1]:.2%} {worst[1]:.2%}    {mean[2]:.2%} {worst[2]:.2%}")


if __name__ == "__main__":
    main()
