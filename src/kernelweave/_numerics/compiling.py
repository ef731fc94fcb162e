"""Compiling loops with Numba, once for each installation."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from inspect import isfunction
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import caching, event
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
#: A function that makes no array has no references to count, and no array expressions to fuse.
_LOOP: Any = {"_nrt": False, "no_rewrites": True}
_IN_ORDER, _REORDERED = {"contract"}, {"contract", "reassoc"}


def compiled(function: F) -> F:
    """Compile a function whose sums may be reordered, which lets them vectorise."""
    return _compile(function, fastmath=_REORDERED)


def compiled_in_order(function: F) -> F:
    """Compile a function whose result depends on the order of its operations."""
    return _compile(function, fastmath=_IN_ORDER)


def compiled_loop(function: F) -> F:
    """The same as `compiled`, for a function that makes no array, and so counts no references.

    Otherwise every slice and field costs an atomic operation, which short loops cannot hide.
    """
    return _compile(function, fastmath=_REORDERED, **_LOOP)


def compiled_loop_in_order(function: F) -> F:
    """The same as `compiled_in_order`, for a function that makes no array."""
    return _compile(function, fastmath=_IN_ORDER, **_LOOP)


def inlined(function: F) -> F:
    """A step that is compiled as part of its caller, and so under the caller's options.

    Numba otherwise optimises it and makes machine code twice: alone, and within the caller.
    """
    return cast(F, njit(inline="always")(function))


def callee(function: F) -> F:
    """A `compiled_loop` that compiled code calls from several places.

    It has no wrapper or cache of its own, and a call from Python is not compiled.
    """
    return register_jitable(fastmath=_REORDERED, **_LOOP, **_OPTIONS)(function)


def _compile(function: F, **options: Any) -> F:
    dispatcher: Any = njit(**_OPTIONS, **options)(function)
    # With no folder to write to, each process compiles for itself.
    with suppress(RuntimeError, OSError):
        dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(caching.FunctionCache):
    """Numba's cache, except that a full disk does not fail the call that compiled.

    It also goes stale with the files of imported functions, which Numba itself does not notice.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        known = (getattr(x, "py_func", x) for x in function.__globals__.values() if callable(x))
        # Functions of other packages are not compiled into ours.
        package = function.__module__.rpartition(".")[0].partition(".")[0]
        ours = (x for x in known if isfunction(x) and x.__module__.startswith(package))
        files = {x.__code__.co_filename for x in ours}
        stamps = [sha256(Path(file).read_bytes()).digest() for file in sorted(files)]
        self._cache_file._source_stamp = self._cache_file._source_stamp, stamps

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            # The index is written first, and may now name a file that holds older code.
            with suppress(OSError):
                os.remove(self._cache_file._index_path)


class _Watcher(event.Listener):
    """Explains the pause, and shortens it. Numba reports no loads from its cache."""

    has_spoken = False
    #: The compilation during which garbage is not collected.
    _paused_for: Any = None

    def on_start(self, event: Any) -> None:
        dispatcher = event.data["dispatcher"]
        if not dispatcher.py_func.__module__.startswith("kernelweave."):
            return
        if not self.has_spoken:
            self.has_spoken = True
            is_kept = dispatcher.stats.cache_path is not None
            later = "later runs reuse it" if is_kept else "set NUMBA_CACHE_DIR to keep it"
            print(f"kernelweave is compiling its solver; {later}.", file=sys.stderr)
        # Numba makes millions of objects, and frees few of them before it has finished.
        if gc.isenabled():
            self._paused_for = dispatcher
            gc.disable()

    def on_end(self, event: Any) -> None:
        if event.data["dispatcher"] is self._paused_for:
            self._paused_for = None
            gc.enable()


event.register("numba:compile", _Watcher())
