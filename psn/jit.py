"""The compiler settings and the random stream that all kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and let other threads run meanwhile."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    flags = {"reassoc", "contract", "nsz"}
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function))


def random_stream(*seed: int) -> np.ndarray:
    """State for `uniform` and `below`."""
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@kernel
def uniform(stream: np.ndarray) -> float:
    """A draw from [0, 1) by SplitMix64 (Steele et al., 2014), which inlines where NumPy's does not."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def below(stream: np.ndarray, limit: int) -> int:
    """A draw from 0 … limit − 1."""
    return int(uniform(stream) * limit)
