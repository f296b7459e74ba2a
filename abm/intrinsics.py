"""Two instructions on memory that numba has no name for. Only kernels can call them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _typed_address(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=arguments[0]).data
        return builder.gep(cells, [arguments[1]])

    return (types.CPointer(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


def _typed_prefetch(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for_writing, to_keep, is_data = map(cgutils.int32_t, (1, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.bitcast(arguments[0], cgutils.voidptr_t), for_writing, to_keep, is_data])

    return types.none(address), generate


address = intrinsic(_typed_address)
"""`address(array, index)` points to `array.flat[index]`."""

prefetch_at = intrinsic(_typed_prefetch)
"""`prefetch_at(address)` starts to load a line of memory into the processor's cache."""
