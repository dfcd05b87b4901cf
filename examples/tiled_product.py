"""A matrix product that is written once on tiles, for every device and every type of float."""

import numpy as np

import anywarp as aw
from anywarp import lang


class TiledProduct:
    """`product(a, b, c)` stores `a @ b` in `c`. The arrays may have any strides."""

    def __init__(self, dtype: object, tf32: bool = False, device: aw.Device | None = None) -> None:
        rows, columns, depth, threads = self.tile = aw.preferred_tile(dtype, tf32=tf32, device=device)

        @aw.kernel(block=threads, tf32=tf32)
        def tiled_product(a: lang.InMatrix, b: lang.InMatrix, c: lang.OutMatrix) -> None:
            row, column = lang.block_id(0) * rows, lang.block_id(1) * columns
            total = lang.Accumulator((rows, columns), aw.promote_types(a.dtype, np.float32))
            for left, right in lang.pipeline(
                0, a.columns, depth, lambda k: (a.tile(row, k, (rows, depth)), b.tile(k, column, (depth, columns)))
            ):
                total.add_product(left, right)
            c.store(row, column, total)

        self.kernel, self.device = tiled_product, device

    def __call__(self, a: aw.Array, b: aw.Array, c: aw.Array) -> None:
        blocks = -(-c.shape[0] // self.tile.rows), -(-c.shape[1] // self.tile.columns)
        self.kernel(a, b, c, blocks=blocks, device=self.device)


if __name__ == "__main__":
    a, b = (aw.asarray(np.random.randint(-3, 4, shape), np.float16) for shape in [(200, 96), (96, 304)])
    c = aw.empty((200, 304), np.float16)
    TiledProduct(np.float16)(a, b, c)
    np.testing.assert_array_equal(c, a @ b)
    print(f"the product is right on {c.device.info.name}")
