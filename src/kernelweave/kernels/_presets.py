"""The sets of kernels that an estimator's ``kernels`` can name."""

from collections.abc import Callable, Iterator
from itertools import chain

from kernelweave._data.cells import densified
from kernelweave._data.layout import Fields
from kernelweave.kernels._base import Kernel
from kernelweave.kernels._bound import Given
from kernelweave.kernels._families import EachColumn, EachView
from kernelweave.kernels._numeric import Gaussian, Laplacian, Linear, Polynomial
from kernelweave.kernels._terms import Term, Training, expand

#: The bank of Rakotomamonjy et al. (2008), with the widths of their toolbox.
SIMPLEMKL_SHAPES = (
    *(Gaussian(width) for width in (0.5, 1.0, 2.0, 5.0, 7.0, 10.0, 12.0, 15.0, 17.0, 20.0)),
    Linear(),
    Polynomial(2),
    Polynomial(3),
)
_VIEW_SHAPES = tuple(Gaussian(stretch=stretch) for stretch in (0.5, 1.0, 2.0))
_TABLE_SHAPES = (*_VIEW_SHAPES, Laplacian(stretch=0.5), Laplacian(stretch=2.0))
#: A single table with more columns than this gets no kernel for each by default.
_MOST_COLUMNS = 200


def default(training: Training) -> Iterator[Term]:
    """Three Gaussians on each view; for a single table, also two Laplacians and one per column."""
    if not _is_one_small_table(training):
        return _on_views(training, _VIEW_SHAPES)
    return chain(_on_views(training, _TABLE_SHAPES), expand(EachColumn(Gaussian()), training))


def one_class_default(training: Training) -> Iterator[Term]:
    """One width for each input, since one-class weights would run to the widest of several."""
    columns = [EachColumn(Gaussian(stretch=1.2))] * _is_one_small_table(training)
    return expand([EachView(Gaussian(stretch=0.7)), *columns], training)


def _is_one_small_table(training: Training) -> bool:
    fields = training.everything.fields
    return len(training.layout.split(fields)) == 1 and 1 < len(fields) <= _MOST_COLUMNS


def _on_views(training: Training, shapes: tuple[Kernel, ...]) -> Iterator[Term]:
    for scope in EachView(shapes)._scopes(training, training.everything):
        # Where all distances are equal, a second width would be the same kernel again.
        is_nominal = len(scope.fields) == 1 and _is_nominal(training, scope.fields)
        yield from expand(Gaussian() if is_nominal else shapes, training, scope)


def linear(training: Training) -> Iterator[Term]:
    """A linear kernel on each view or, for a single table, on each column."""
    is_single = len(training.layout.split(training.everything.fields)) == 1
    return expand(EachColumn(Linear()) if is_single else EachView(Linear()), training)


def simplemkl(training: Training) -> Iterator[Term]:
    """The paper's 13 kernels on all columns, and then on each column in turn."""
    return expand([SIMPLEMKL_SHAPES, EachColumn(SIMPLEMKL_SHAPES)], training)


def precomputed(training: Training) -> Iterator[Term]:
    """Each of the matrices in X."""
    return expand(EachView(Given()), training)


PRESETS: dict[str, Callable[[Training], Iterator[Term]]] = {
    "linear": linear,
    "simplemkl": simplemkl,
    "precomputed": precomputed,
}


def _is_nominal(training: Training, fields: Fields) -> bool:
    """Whether a column is categorical, or takes no more than two values."""
    if fields[0] in training.layout.non_numeric:
        return True
    column = densified(training.samples.numbers(fields, scaled=False))
    return bool(((column == column.min()) | (column == column.max())).all())
