"""Views of arrays, inside kernels, that count no references.

numba counts a slice's references, atomically, wherever it is passed. For one user's few numbers that costs more than
the arithmetic. These views own nothing, so take them only of a kernel's arguments, and let none outlive the kernel.
"""

from typing import Any

from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from abm.compute import inlined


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
