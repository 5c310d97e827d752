"""Decorators and argument types for the compiled loops.

Compiled code calls only what stands in its own file: numba's cache misses a change elsewhere.
"""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.types import Array, float64

BLOCK = 256  # rows handled together, so that they stay in the cache
TABLE = Array(float64, 2, "A", readonly=True)


def given(dtype: Any, n_dimensions: int = 1) -> Array:
    return Array(dtype, n_dimensions, "C", readonly=True)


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
_BARE: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
helper, inlined = numba.njit(**_BARE), numba.njit(**_BARE, forceinline=True)
