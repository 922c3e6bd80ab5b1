"""numba compilation with a disk cache that follows edits and survives damage and full disks."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from benchmark.estimators._numerics.kernel_cache import choose_cache_root, delete_if_damaged

# Lets sums vectorise. NaN and infinity keep their meaning, so divergence can still be seen.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile like `numba.njit`; use as `@kernel` or `@kernel(inline="always")`."""
    if function is None:
        return partial(kernel, **options)
    defaults: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": FAST_MATH}
    defaults["no_cfunc_wrapper"] = True  # it serves only kernels that are passed as values
    cache_root = choose_cache_root(inspect.getfile(function))
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, cache_root
    try:
        compiled: Any = numba.njit(cache=bool(cache_root), **(defaults | options))(function)
    finally:
        config.CACHE_DIR = previous
    if cache_root:
        delete_if_damaged(compiled.stats.cache_path)
    return compiled


# For kernels that neither make nor return arrays: counting references would slow small inputs.
in_place = kernel(_nrt=False)
# The same, for those that only other kernels call, which then compile sooner.
internal = kernel(_nrt=False, no_cpython_wrapper=True)
# With no fast-math either: the order of operations is chosen for its latency and its rounding.
inlined = kernel(_nrt=False, no_cpython_wrapper=True, forceinline=True, fastmath=False)
