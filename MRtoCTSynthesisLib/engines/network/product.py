"""One matrix product for all of the network's arithmetic. Tables of offsets say where its operands lie.

Unlike BLAS it needs no unrolled copy of the image, and its sums do not depend on the number of threads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...core.jit import kernel

ROWS, COLUMNS = 8, 32  # A block of the result, which stays in registers.
NO_FLOOR = np.float32(-np.inf)
_VECTOR = ir.VectorType(ir.FloatType(), COLUMNS)


@intrinsic
def _block(
    _: Any, a: Any, a_rows: Any, a_steps: Any, b: Any, b_rows: Any, add: Any, add_rows: Any, out: Any, out_rows: Any,
    first: Any, column: Any, floor: Any,
) -> Any:  # fmt: skip
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = [context.make_array(signature.args[at])(context, builder, arguments[at]) for at in range(9)]
        a, a_rows, a_steps, b, b_rows, add, add_rows, out, out_rows = (array.data for array in arrays)
        first, column, floor = arguments[9:]
        name, kind = f"llvm.fmuladd.v{COLUMNS}f32", ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, name)

        def entry(table: Any, index: Any) -> Any:
            return builder.load(builder.gep(table, [index]))

        def vector_at(data: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(builder.gep(data, [column]), [offset]), _VECTOR.as_pointer())

        def spread(value: Any) -> Any:
            one = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), COLUMNS)(None))

        # Narrower processors have registers for two rows only.
        together = ROWS if "+avx512f" in context.codegen().magic_tuple()[2] else 2
        for start in range(0, ROWS, together):
            rows = [builder.add(first, first.type(start + row)) for row in range(together)]
            starts = [builder.gep(a, [entry(a_rows, row)]) for row in rows]
            sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in rows]
            with cgutils.for_range(builder, arrays[2].nitems) as loop:
                step, right = entry(a_steps, loop.index), builder.load(vector_at(b, entry(b_rows, loop.index)), align=4)
                for left, total in zip(starts, sums, strict=True):
                    terms = [spread(entry(left, step)), right, builder.load(total)]
                    builder.store(builder.call(multiply_add, terms), total)
            for row, total in zip(rows, sums, strict=True):
                value = builder.fadd(builder.load(total), builder.load(vector_at(add, entry(add_rows, row)), align=4))
                value = builder.select(builder.fcmp_ordered(">", value, spread(floor)), value, spread(floor))
                builder.store(value, vector_at(out, entry(out_rows, row)), align=4)

    arrays = a, a_rows, a_steps, b, b_rows, add, add_rows, out, out_rows
    return types.void(*arrays, types.int64, types.int64, types.float32), generate


@kernel
def multiply(
    a: np.ndarray, a_rows: np.ndarray, a_steps: np.ndarray, b: np.ndarray, b_rows: np.ndarray,
    add: np.ndarray, add_rows: np.ndarray, out: np.ndarray, out_rows: np.ndarray, width: int, floor: np.float32,
) -> None:  # fmt: skip
    """out[out_rows[m] + n] = max(floor, add[add_rows[m] + n] + sum of a[a_rows[m] + a_steps[k]] * b[b_rows[k] + n]).

    Values are flat float32, and tables int64. The count of m is a multiple of ROWS, and `width` one of COLUMNS.
    """
    for first in range(0, len(a_rows), ROWS):
        for column in range(0, width, COLUMNS):
            _block(a, a_rows, a_steps, b, b_rows, add, add_rows, out, out_rows, first, column, floor)
