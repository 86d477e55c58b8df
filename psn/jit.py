"""The compiler settings and the random stream that all kernels share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
_STEP = np.uint64(0x9E3779B97F4A7C15)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, cache on disk, and let other threads run meanwhile."""
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # numba tries the package's folder and then the user's cache. If neither can be written, every process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def random_stream(*seed: int) -> np.ndarray:
    """State for `uniform` and `below`."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@kernel
def mixed(state: np.uint64) -> float:
    """The number in [0, 1) that SplitMix64 (Steele et al., 2014) draws from a state."""
    bits = state + _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def uniform(stream: np.ndarray) -> float:
    """A draw from [0, 1), which inlines where NumPy's does not."""
    stream[0] += _STEP
    return mixed(stream[0] - _STEP)


@kernel
def below(stream: np.ndarray, limit: int) -> int:
    """A draw from 0 … limit − 1."""
    return int(uniform(stream) * limit)


@intrinsic
def prefetch(typing_context: Any, array: Any, position: Any) -> Any:
    """Within a kernel: start fetching the element at a flat position, which will be read soon."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, word = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), cgutils.int32_t
        hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        builder.call(
            cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0"),
            [address, word(0), word(3), word(1)],
        )

    return numba.void(array, numba.int64), emit
