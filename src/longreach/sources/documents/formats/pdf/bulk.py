"""Call PDFium once for each character or object of a page. Through pypdfium2's checked bindings that costs too much."""

import ctypes
from collections import deque
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

_TYPES = {"i": ctypes.c_int, "p": ctypes.c_void_p}


def address(handle: Any) -> int:
    """Return a PDFium handle as the plain number that `function`'s results take."""
    return ctypes.cast(handle, ctypes.c_void_p).value or 0


@cache
def function(name: str, signature: str) -> Callable[..., int]:
    """Bind a PDFium function. `signature` has a letter for its result and each argument: `i` an int, `p` a pointer."""
    return ctypes.PYFUNCTYPE(*(_TYPES[letter] for letter in signature))(address(getattr(pdfium, name)))


def fill(table: NDArray[Any], call: Callable[..., int], *arguments: Iterable[int], outputs: int) -> NDArray[np.float64]:
    """Call once for each row of `table`, passing the addresses of the row's first `outputs` cells to be written to."""
    start, step = table.ctypes.data, table.itemsize * table.shape[1]
    cells = (range(start + cell * table.itemsize, start + table.nbytes, step) for cell in range(outputs))
    deque(map(call, *arguments, *cells), maxlen=0)
    return table.astype(np.float64)
