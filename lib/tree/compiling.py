"""Decorators and argument types for the compiled loops.

Compiled code calls only what stands in its own file: numba's cache misses a change elsewhere.
"""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.types import Array, float64
from numba.extending import register_jitable
from numpy.typing import NDArray

TABLE = Array(float64, 2, "A", readonly=True)


def given(dtype: Any, n_dimensions: int = 1) -> Array:
    return Array(dtype, n_dimensions, "C", readonly=True)


def rows_at_once(X: NDArray) -> int:
    """How many rows to read column by column, so that none is fetched from memory twice."""
    if abs(X.strides[0]) < abs(X.strides[1]) or X.nbytes < 2**20:
        return len(X) + 1
    return max(600 // X.shape[1], 8)


class _CompileNotice(event.Listener):
    shown = False

    def on_start(self, _: event.Event) -> None:
        if not self.shown:
            print("Compiling the tree engine; this happens once (10 to 20 s).", file=sys.stderr)
        self.shown = True

    def on_end(self, _: event.Event) -> None:
        pass


_notice = _CompileNotice()


def kernel(*argument_types: Any) -> Callable[[Callable], Any]:
    """An entry point. Fixed types mean one compilation, whatever layout the input has."""

    def compile_or_load(function: Callable) -> Any:
        with event.install_listener("numba:compile", _notice):
            return numba.njit(argument_types, nogil=True, cache=True, error_model="numpy")(function)

    return compile_or_load


# Helpers allocate nothing, so they can do without reference counts on every array they touch.
# Unlike njit, register_jitable does not compile them anew for each constant argument.
_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
helper, inlined = register_jitable(**_BARE), register_jitable(**_BARE, forceinline=True)
