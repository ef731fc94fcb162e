import gc
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

import kernelweave as kw
from kernelweave._banks import resources
from kernelweave._banks.resources import Resources


def test_tasks_run_at_once_on_threads_that_copies_share():
    first, meeting = Resources(0, threads=3), threading.Barrier(3, timeout=30)

    def meet(task):
        meeting.wait()
        return task, threading.current_thread()

    runs = [own.map(meet, range(6)) for own in (first, replace(first, taken=1))]
    assert [[task for task, _ in run] for run in runs] == [list(range(6))] * 2
    assert len({thread for run in runs for _, thread in run}) == 3


def test_a_task_may_have_tasks_of_its_own():
    own = Resources(0, threads=2)
    assert own.map(lambda n: sum(own.map(abs, range(-n, 0))), range(5)) == [0, 1, 3, 6, 10]


@pytest.mark.parametrize("failing", range(3))
def test_an_error_in_any_thread_is_raised_once_all_have_stopped(failing):
    meeting, running = threading.Barrier(3, timeout=30), set()
    caller = threading.current_thread()

    def task(number):
        running.add(number)
        if number < 3:
            meeting.wait()
        if number != failing and threading.current_thread() is not caller:
            time.sleep(0.1)
        running.remove(number)
        if number == failing:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        Resources(0, threads=3).map(task, range(6))
    assert not running


@pytest.mark.parametrize(("count", "work"), [(1, 10**9), (7, 10**9), (100, 300_000), (100, 10)])
def test_shares_cover_each_item_once(count, work):
    visits = np.zeros(count)
    Resources(0, threads=3).share(lambda part: np.add.at(visits, part, 1), count, work)
    assert (visits == 1).all()


def test_a_fitted_model_keeps_no_thread(rng, monkeypatch):
    monkeypatch.setattr(resources, "_LEAST_SHARE", 1)
    X, before, seen = rng.normal(size=(60, 3)), set(threading.enumerate()), set()
    take = resources._next_of

    def spy(jobs):
        seen.update(set(threading.enumerate()) - before)
        return take(jobs)

    monkeypatch.setattr(resources, "_next_of", spy)
    model = kw.MKLRegressor("simplemkl", n_jobs=2).fit(X, X[:, 0])
    gc.collect()
    for thread in seen:
        thread.join(30)
    assert seen
    assert not any(thread.is_alive() for thread in seen)
    assert model.score(X, X[:, 0]) > 0.9
