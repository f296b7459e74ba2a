"""Cheap access to arrays inside kernels: views that count no references, and prefetching.

numba counts a slice's references, atomically, wherever it is passed. For one user's few numbers that costs more than
the arithmetic. These views own nothing, so take them only of a kernel's arguments, and let none outlive the kernel.
"""

from typing import Any

from llvmlite import ir
from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from abm.compute import inlined

CACHE_LINE = 64


def _typed_address(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=arguments[0]).data
        return builder.gep(cells, [arguments[1]])

    return (types.CPointer(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


_address = intrinsic(_typed_address)


@inlined
def view(array: NDArray[Any], first: int, shape: int | tuple[int, int]) -> NDArray[Any]:
    """Return `array.flat[first:]` in this shape, with no check that it fits."""
    return carray(_address(array, first), shape)  # type: ignore[no-any-return]


def _typed_prefetch(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for_writing, to_keep, is_data = map(cgutils.int32_t, (1, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.bitcast(arguments[0], cgutils.voidptr_t), for_writing, to_keep, is_data])

    return types.none(address), generate


_prefetch = intrinsic(_typed_prefetch)


@inlined
def prefetch(array: NDArray[Any], first: int, count: int) -> None:
    """Have the processor start to load `array.flat[first:first + count]`, which need not exist."""
    for at in range(first, first + count, CACHE_LINE // array.itemsize):
        _prefetch(_address(array, at))
