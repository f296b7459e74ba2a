"""Views of arrays, inside kernels, that count no references.

numba counts a slice's references, atomically, wherever it is passed. For one user's few numbers that costs more than
the arithmetic. These views own nothing, so take them only of a kernel's arguments, and let none outlive the kernel.
"""

from typing import Any

from numba import carray
from numpy.typing import NDArray

from abm.compute import inlined
from abm.intrinsics import address


@inlined
def view(array: NDArray[Any], first: int, shape: int | tuple[int, int]) -> NDArray[Any]:
    """Return `array.flat[first:]` in this shape, with no check that it fits."""
    return carray(address(array, first), shape)  # type: ignore[no-any-return]
