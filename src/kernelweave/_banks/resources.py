"""The memory, time and threads that a fit may use."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from math import inf
from time import perf_counter
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from kernelweave._banks.headroom import headroom
from kernelweave._wording import size_in_words

T = TypeVar("T")
R = TypeVar("R")

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
#: The share of the budget that stored kernels may take. The solver gets what they leave.
_STORED_SHARE = 0.55
_LONG_JOB = 2_000_000_000
#: Handing a job to a thread takes about as long as copying this many values.
_LEAST_SHARE = 100_000


@dataclass(frozen=True)
class Resources:
    """A budget in bytes, and a number of threads."""

    memory: int
    threads: int = 1
    #: How many float64 values of the budget a bank has taken.
    taken: int = 0
    #: The value of ``perf_counter`` after which long work is cut short.
    deadline: float = inf
    #: Copies share it. Its threads start when they are needed, and end with the last copy.
    _pool: ThreadPoolExecutor | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self._pool is None and self.threads > 1:
            object.__setattr__(self, "_pool", ThreadPoolExecutor(self.threads - 1))

    @classmethod
    def of(cls, max_memory: float | str | None, threads: int = 1) -> "Resources":
        """Read an estimator's ``max_memory``, which by default is half of what is available."""
        if max_memory is None:
            return cls(headroom() // 2, threads)
        if not isinstance(max_memory, str):
            return cls(int(max_memory), threads)
        match = re.fullmatch(r"\s*(\d+\.?\d*)\s*([kmgt]i?|)b?\s*", max_memory.lower())
        if not match or not float(match[1]):
            raise ValueError(
                f"max_memory must be a number of bytes or a size such as '2GB', not {max_memory!r}."
            )
        return cls(int(float(match[1]) * _UNITS[match[2]]), threads)

    @property
    def is_late(self) -> bool:
        return perf_counter() >= self.deadline

    def require(self, values: int, what: str, way_out: str) -> None:
        """Refuse a job whose float64 values are more than the whole budget."""
        if 8 * values > self.memory:
            raise ValueError(
                f"{what} needs at least {size_in_words(8 * values)}, but max_memory is "
                f"{size_in_words(self.memory)}. Raise it, or {way_out}."
            )

    @property
    def stored_values(self) -> int:
        """How many float64 values a bank may keep."""
        return int(_STORED_SHARE * (self.memory // 8 - self.taken))

    @property
    def work_values(self) -> int:
        """The most float64 values in one temporary matrix, of which four may be alive."""
        return (self.memory // 8 - self.taken) // 4

    def rows_at_once(self, width: int, most: int) -> int:
        """How many samples of some width a kernel may be given, with the copies that it makes."""
        return min(max(self.work_values // (4 * width + 1), 64), most)

    def blas_for(self, operations: int) -> AbstractContextManager[object]:
        """Give BLAS the threads for one job, if it is long enough to be worth waking them."""
        is_worth_it = self.threads > 1 and operations > _LONG_JOB
        return blas_threads(self.threads) if is_worth_it else nullcontext()

    def map(self, function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
        """Run tasks that release the GIL, in threads if there are several of both."""
        if self._pool is None or len(tasks) < 2:
            return list(map(function, tasks))
        waiting, results = deque(enumerate(tasks)), {}

        def work() -> None:
            try:
                while job := _next_of(waiting):
                    results[job[0]] = function(job[1])
            finally:
                waiting.clear()

        # The caller works too, and so never waits for a helper that has not begun.
        futures = [self._pool.submit(work) for _ in range(min(self.threads, len(tasks)) - 1)]
        try:
            work()
        finally:
            begun = wait([future for future in futures if not future.cancel()]).done
        for future in begun:
            future.result()
        return [results[k] for k in range(len(tasks))]

    def share(self, function: Callable[[slice], object], count: int, work: int) -> None:
        """Call a function on slices that cover ``count``: several, if ``work`` values merit it."""
        # A thread that is held up leaves its later slices to the others.
        pieces = min(work // _LEAST_SHARE, 2 * self.threads) if self.threads > 1 else 1
        if pieces < 2:
            function(slice(0, count))
        else:
            self.map(function, slices(count, -(-count // (pieces - pieces % 2))))


def _next_of(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def blas_threads(count: int = 1) -> AbstractContextManager[object]:
    """Hold BLAS to some threads.

    A fit gives it one, except for a large factorisation. More would slow its many small calls
    down, and then wait busily on the cores that `Resources.map` needs.
    """
    return _controller().limit(limits=count, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def slices(count: int, step: int) -> list[slice]:
    """Consecutive slices of at most ``step`` items, which cover ``count``."""
    if 0 < count <= step:
        return [slice(0, count)]
    step = max(step, 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
