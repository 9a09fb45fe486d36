"""The kernels that the earlier tests of this process ran were compiled for the intended processor.

`.ci/processors` runs this after the kernels' own tests. Without it, a setting that Numba ignored would go unnoticed.
"""

import gc
import os
import re
from functools import cache

import pytest
from numba.core.dispatcher import Dispatcher

WIDEST_REGISTERS = {"avx2": "ymm", "generic": "xmm"}
REGISTERS_BY_WIDTH = ["xmm", "ymm", "zmm"]  # 128, 256 and 512 bits.
ROWS_WITHOUT_AVX512 = 2


def compiled_kernels(package=""):
    """Each kernel in a package of the library, or in all of it, with each signature that it has been compiled for."""
    dispatchers = [item for item in gc.get_objects() if issubclass(type(item), Dispatcher)]
    for dispatcher in dispatchers:
        if dispatcher.py_func.__module__.startswith(f"MRtoCTSynthesisLib.{package}"):
            for signature in dispatcher.signatures:
                yield dispatcher, signature


@cache
def assembly(kernel, signature):
    return kernel.inspect_asm(signature)


@pytest.mark.parametrize("package", ["engines.forest", "engines.network"])
def test_the_widest_registers_in_use_are_those_of_the_processor(package):
    used = set()
    for kernel, signature in compiled_kernels(package):
        used.update(re.findall(r"%([xyz]mm)\d", assembly(kernel, signature)))
    assert used, "No kernel of this package has been compiled in this process."
    assert max(used, key=REGISTERS_BY_WIDTH.index) == WIDEST_REGISTERS[os.environ["MR2CT_TESTED_PROCESSOR"]]


def test_the_matrix_product_sums_fewer_rows_at_once_without_avx512():
    # In LLVM's code each row's running sum is a vector that a `phi` instruction carries round the inner loop.
    rows_by_loop = []
    for kernel, signature in compiled_kernels("engines.network"):
        for basic_block in kernel.inspect_llvm(signature).split("\n\n"):
            if re.search(r"call .*@llvm\.fmuladd\.v", basic_block):
                rows_by_loop.append(len(re.findall(r"= phi <\d+ x float>", basic_block)))
    assert max(rows_by_loop) == ROWS_WITHOUT_AVX512


def test_no_kernel_rounds_a_vector_straight_from_an_array():
    # Without AVX that instruction crashes on an array that is not aligned, which a test may well not meet.
    # `round_to_int32` in engines/forest/filters.py shows the remedy. The stack (%rsp) is always aligned.
    from_an_array = re.compile(r"\tcvtp[sd]2dq\w*\t[-\d]*\((?!%rsp)")
    faulty = [kernel for kernel, signature in compiled_kernels() if from_an_array.search(assembly(kernel, signature))]
    assert not faulty
