"""Rows that lie inside a JSON document: in a list, or under their ids as keys."""

from collections.abc import Iterator, Sequence
from typing import Any

from evh import findings
from evh.errors import EvhError
from evh.tables.table import Row, folded, reach

WHOLE = "."
"""The path of the document itself."""
KEY, VALUE = "key", "value"
"""The fields that hold a keyed row's key, and a value that is not an object."""

_DEEPEST = 4
_MOST_KEYS = 200


def rows_at(document: Any, path: str, name: str, wanted: Sequence[str]) -> tuple[list[Any], bool]:
    """The rows, and whether they were keyed."""
    found = document if path == WHOLE else reach(document, path)
    if isinstance(found, list):
        return found, False
    if not isinstance(found, dict):
        cause = "has nothing" if found is None else "has a single value, and no rows,"
        fix = rows_advice(document, wanted) or "name a list of rows, or an object of rows by id"
        raise EvhError(findings.NO_FIELD, f"{name} {cause} at {path!r}", fix)
    outer = path.rpartition(".")[0]
    parent = reach(document, outer) if outer else document
    return list(_keyed_rows(found, parent if isinstance(parent, dict) else {})), True


def _keyed_rows(keyed: dict[str, Any], parent: dict[str, Any]) -> Iterator[Row]:
    """A list under a key is several rows. Neighbours of the same shape are further fields."""
    shape = _shape(keyed)
    columns = {n: c for n, c in parent.items() if isinstance(c, dict) and _shape(c) == shape}
    for key, held in keyed.items():
        for position, value in enumerate(held if isinstance(held, list) else [held]):
            own = value if isinstance(value, dict) else {VALUE: value}
            beside = {
                name: column[key][position] if isinstance(held, list) else column[key]
                for name, column in columns.items()
                if column is not keyed or own is not value
            }
            yield beside | own | {KEY: key}


def _shape(keyed: dict[str, Any]) -> dict[str, int | None]:
    return {key: len(held) if isinstance(held, list) else None for key, held in keyed.items()}


def rows_advice(document: Any, wanted: Sequence[str]) -> str | None:
    """The flag that takes the likeliest rows, or a few to choose from."""
    names = {folded(each.partition(".")[0]) for each in wanted}
    fits = {path: len(names & set(map(folded, row))) for path, row in _candidates(document, [])}
    best = [path for path, fit in fits.items() if fit == max(fits.values())]
    return f"add {' or '.join(f'--rows {path}' for path in best[:4])}" if best else None


def _candidates(value: Any, steps: list[str]) -> Iterator[tuple[str, Row]]:
    """Each path that may hold rows, with the first of them."""
    path = ".".join(steps) or WHOLE
    if isinstance(value, list) and value and isinstance(value[0], dict) and steps:
        yield path, value[0]
    if not isinstance(value, dict) or not value:
        return
    held = list(value.values())[:_MOST_KEYS]
    firsts = [each[0] if isinstance(each, list) and each else each for each in held]
    if all(isinstance(each, dict) for each in firsts):
        # Columns keyed by id look like this too, but their names are few and their keys many.
        alike = all(each.keys() & firsts[0].keys() for each in firsts)
        if alike and len(firsts) > 1:
            yield path, firsts[0]
            if len(value) > len(firsts[0]) or isinstance(held[0], list):
                return
    elif steps and _are_ids(value) and not any(isinstance(each, dict) for each in firsts):
        yield path, {steps[-1]: None, VALUE: None}
        return
    if len(steps) < _DEEPEST:
        for key in list(value)[:_MOST_KEYS]:
            yield from _candidates(value[key], [*steps, key])


def _are_ids(keyed: dict[str, Any]) -> bool:
    """As against the names of settings."""
    are_lists = all(isinstance(each, list) for each in keyed.values())
    return len(keyed) > 1 and (are_lists or all(any(map(str.isdigit, key)) for key in keyed))
