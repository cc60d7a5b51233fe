"""The numba settings that every kernel shares."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import numba
import numpy as np

_F = TypeVar("_F", bound=Callable[..., Any])

# Kernels release the GIL and run on Python threads, which survive fork and sit well beside torch's
# OpenMP. Of the fast-math flags they allow only fused multiply-add.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}

# numba checks only a kernel's own file for changes, so the files that kernels draw on go into the
# name under which each is cached.
_DRAWN_ON_BY_ALL = ("_util/jit", "_util/simd", "_util/splitmix")
_DRAWN_ON_IN = {
    "_sim/statevector": ("schedule", "scratch", "butterflies", "phases"),
    "_sim/propagation": ("strings", "steps", "search", "graph"),
}

variable: Callable[[int], int] = np.int64  # type: ignore[assignment]
"""Wraps a constant argument, for which numba would otherwise compile the function once more."""


@cache
def _shared_source(module: str) -> int:
    folder = "/".join(module.split(".")[1:-1])
    names = [*_DRAWN_ON_BY_ALL, *(f"{folder}/{name}" for name in _DRAWN_ON_IN.get(folder, ()))]
    package = files("qiskit_fsmetric")
    return zlib.crc32(b"".join((package / f"{name}.py").read_bytes() for name in names))


def kernel(function: _F) -> _F:
    """Compile a function that Python calls, and cache it on disk."""
    function.__qualname__ += f"_{_shared_source(function.__module__):08x}"
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)  # type: ignore
    with suppress(RuntimeError):  # A read-only container may have no place for a cache.
        compiled.enable_caching()
    return compiled


def inlined(function: _F) -> _F:
    """Compile a function that only kernels call, into the body of each."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(forceinline=True, **wrappers, **_OPTIONS)(function)  # type: ignore
