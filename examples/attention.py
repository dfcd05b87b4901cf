"""Causal attention in one kernel, which never stores its scores.

A block takes some queries of one head, and runs over the keys up to its last query. As in FlashAttention, it keeps each
row's largest score so far, and rescales what it has summed whenever that grows.
"""

import numpy as np

import anywarp as aw
from anywarp import lang


def masked(scores: lang.Accumulator, lead: lang.Value) -> lang.Accumulator:
    """Hides the keys that come after each query. The first query lies `lead` tokens after the first key."""
    return scores.map(lambda x, at: lang.where(at.column - at.row <= lead, x, -np.inf))


class CausalAttention:
    """`attention(q, k, v, out)` takes stacks of shape (heads, tokens, width), of float16, bfloat16 or float32.

    A block has `rows` queries, and takes `keys` keys in each round. The defaults fit devices with little shared memory.
    """

    def __init__(self, width: int, rows: int = 64, keys: int = 32) -> None:
        @aw.kernel(block=2 * rows, fuse_multiply_add=True)
        def attention(q: lang.InMatrix, k: lang.InMatrix, v: lang.InMatrix, out: lang.OutMatrix) -> None:
            row, head = lang.block_id(0) * rows, lang.block_id(1)
            queries = q.at(head).tile(row, 0, (rows, width))
            weighted = lang.Accumulator((rows, width))
            total = lang.Accumulator((rows, 1))
            top = lang.Accumulator((rows, 1), initial=-np.inf)

            def load(first: lang.Value) -> list[lang.SharedTile]:
                return [matrix.at(head).tile(first, 0, (keys, width)) for matrix in (k, v)]

            for first, (key_tile, value_tile) in lang.pipeline(0, row + rows, keys, load, indexed=True):
                scores = lang.Accumulator((rows, keys))
                scores.add_product(queries, key_tile.T)
                scores = masked(scores * width**-0.5, row - first)
                new_top = aw.maximum(top, scores.reduce_rows(aw.maximum))
                weights, shrink = aw.exp(scores - new_top), aw.exp(top - new_top)
                total.set(total * shrink + weights.reduce_rows(aw.add))
                weighted *= shrink
                weighted.add_product(weights, value_tile)
                top.set(new_top)
            out.at(head).store(row, 0, weighted / total)

        self.kernel, self.rows = attention, rows

    def __call__(self, q: aw.Array, k: aw.Array, v: aw.Array, out: aw.Array) -> None:
        heads, tokens, _ = q.shape
        self.kernel(q, k, v, out, blocks=(-(-tokens // self.rows), heads))


def attention_by_numpy(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    weights = np.tril(np.exp(q @ k.mT / np.sqrt(q.shape[-1])))
    return weights / weights.sum(axis=-1, keepdims=True) @ v


if __name__ == "__main__":
    inputs = np.random.default_rng(1).normal(size=(3, 2, 150, 32)).astype(np.float16)
    q, k, v = map(aw.asarray, inputs)
    out = aw.empty(q.shape, np.float32)
    CausalAttention(width=32)(q, k, v, out)
    np.testing.assert_allclose(np.asarray(out), attention_by_numpy(*inputs.astype(float)), atol=3e-3)
    print(f"the attention is right on {out.device.info.name}")
