"""An item's `meta` fields, as a goal file names them. Dots reach inside objects."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from evh import findings
from evh.errors import EvhError
from evh.phrases import hint

if TYPE_CHECKING:
    from evh.project.datasets import Dataset
    from evh.project.goals import Goal


def meta_value(meta: Mapping[str, Any], field: str) -> Any:
    if field in meta:
        return meta[field]
    outer, _, inner = field.partition(".")
    return meta_value(meta[outer], inner) if isinstance(meta.get(outer), dict) else None


def require_fields(goal: "Goal", dataset: "Dataset", key: str, fields: Iterable[str]) -> None:
    """Refuses a field that no item has. `key` is where the goal file names it."""
    known = dict.fromkeys(name for item in dataset for name in _fields(item.meta))
    for field in fields:
        if field not in known:
            verb = "names" if key == "where" else "is"
            message = f"{goal.path}: `{key}` {verb} {field!r}, but no item has such a meta field"
            fix = hint(field, known) if known else f"give the items of {dataset.path} that field"
            if goal.fields.meta is not None and field not in goal.fields.meta:
                fix += f"; only the fields in `meta` under [fields] of {goal.path} count"
            raise EvhError(findings.UNKNOWN_FIELD, message, fix)


def _fields(meta: Mapping[str, Any]) -> Iterator[str]:
    for name, value in meta.items():
        if isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in _fields(value))
        else:
            yield name
