"""Finding the table in a grid of cells: its titles, header, rows and totals."""

import re
from bisect import bisect
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kernelweave._io.cells import decimal_mark, is_missing, is_number, name_key, number, tidy
from kernelweave._io.faults import FileError, require_size
from kernelweave._io.formats.grid import JOINT, Grid
from kernelweave._io.source import Source
from kernelweave._io.table import Table, numbered
from kernelweave._wording import counted

# The layout is judged from the top left corner, so its cost does not grow with the table.
_HEAD_ROWS = 60
_HEAD_COLUMNS = 200
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_LONG_SEQUENCE = re.compile(r"[A-Z]{20,}|[acgtun]{20,}")


def grid_table(source: Source, grid: Grid, notes: list[str], default_mark: str | None) -> Table:
    """The table in a grid. ``default_mark`` is the decimal mark where no cell tells."""
    if not grid.rows:
        raise FileError(f"{source.origin} is empty.")
    header, body = _split(source, grid, notes)
    if source.transpose:
        header, body = _transposed(source, header, body)
    decimal = source.decimal or decimal_mark(body.sample()) or _untold_mark(body, default_mark)
    if decimal == ",":
        notes.append("read with decimal commas")
    numbers = body.numbers(decimal)
    if _ends_in_totals(body, numbers):
        notes.append(f"skipped the totals in {body.place(-1)}")
        body, numbers = replace(body, rows=body.rows[:-1], lines=body.lines[:-1]), numbers[:-1]
    return _named(source, header, body, numbers, decimal, notes)


def _split(source: Source, grid: Grid, notes: list[str]) -> tuple[list[str] | None, Grid]:
    """The header, if there is one, and the rows of data, all of one width."""
    head = [[tidy(cell) for cell in _corner(row)] for row in grid.rows[:_HEAD_ROWS]]
    top, has_header = _find_top(source, head)
    if top:
        notes.append(f"skipped the title above {grid.place(top)}")
    header = [tidy(cell) for cell in grid.cells(top)] if has_header else None
    start = top + has_header
    body = replace(grid, rows=grid.rows[start:], lines=grid.lines[start:])
    if not body.rows:
        raise FileError(f"{source.origin} has a header and no rows of data.")
    width = _even_out(source.origin, body, header)
    require_size(source.origin, len(body.rows), width)
    if header is not None:
        # R leaves out the name of its column of row names.
        header = header[:width] if len(header) >= width else ["", *header]
    return header, body


def _corner(row: str) -> list[str]:
    return row.split(JOINT, _HEAD_COLUMNS)[:_HEAD_COLUMNS]


def _find_top(source: Source, head: list[list[str]]) -> tuple[int, bool]:
    """The row where the table starts, and whether that is a header."""
    width = Counter(map(len, reversed(head))).most_common(1)[0][0]
    first = 0
    while first < len(head) - 1 and _is_title(head[first], width, head[first + 1 :]):
        first += 1
    if source.header is not None:
        return first, source.header
    numeric = _numeric_columns(head[first + 1 :], width)
    start = first
    while start < min(len(head), first + 30) and _is_above_data(head[start], numeric, width):
        start += 1
    if start == first:
        return first, _heads_columns(source, head[first:], numeric)
    # The first cell does not count, as the IDs often have no heading.
    return max(range(first, start), key=lambda at: len(set(head[at][1 - width :]) - {""})), True


def _is_title(row: list[str], width: int, below: list[list[str]]) -> bool:
    """Whether a row is a comment, or a few words above something fuller."""
    filled = [cell for cell in row if cell]
    if len(row) < width - 1:
        is_brief = len(filled) <= max(2, width // 2) and not all(map(is_number, filled))
        return row[0].startswith("#") or is_brief
    if row[0].startswith(("#", "```")) and len(row) != width:
        return True
    if len(filled) > 1 or is_number(filled[0] if filled else "0") or not row[0]:
        return False
    # One word above two columns is R's header, unless a header follows.
    numeric = _numeric_columns(below[1:], width)
    return width > 2 or (width == 2 and (len(row) == 2 or _is_above_data(below[0], numeric, 2)))


def _numeric_columns(rows: list[list[str]], width: int) -> list[int]:
    """The columns in which most cells that hold anything are numbers."""
    rows = [row for row in rows[len(rows) // 2 :] if len(row) == width]
    columns = ([cell for cell in column if not is_missing(cell)] for column in zip(*rows))  # noqa: B905
    return [at for at, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) > len(cells)]


def _is_word(cell: str) -> bool:
    return not is_number(cell) and number(cell, ".") is None


def _is_above_data(row: list[str], numeric: list[int], width: int) -> bool:
    """Whether a row has words where the data has numbers, or hardly anything at all."""
    row = [""] * (width - len(row)) + row if len(row) == width - 1 else row
    cells = [row[at] for at in numeric if at < len(row)]
    words = sum(map(_is_word, cells))
    return words > 0 and words >= sum(map(is_number, cells))


def _heads_columns(source: Source, rows: list[list[str]], numeric: list[int]) -> bool:
    """Whether a first row that could pass for data is the header."""
    row, below = rows[0], rows[1:]
    expected = frozenset() if source.transpose else source.expected
    if any(name_key(cell) in expected for cell in row if not is_number(cell)):
        return True
    if len(row) > 3 and 2 * len(set(row) & expected) > len(row):
        return True
    if not below:
        return False
    if (
        len(row) == len(below[0]) - 1
        and len(row) == len(below[-1]) - 1
        and any(r[-1] for r in below)
    ):
        return True
    if not row[0] and all(other[0] for other in below) and len({r[0] for r in below}) == len(below):
        return True
    if numeric:
        return _counts_columns(row, numeric) and not _counts_columns(below[0], numeric)
    repeated = sum(
        any(other[at : at + 1] == [cell] for other in below) for at, cell in enumerate(row)
    )
    return not repeated and not any(map(_LONG_SEQUENCE.fullmatch, row))


def _counts_columns(row: list[str], numeric: list[int]) -> bool:
    """Whether a row's numbers run like column numbers, years or wavelengths."""
    cells = [row[at] for at in numeric if at < len(row) and is_number(row[at])]
    steps = [
        b - a for a, b in pairwise(float(number(c.replace(",", "."), ".") or 0) for c in cells)
    ]
    if not steps or not (min(steps) > 0 or max(steps) < 0):
        return False
    counts_up = set(steps) == {1} and ((cells[0] == "0" and len(steps) >= 2) or len(steps) >= 4)
    return counts_up or len(steps) >= 9


def _even_out(origin: str, body: Grid, header: list[str] | None) -> int:
    """Trim empty cells beyond the table's edge, refuse ragged rows, and return the width."""
    widths = [row.count(JOINT) + 1 for row in body.rows]
    used = max(row.rstrip(f"{JOINT} ").count(JOINT) + 1 for row in body.rows)
    if header is None:
        width = min(used, Counter(widths).most_common(1)[0][0])
    else:
        width = max(at for at, name in enumerate([*header[:0], "x", *header[1:]]) if name) + 1
        if min(widths) > width:  # a header without a name for its first or last columns
            width = max(width, min(used, max(len(header), width + 1)))
    for at, found in enumerate(widths):
        if found > width and not any(map(str.strip, (cells := body.cells(at))[width:])):
            body.rows[at] = JOINT.join(cells[:width])
        elif found != width:
            cut = at == len(widths) - 1 and found < width
            raise FileError(
                f"{origin}, {body.place(at)}, has {counted(found, 'cell')} where the table has "
                f"{width:,}. "
                + ("The file may be cut short, or end in a note. " if cut else "")
                + "Give each row a cell for each column, with quotes around any that holds the "
                "separator."
            )
    return width


def _transposed(
    source: Source, header: list[str] | None, body: Grid
) -> tuple[list[str] | None, Grid]:
    """Samples in the columns: the header holds their IDs, and the first column the names."""
    rows = body.rows if header is None else [JOINT.join(["", *header[1:]]), *body.rows]
    first = [tidy(row.partition(JOINT)[0]) for row in body.rows]
    has_names = (header is not None and not header[0]) or not all(map(is_number, first))
    has_names = has_names or (header is not None and name_key(header[0]).endswith("id"))
    if not has_names:
        if header is None:
            return None, body.transposed()
        rows[0] = JOINT.join(header)
        return ["", *numbered(len(body.rows))], Grid(rows).transposed()
    turned = Grid(rows).transposed()
    if len(turned.rows) == 1:
        raise FileError(f"{source.origin} has names in its one column, and no samples beside them.")
    names = first if header is None else ["", *first]
    return names, replace(turned, rows=turned.rows[1:], lines=turned.lines[1:])


def _untold_mark(body: Grid, default: str | None) -> str | None:
    """A cell such as 1,234 cannot be read until some other cell tells."""
    return None if any(re.search(r"\d,\d{3}", row) for row in body.rows if "," in row) else default


def _ends_in_totals(body: Grid, numbers: np.ndarray) -> bool:
    if len(body.rows) < 3:
        return False
    label = tidy(body.cells(-1)[0])
    if _TOTAL.fullmatch(label):
        return not any(tidy(row.partition(JOINT)[0]) == label for row in body.rows[:-1])
    # In any language, totals are the sums of the columns above them.
    corner = numbers[:, :_HEAD_COLUMNS]
    corner = corner[:, ~np.isinf(corner).any(axis=0) & ~np.isnan(corner[-1])]
    with np.errstate(all="ignore"):
        adds_up = np.isclose(np.nansum(corner[:-1], axis=0), corner[-1], rtol=1e-6, atol=0)
    telling = (np.nan_to_num(corner[:-1]) != 0).sum(axis=0) >= 5
    return bool(np.count_nonzero(corner[-1, telling]) >= 2 and adds_up[telling].all())


def _named(
    source: Source,
    header: list[str] | None,
    body: Grid,
    numbers: np.ndarray,
    decimal: str | None,
    notes: list[str],
) -> Table:
    names = numbered(numbers.shape[1])
    if header is None:
        notes.append("no header, so the columns are V1, V2 and so on")
    else:
        # An empty first name stays empty: it marks the IDs.
        names = [header[0], *(new or old for new, old in zip(header[1:], names[1:], strict=True))]
    odd = np.flatnonzero(np.isinf(numbers).any(axis=0)).tolist()
    inside = [line for line in body.empty if body.lines[0] < line < body.lines[-1]]
    return Table(
        source.view_name,
        source.origin,
        names,
        numbers,
        dict(zip((names[at] for at in odd), body.text(odd).T, strict=True)),
        has_header=header is not None,
        decimal=decimal,
        places=(body.unit, body.lines),
        gaps=[bisect(body.lines, line) for line in inside],
        spell=lambda position: body.text([position])[:, 0],
        notes=notes,
    )
