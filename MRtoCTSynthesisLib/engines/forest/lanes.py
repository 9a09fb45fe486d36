"""Arithmetic on whole rows as single vectors. Numba would compile loops this short one element at a time.

Arrays are contiguous, and `row` counts rows of the stated width from their first element.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TARGET_LANES = 16  # float32: up to 15 PCA coefficients, then the sample count
PATCH_LANES = 32  # int16: the 27 voxels of a patch, then padding

_FLOATS = ir.VectorType(ir.FloatType(), TARGET_LANES)
_SHORTS = ir.VectorType(ir.IntType(16), PATCH_LANES)


def _rows(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> list[Any]:
    """A pointer for each (array, row) pair among the arguments."""
    pointers = []
    for at in range(0, len(arguments) - 1, 2):
        data = context.make_array(signature.args[at])(context, builder, arguments[at]).data
        row = context.cast(builder, arguments[at + 1], signature.args[at + 1], types.intp)
        pointers.append(builder.gep(builder.bitcast(data, vector.as_pointer()), [row]))
    return pointers


@intrinsic
def add_targets(_: Any, total: Any, total_row: Any, source: Any, source_row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into, term = _rows(context, builder, signature, arguments, _FLOATS)
        builder.store(builder.fadd(builder.load(into, align=4), builder.load(term, align=4)), into, align=4)

    return types.void(total, total_row, source, source_row), generate


@intrinsic
def clear_targets(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(_FLOATS(None), _rows(context, builder, signature, arguments, _FLOATS)[0], align=4)

    return types.void(array, row), generate


@intrinsic
def squared_excess(_: Any, total: Any, total_row: Any, mean: Any, mean_row: Any) -> Any:
    """|total - count * mean|^2, where count is the last lane of total."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, means = (builder.load(row, align=4) for row in _rows(context, builder, signature, arguments, _FLOATS))
        last_lane = ir.VectorType(ir.IntType(32), TARGET_LANES)([TARGET_LANES - 1] * TARGET_LANES)
        excess = builder.fsub(sums, builder.fmul(builder.shuffle_vector(sums, sums, last_lane), means))
        reducer = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        add_up = cgutils.get_or_insert_function(builder.module, reducer, f"llvm.vector.reduce.fadd.v{TARGET_LANES}f32")
        return builder.call(add_up, [ir.FloatType()(-0.0), builder.fmul(excess, excess)], fastmath=("reassoc",))

    return types.float32(total, total_row, mean, mean_row), generate


@intrinsic
def copy_patch(_: Any, destination: Any, destination_row: Any, source: Any, source_row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into, patch = _rows(context, builder, signature, arguments, _SHORTS)
        builder.store(builder.load(patch, align=2), into, align=2)

    return types.void(destination, destination_row, source, source_row), generate


@intrinsic
def order_patches(_: Any, low: Any, low_row: Any, high: Any, high_row: Any) -> Any:
    """Leave each lane's smaller value in the first row and its larger value in the second."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first, second = _rows(context, builder, signature, arguments, _SHORTS)
        a, b = builder.load(first, align=2), builder.load(second, align=2)
        in_order = builder.icmp_signed("<", a, b)
        builder.store(builder.select(in_order, a, b), first, align=2)
        builder.store(builder.select(in_order, b, a), second, align=2)

    return types.void(low, low_row, high, high_row), generate
