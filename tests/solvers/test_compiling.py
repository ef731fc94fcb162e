import gc
import importlib.util
import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from numba import njit
from numba.core import caching, errors, event

from kernelweave._numerics.compiling import compiled_loop
from kernelweave._numerics.scalars import as_bits, as_float, either, larger, smaller

FLOATS = [-np.inf, -2.5, -0.0, 0.0, 1e-310, 3.0, np.inf, np.nan]
NUMBERS = [FLOATS, np.float32(FLOATS), [-(2**63), -1, 0, 7, 2**63 - 1], np.uint64([0, 1, 2**63])]


@pytest.mark.parametrize("values", [*NUMBERS, [-3, 0.5, 2]])
def test_compiled_choices_are_those_of_python(values):
    def choose(a, b):
        return larger(a, b), smaller(a, b), either(a == b, b, a), either(a < b, b, a)

    compiled = njit(choose)
    for pair in product(values, repeat=2):
        np.testing.assert_array_equal(compiled(*pair), choose(*pair))


@pytest.mark.parametrize(("floats", "integers"), [(np.float64, np.int64), (np.float32, np.int32)])
def test_bits_are_those_of_a_view(floats, integers):
    def there_and_back(x):
        return as_bits(x), as_float(as_bits(x))

    for function, value in product([there_and_back, njit(there_and_back)], floats(FLOATS)):
        np.testing.assert_equal(function(value), (value.view(integers), value))


@pytest.mark.parametrize("was_collecting", [True, False])
def test_garbage_collection_pauses_for_our_compiling_alone_even_if_that_fails(was_collecting):
    class Spy(event.Listener):
        def on_start(self, _):
            seen.append(gc.isenabled())

        def on_end(self, _):
            pass

    def broken(x):
        return x.no_such_field

    for module, expected in (("kernelweave.loops", False), ("theirs", was_collecting)):
        seen, broken.__module__ = [], module
        gc.enable() if was_collecting else gc.disable()
        try:
            with event.install_listener("numba:compile", Spy()), pytest.raises(errors.TypingError):
                compiled_loop(broken)(1)
            assert (seen, gc.isenabled()) == ([expected], was_collecting)
        finally:
            gc.enable()


@pytest.mark.parametrize("kind", ["compiled", "callee"])
def test_code_is_compiled_afresh_when_a_callee_in_another_file_changes(tmp_path, monkeypatch, kind):
    monkeypatch.syspath_prepend(tmp_path)
    head = "from kernelweave._numerics.compiling import callee, compiled\n"
    caller = f"from callee import g\n{head}@compiled\ndef f(x): return g(x)"
    (tmp_path / "caller.py").write_text(caller)
    for amount in (1, 100):
        (tmp_path / "callee.py").write_text(f"{head}@{kind}\ndef g(x): return x + {amount}")
        importlib.invalidate_caches()
        found = importlib.import_module("caller").f(1)
        del sys.modules["caller"], sys.modules["callee"]
        assert found == 1 + amount


def test_code_is_compiled_afresh_when_the_disk_cannot_hold_its_cache(tmp_path, monkeypatch):
    def imported(body):
        lines = "from kernelweave._numerics.compiling import compiled", "@compiled", "def f(x):"
        (path := tmp_path / "loops.py").write_text("\n".join([*lines, f"    return {body}"]))
        specification = importlib.util.spec_from_file_location("loops", path)
        specification.loader.exec_module(module := importlib.util.module_from_spec(specification))
        return module.f

    def fail(*_):
        raise OSError(28, "No space left on device")

    assert imported("x + 1")(1) == 2
    with monkeypatch.context() as full_disk:
        full_disk.setattr(caching.IndexDataCacheFile, "_save_data", fail)
        assert imported("x + 100")(1) == 101
    # The older code's file is still there, and must not be taken for the newer.
    assert imported("x + 100")(1) == 101


def test_the_loops_give_the_same_fit_as_plain_python():
    code = """
import numpy as np, kernelweave as kw
X = np.random.default_rng(0).normal(size=(20, 2))
objective = kw.MKLClassifier(tol=1e-8).fit(X, X[:, 0] * X[:, 1] > 0).result_.objective
"""
    exec(code, compiled := {})
    command, settings = (
        [sys.executable, "-c", f"{code}print(objective)"],
        {"NUMBA_DISABLE_JIT": "1"},
    )
    plain = float(subprocess.check_output(command, env=os.environ | settings))
    assert plain == pytest.approx(compiled["objective"], rel=1e-7)
