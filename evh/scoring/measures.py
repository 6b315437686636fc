"""What a scorer may return, and the row that it becomes."""

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

from evh.records.rows import USAGE_MEASURES, Classes, Gap, Score, ScoreRow, Unscored, Value

_LARGEST = 1e100
"""Past this a number stands for infinity, and its square would overflow an interval."""


def to_row(item_id: str, returned: Any) -> ScoreRow:
    """Raises TypeError for anything that is not plainly a measure."""
    if not isinstance(returned, dict | Mapping):
        only = to_value("score", returned)
        if isinstance(only, Gap):
            return ScoreRow(item_id, "unevaluated", gap=only)
        row = ScoreRow(item_id, measures={"score": only})
        if type(returned) is Score and returned.why:
            row.why = {"score": reason_text(returned.why)}
        return row
    row = ScoreRow(item_id)
    for name, given in returned.items():
        if type(name) is not str or not name:
            raise TypeError(f"score() returned the key {name!r}; a measure's name is text")
        if name in USAGE_MEASURES:
            raise TypeError(f"score() returned `{name}`, which comes from the run; rename it")
        value = to_value(name, given)
        if isinstance(value, Gap):
            row.gaps = {**(row.gaps or {}), name: value}
        else:
            row.measures[name] = value
            if type(given) is Score and given.why:
                row.why = {**(row.why or {}), name: reason_text(given.why)}
    return row


def reason_text(why: object) -> str:
    """A lone surrogate in it must not become an error."""
    return str(why).encode(errors="backslashreplace").decode()


def plain_number(number: float) -> int | float:
    """1.0 is stored as 1, so that equal scores are equal bytes."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def to_value(name: str, given: Any) -> Value | Gap:
    if given is True or given is False:
        return int(given)
    given = _unboxed(given)
    if isinstance(given, int | float | Real | Decimal):
        if abs(number := float(given)) < _LARGEST:
            return plain_number(number)
        return Gap("not_finite", f"the scorer gave {given} for `{name}`")
    if given is None:
        return Gap("unscored", f"the scorer gave None for `{name}`")
    if isinstance(given, Score):
        if given.value is None and given.why:
            return Gap("unscored", reason_text(given.why))
        return to_value(name, given.value)
    if isinstance(given, Unscored):
        return Gap(str(given.code), str(given.reason))
    if isinstance(given, Classes):
        return _classes(name, given.predicted, given.actual)
    if isinstance(given, dict) and given.keys() == {"predicted", "actual"}:
        return _classes(name, given["predicted"], given["actual"])
    raise TypeError(
        f"score() returned a {type(given).__name__} for `{name}`; a measure is a bool, a number, "
        "evh.Score(value, why), evh.Classes(predicted, actual) or evh.Unscored(reason)"
    )


def _classes(name: str, *pair: Any) -> Classes | Gap:
    if any(each is None for each in pair):
        return Gap("unscored", f"the scorer gave None as a class of `{name}`")
    plain = map(_unboxed, pair)
    return Classes(*(str(each).lower() if isinstance(each, bool) else str(each) for each in plain))


def _unboxed(given: Any) -> Any:
    """A NumPy scalar, or a tensor of no dimensions, as the Python value in it."""
    return given.item() if getattr(given, "shape", None) == () else given
