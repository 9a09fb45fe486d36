"""The one matrix product that does the U-Net's convolutions, their gradients and the optimiser's heavy work.

Tables of offsets say where the operands' rows lie in flat arrays. So a convolution needs no unrolled copy of the image
("im2col"), as it would with BLAS, and the sums do not depend on the number of threads.

The innermost block is written as LLVM vector instructions, so that its sums stay in the processor's registers.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...core.jit import kernel

# The product is calculated in blocks of this size.
BLOCK_ROWS = 8
BLOCK_COLUMNS = 32
_ROWS_WITHOUT_AVX512 = 2  # Narrower processors have registers for only this many rows at a time.

# Values for the `floor` of `multiply`.
NO_FLOOR = np.float32(-np.inf)
RELU_FLOOR = np.float32(0)

_VECTOR = ir.VectorType(ir.FloatType(), BLOCK_COLUMNS)
_FLOAT_BYTES = 4  # The only alignment that a vector in memory can be relied on to have.


class Matrix(NamedTuple):
    """A matrix with contiguous rows: element (m, n) is values[rows[m] + n].

    Attributes:
        values: A flat float32 array.
        rows: The int64 offset of each row.
    """

    values: np.ndarray
    rows: np.ndarray


class ScatteredMatrix(NamedTuple):
    """A matrix whose columns may lie anywhere too: element (m, k) is values[rows[m] + columns[k]].

    Swapping `rows` and `columns` transposes it.

    Attributes:
        values: A flat float32 array.
        rows: The int64 offset of each row.
        columns: The int64 offset of each column from the start of its row.
    """

    values: np.ndarray
    rows: np.ndarray
    columns: np.ndarray


@kernel
def multiply(left: ScatteredMatrix, right: Matrix, addend: Matrix, out: Matrix, width: int, floor: np.float32) -> None:
    """Calculate out = maximum(left @ right + addend, floor). No offset is checked.

    Args:
        left: Its number of rows must be a multiple of BLOCK_ROWS.
        right: Has a row for each column of `left`.
        addend: Has a row for each row of `left`. Give `out` here to add the product to it.
        out: Receives the result.
        width: The number of columns of `right`, `addend` and `out`, a multiple of BLOCK_COLUMNS.
        floor: RELU_FLOOR or NO_FLOOR.
    """
    for first_row in range(0, len(left.rows), BLOCK_ROWS):
        for first_column in range(0, width, BLOCK_COLUMNS):
            _multiply_block(left, right, addend, out, first_row, first_column, floor)


@intrinsic
def _multiply_block(
    _typing_context: Any, left: Any, right: Any, addend: Any, out: Any, first_row: Any, first_column: Any, floor: Any
) -> Any:
    """One block of `multiply`. Numba calls this with the arguments' types, to get a signature and a generator."""
    return types.void(left, right, addend, out, types.int64, types.int64, types.float32), _emit_block


def _emit_block(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Emit the instructions of one block. This runs once, while compiling; its Python loops are thereby unrolled."""
    emit = _Emitter(context, builder)
    left, right, addend, out = map(emit.unpack_matrix, signature.args[:4], arguments[:4])
    first_row, first_column, floor = arguments[4:]
    has_avx512 = "+avx512f" in context.codegen().magic_tuple()[2]
    rows_at_once = BLOCK_ROWS if has_avx512 else _ROWS_WITHOUT_AVX512

    for group in range(0, BLOCK_ROWS, rows_at_once):
        rows = [builder.add(first_row, first_row.type(group + row)) for row in range(rows_at_once)]
        left_rows = [builder.gep(left.values.data, [emit.load(left.rows.data, row)]) for row in rows]
        sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in rows]

        # For each k: sums[m] += left[m, k] * right[k, :]
        with cgutils.for_range(builder, left.columns.nitems) as loop:
            left_column = emit.load(left.columns.data, loop.index)
            right_row = emit.load_row(right, loop.index, first_column)
            for left_row, total in zip(left_rows, sums, strict=True):
                factor = emit.broadcast(emit.load(left_row, left_column))
                builder.store(emit.multiply_add(factor, right_row, builder.load(total)), total)

        # out[m, :] = maximum(sums[m] + addend[m, :], floor)
        for row, total in zip(rows, sums, strict=True):
            result = builder.fadd(builder.load(total), emit.load_row(addend, row, first_column))
            emit.store_row(emit.maximum(result, emit.broadcast(floor)), out, row, first_column)


class _Emitter:
    """Emits single LLVM operations. A vector is BLOCK_COLUMNS float32 values."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context = context
        self.builder = builder

    def unpack_matrix(self, matrix_type: Any, matrix: Any) -> Any:
        """The same kind of named tuple, holding Numba's descriptions of the arrays, with `data` and `nitems`."""
        members = cgutils.unpack_tuple(self.builder, matrix)
        arrays = [
            self.context.make_array(array_type)(self.context, self.builder, member)
            for array_type, member in zip(matrix_type, members, strict=True)
        ]
        return matrix_type.instance_class(*arrays)

    def load(self, pointer: Any, index: Any) -> Any:
        """pointer[index]"""
        return self.builder.load(self.builder.gep(pointer, [index]))

    def load_row(self, matrix: Any, row: Any, first_column: Any) -> Any:
        """The vector that starts at matrix[row, first_column]."""
        return self.builder.load(self._row_pointer(matrix, row, first_column), align=_FLOAT_BYTES)

    def store_row(self, vector: Any, matrix: Any, row: Any, first_column: Any) -> None:
        """Write a vector from matrix[row, first_column] on."""
        self.builder.store(vector, self._row_pointer(matrix, row, first_column), align=_FLOAT_BYTES)

    def broadcast(self, value: Any) -> Any:
        """A vector with `value` in every lane."""
        in_first_lane = self.builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
        all_from_first_lane = ir.VectorType(ir.IntType(32), BLOCK_COLUMNS)(None)
        return self.builder.shuffle_vector(in_first_lane, in_first_lane, all_from_first_lane)

    def multiply_add(self, first: Any, second: Any, addend: Any) -> Any:
        """first * second + addend, fused where the processor can do that."""
        function_type = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{BLOCK_COLUMNS}f32"
        function = cgutils.get_or_insert_function(self.builder.module, function_type, name)
        return self.builder.call(function, [first, second, addend])

    def maximum(self, first: Any, second: Any) -> Any:
        """The larger of two vectors, lane by lane."""
        return self.builder.select(self.builder.fcmp_ordered(">", first, second), first, second)

    def _row_pointer(self, matrix: Any, row: Any, first_column: Any) -> Any:
        column_start = self.builder.gep(matrix.values.data, [first_column])
        start = self.builder.gep(column_start, [self.load(matrix.rows.data, row)])
        return self.builder.bitcast(start, _VECTOR.as_pointer())
