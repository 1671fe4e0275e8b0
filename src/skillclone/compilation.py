"""The one decorator that compiles numerical kernels."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Threads may run kernels side by side, and a division by zero gives infinity or NaN.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` with Numba on its first call, and cache that on disk where possible."""
    try:
        return njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # Numba found no writable folder, as in a read-only container
        return njit(function, **_OPTIONS)
