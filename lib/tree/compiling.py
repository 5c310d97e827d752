"""Decorators and argument types for the compiled loops.

Compiled code calls only `prefetch` and what stands in its own file, since numba's cache misses a
change elsewhere.
"""

import sys
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.types import Array, float64, void
from numba.extending import intrinsic, register_jitable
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
_SHARED: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(*argument_types: Any) -> Callable[[Callable], Any]:
    """An entry point. Fixed types mean one compilation, whatever layout the input has."""

    def compile_or_load(function: Callable) -> Any:
        with event.install_listener("numba:compile", _notice):
            return numba.njit(argument_types, nogil=True, cache=True, **_SHARED)(function)

    return compile_or_load


# Helpers allocate nothing, so they can do without reference counts on every array they touch.
# Unlike njit, register_jitable does not compile them anew for each constant argument.
helper = register_jitable(_nrt=False, **_SHARED)
inlined = register_jitable(_nrt=False, forceinline=True, **_SHARED)


def _prefetch(_: Any, array: Any) -> Any:
    """Ask the processor for the start of an array without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, in every cache, data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [builder.bitcast(start, cgutils.voidptr_t), *hints])

    return void(array), emit


prefetch: Any = intrinsic(_prefetch)
