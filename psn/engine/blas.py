"""Steps run with one BLAS thread each, so that results do not depend on how many run at once."""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache

import scipy.linalg  # noqa: F401  # loads SciPy's BLAS, so that the limit reaches it
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only when more `modules` are loaded."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's. The first thread to enter sets it, and the last to leave restores it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries(len(sys.modules)).select(user_api="blas").limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def one_openmp_thread() -> AbstractContextManager[object]:
    """For the calling thread alone, from now until the result is left as a context. A plugin may use OpenMP."""
    return _libraries(len(sys.modules)).select(user_api="openmp").limit(limits=1)
