"""Arithmetic on a whole row of an array as one vector. Numba would compile loops this short one element at a time.

A lane is one element of such a vector. Each function here is a Numba intrinsic: a kernel calls it without its first
argument, and `generate` then writes its LLVM instructions into that kernel. Its arguments come in pairs, a contiguous
array and the number of a row, where a row has TARGET_LANES or PATCH_LANES elements.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Either kind of row has 64 bytes, which is one cache line.
TARGET_LANES = 16  # float32: up to 15 PCA coefficients, then the number of samples.
PATCH_LANES = 32  # int16: the 27 voxels of a patch, then padding.
COUNT_LANE = TARGET_LANES - 1

_TARGET_ROW = ir.VectorType(ir.FloatType(), TARGET_LANES)
_PATCH_ROW = ir.VectorType(ir.IntType(16), PATCH_LANES)
# In bytes. A row is only known to be aligned as its elements are.
_TARGET_ALIGNMENT = 4
_PATCH_ALIGNMENT = 2


def _row_pointers(context: Any, builder: Any, signature: Any, arguments: Any, row_type: Any) -> list[Any]:
    """A pointer for each pair of an array and a row among the arguments."""
    pointers = []
    for place in range(0, len(arguments), 2):
        array = context.make_array(signature.args[place])(context, builder, arguments[place])
        row = context.cast(builder, arguments[place + 1], signature.args[place + 1], types.intp)
        first_row = builder.bitcast(array.data, row_type.as_pointer())
        pointers.append(builder.gep(first_row, [row]))
    return pointers


def _sum_of_lanes(builder: Any, row: Any) -> Any:
    """The sum of a row of targets, in whichever order suits the processor."""
    function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _TARGET_ROW])
    name = f"llvm.vector.reduce.fadd.v{TARGET_LANES}f32"
    reduce = cgutils.get_or_insert_function(builder.module, function_type, name)
    start = ir.FloatType()(-0.0)  # Unlike +0.0 it changes no number when added, so LLVM leaves that addition out.
    return builder.call(reduce, [start, row], fastmath=("reassoc",))


@intrinsic
def add_targets(_typing_context: Any, total: Any, total_row: Any, source: Any, source_row: Any) -> Any:
    """Do `total[total_row] += source[source_row]`, on rows of targets."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        total_pointer, source_pointer = _row_pointers(context, builder, signature, arguments, _TARGET_ROW)
        sums = builder.load(total_pointer, align=_TARGET_ALIGNMENT)
        terms = builder.load(source_pointer, align=_TARGET_ALIGNMENT)
        builder.store(builder.fadd(sums, terms), total_pointer, align=_TARGET_ALIGNMENT)

    return types.void(total, total_row, source, source_row), generate


@intrinsic
def clear_targets(_typing_context: Any, array: Any, row: Any) -> Any:
    """Do `array[row] = 0`, on a row of targets."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (pointer,) = _row_pointers(context, builder, signature, arguments, _TARGET_ROW)
        zeros = _TARGET_ROW(None)
        builder.store(zeros, pointer, align=_TARGET_ALIGNMENT)

    return types.void(array, row), generate


@intrinsic
def sample_count(_typing_context: Any, total: Any, row: Any) -> Any:
    """Return `total[row, COUNT_LANE]`, without the load of the array's stride that indexing would need."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (pointer,) = _row_pointers(context, builder, signature, arguments, _TARGET_ROW)
        first_lane = builder.bitcast(pointer, ir.FloatType().as_pointer())
        return builder.load(builder.gep(first_lane, [ir.IntType(32)(COUNT_LANE)]))

    return types.float32(total, row), generate


@intrinsic
def squared_excess(_typing_context: Any, total: Any, total_row: Any, mean: Any, mean_row: Any) -> Any:
    """Return |total[total_row] - count * mean[mean_row]|^2, where count is the COUNT_LANE of that total."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total_pointer, mean_pointer = _row_pointers(context, builder, signature, arguments, _TARGET_ROW)
        sums = builder.load(total_pointer, align=_TARGET_ALIGNMENT)
        means = builder.load(mean_pointer, align=_TARGET_ALIGNMENT)
        lanes_to_take = ir.VectorType(ir.IntType(32), TARGET_LANES)([COUNT_LANE] * TARGET_LANES)
        count_in_every_lane = builder.shuffle_vector(sums, sums, lanes_to_take)
        excess = builder.fsub(sums, builder.fmul(count_in_every_lane, means))
        return _sum_of_lanes(builder, builder.fmul(excess, excess))

    return types.float32(total, total_row, mean, mean_row), generate


@intrinsic
def copy_patch(_typing_context: Any, destination: Any, destination_row: Any, source: Any, source_row: Any) -> Any:
    """Do `destination[destination_row] = source[source_row]`, on patches."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        destination_pointer, source_pointer = _row_pointers(context, builder, signature, arguments, _PATCH_ROW)
        patch = builder.load(source_pointer, align=_PATCH_ALIGNMENT)
        builder.store(patch, destination_pointer, align=_PATCH_ALIGNMENT)

    return types.void(destination, destination_row, source, source_row), generate


@intrinsic
def order_patches(_typing_context: Any, low: Any, low_row: Any, high: Any, high_row: Any) -> Any:
    """Compare two patches, and leave each lane's smaller value in `low[low_row]` and its larger in `high[high_row]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        low_pointer, high_pointer = _row_pointers(context, builder, signature, arguments, _PATCH_ROW)
        first = builder.load(low_pointer, align=_PATCH_ALIGNMENT)
        second = builder.load(high_pointer, align=_PATCH_ALIGNMENT)
        in_order = builder.icmp_signed("<", first, second)
        builder.store(builder.select(in_order, first, second), low_pointer, align=_PATCH_ALIGNMENT)
        builder.store(builder.select(in_order, second, first), high_pointer, align=_PATCH_ALIGNMENT)

    return types.void(low, low_row, high, high_row), generate
