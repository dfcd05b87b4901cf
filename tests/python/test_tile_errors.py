"""What kernels with tiles may not do, and the line that each error names."""

import inspect

import numpy as np
import pytest

import anywarp as aw
from anywarp import lang
from anywarp.lang import Accumulator, InMatrix, OutMatrix

pytestmark = pytest.mark.usefixtures("cpu")

#: Each function has its mistake in the line that ends with a comment, and that comment is a part of the message.
MISTAKES = []


def mistake(function):
    MISTAKES.append(function)
    return function


def rounds(a, load=None, step=16):
    return lang.pipeline(0, 64, step, load or (lambda k: a.tile(0, k, (16, 16))))


@mistake
def operands_of_other_depths(a, c):
    Accumulator((32, 32)).add_product(a.tile(0, 0, (32, 16)), a.tile(0, 0, (8, 32)))  # 32 x 16 times 8 x 32


@mistake
def a_sum_of_another_type(a, c):
    Accumulator((16, 16), "i4").add_product(a.tile(0, 0, (16, 16)), a.tile(0, 0, (16, 16)))  # summed in float32


@mistake
def an_accumulator_on_the_right(a, c):
    Accumulator((16, 16)).add_product(a.tile(0, 0, (16, 16)), Accumulator((16, 16)))  # must be a tile


@mistake
def a_whole_matrix_as_an_operand(a, c):
    Accumulator((16, 16)).add_product(a, a)  # but got InMatrix


@mistake
def scales_that_are_no_lines(a, c):
    Accumulator((16, 16)).add_scaled_product(*[a.tile(0, 0, (16, 16))] * 4)  # one column and one row


@mistake
def the_operator_of_products(a, c):
    return Accumulator((16, 16)) @ a.tile(0, 0, (16, 16))  # by add_product


@mistake
def the_operator_of_products_on_tiles(a, c):
    return a.tile(0, 0, (16, 16)) @ a.tile(0, 0, (16, 16))  # by add_product


@mistake
def a_dot_product_of_tiles(a, c):
    np.dot(a.tile(0, 0, (16, 16)), a.tile(0, 0, (16, 16)))  # by add_product


@mistake
def a_sum_by_numpy(a, c):
    np.sum(Accumulator((16, 16)), axis=1)  # reduce_rows(numpy.add)


@mistake
def a_reduction_by_a_ufunc(a, c):
    np.minimum.reduce(Accumulator((16, 16)), axis=1)  # reduce_rows(numpy.minimum)


@mistake
def a_reduction_as_the_operator_of_one(a, c):
    Accumulator((16, 16)).reduce_rows(np.max)  # write numpy.maximum


@mistake
def a_reduction_of_the_package_as_an_operator(a, c):
    Accumulator((16, 16)).reduce_rows(aw.sum)  # write numpy.add


@mistake
def another_function_of_numpy(a, c):
    np.sort(Accumulator((16, 16)))  # numpy.sort takes no tile or accumulator


@mistake
def a_traced_side(a, c):
    a.tile(0, 0, (a.rows, 16))  # must be a constant


@mistake
def an_accumulator_of_the_shape_of_a_matrix(a, c):
    Accumulator(c.shape)  # must be a constant


@mistake
def shapes_that_do_not_pair(a, c):
    return Accumulator((32, 32)) + Accumulator((16, 32))  # 16 x 32 do not pair with those of 32 x 32


@mistake
def floats_added_to_integers(a, c):
    counts = Accumulator((16, 16), "i4")
    counts += 0.5  # an accumulator of int32 cannot take a result of float64


@mistake
def arithmetic_on_a_tile_alone(a, c):
    return a.rows * a.tile(0, 0, (16, 16))  # tiles alone have no arithmetic


@mistake
def complex_elements(a, c):
    Accumulator((16, 16)).map(lambda x: x * 1j)  # real numbers


@mistake
def an_empty_tile(a, c):
    a.tile(0, 0, (0, 16))  # 1 to 4096


@mistake
def a_shape_of_three_axes(a, c):
    a.tile(0, 0, (1, 16, 16))  # rows and columns


@mistake
def a_row_that_is_a_float(a, c):
    a.tile(0.5, 0, (16, 16))  # must be an integer


@mistake
def a_row_for_each_thread(a, c):
    a.tile(lang.thread_id(), 0, (16, 16))  # every thread of a block


@mistake
def a_stored_tile(a, c):
    c.store(0, 0, a.tile(0, 0, (16, 16)))  # expected an accumulator, but got SharedTile


@mistake
def too_many_registers(a, c):
    c.store(0, 0, Accumulator((256, 256)))  # at most 256


@mistake
def too_much_shared_memory(a, c):
    total = Accumulator((64, 64))
    tile = a.tile(0, 0, (64, 4096))  # bytes of shared memory
    total.add_product(tile, tile.T)
    c.store(0, 0, total)


@mistake
def an_effect_in_a_map(a, c):
    count = lang.Var(0)
    Accumulator((16, 16)).map(lambda x: count.set(1) or x)  # use for_each


@mistake
def a_barrier_for_each_element(a, c):
    Accumulator((16, 16)).for_each(lambda x: lang.sync_block())  # barriers


@mistake
def a_step_of_zero(a, c):
    for _ in rounds(a, step=0):  # positive step
        pass


@mistake
def too_long_a_step(a, c):
    for _ in rounds(a, step=2**24 + 1):  # at most 16777216
        pass


@mistake
def negative_stages(a, c):
    for _ in lang.pipeline(0, 64, 16, lambda k: a.tile(0, k, (16, 16)), stages=-1):  # a number of stages
        pass


@mistake
def loads_that_give_a_number(a, c):
    for _ in rounds(a, lambda k: k):  # but got Value
        pass


@mistake
def loads_that_depend_on_the_body(a, c):
    row = lang.Var(0)
    for _ in rounds(a, lambda k: a.tile(row, k, (16, 16))):  # cannot read what that changes
        row.set(row + 16)


@mistake
def a_break_on_the_device(a, c):
    for _ in rounds(a):  # no break
        lang.break_loop()


@mistake
def a_break_in_python(a, c):
    for _ in rounds(a):  # whatever the device does. A pipeline runs all its rounds
        break


@mistake
def two_pipelines_in_one_loop(a, c):
    for _ in zip(rounds(a), rounds(a)):  # cannot share a `for`
        pass


@mistake
def a_tile_after_its_round(a, c):
    total = Accumulator((16, 16))
    for tile in rounds(a):
        total += tile
    total.add_product(tile, tile)  # outside the branch, loop or pipeline


@mistake
def a_new_accumulator_under_an_outer_name(a, c):
    total = Accumulator((16, 16))
    for tile in rounds(a):  # write total.set(...)
        total = total + tile


@mistake
def a_new_tile_under_an_outer_name(a, c):
    tile = a.tile(0, 0, (16, 16))
    with lang.when(a.rows > 16):  # another name
        tile = tile.T


def launch(body, a=None, c=None):
    @aw.kernel(block=64)
    def kernel(count, a: InMatrix, c: OutMatrix):
        body(a, c)

    kernel(1, np.zeros((64, 64), "f2") if a is None else a, np.zeros((64, 64), "f4") if c is None else c, blocks=1)


@pytest.mark.parametrize("body", MISTAKES, ids=lambda body: body.__name__)
def test_a_mistake_names_its_line(body):
    lines, first = inspect.getsourcelines(body)
    ((number, part),) = ((first + i, line.partition("# ")[2].strip()) for i, line in enumerate(lines) if "# " in line)
    with pytest.raises(TypeError) as raised:
        launch(body)
    assert f"{__file__}:{number}: " in str(raised.value) and part in str(raised.value)


def test_arguments_that_are_no_matrices():
    def copy(a, c):
        c[0, 0] = a[0, 0]

    with pytest.raises(ValueError, match=r"argument 3 must have 2 or 3 axes.*\(5\)"):
        launch(copy, c=np.zeros(5, "f4"))
    with pytest.raises(TypeError, match="argument 2 is a matrix"):
        launch(copy, a=1.5)
    with pytest.raises(TypeError, match="argument 2: expected real numbers"):
        launch(copy, a=np.zeros((4, 4), "c8"))
    with pytest.raises(ValueError, match="argument 3 is read-only"):
        launch(copy, c=np.broadcast_to(np.float32(0), (4, 4)))


def test_a_matrix_is_used_as_its_annotation_says():
    with pytest.raises(IndexError, match="a row and a column"):
        launch(lambda a, c: a[0, 1, 2])
    with pytest.raises(AttributeError, match="'InMatrix' object has no attribute 'store'"):
        launch(lambda a, c: a.store(0, 0, Accumulator((16, 16))))
    with pytest.raises(TypeError, match="not known yet"):
        launch(lambda a, c: bool(Accumulator((16, 16)) > 0))

    def several(*matrices: InMatrix):
        pass

    with pytest.raises(TypeError, match="positional parameter of its own"):
        aw.kernel(several)


def test_a_forgotten_annotation_is_suggested():
    with pytest.raises(AttributeError, match="'columns'.*lang.InMatrix"):
        aw.kernel(lambda a: a.columns)(np.zeros((4, 4)), blocks=1)
    with pytest.raises(AttributeError, match="no attribute 'colour'$"):
        aw.kernel(lambda a: a.colour)(np.zeros((4, 4)), blocks=1)


def test_a_product_of_truth_values_names_their_type():
    def square(a, c):
        Accumulator((16, 16)).add_product(*[a.tile(0, 0, (16, 16))] * 2)

    with pytest.raises(TypeError, match="floats or int8, but got bool"):
        launch(square, a=np.ones((16, 16), bool))


def test_types_that_have_no_preferred_tile():
    with pytest.raises(ValueError, match="floats or int8, but got int32"):
        aw.preferred_tile("i4")
    with pytest.raises(TypeError, match="real numbers"):
        aw.preferred_tile("c8")
