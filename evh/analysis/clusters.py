"""Which items belong together, by the `meta` field that a goal's `cluster` names."""

from collections.abc import Iterator, Mapping
from typing import Any

from evh import findings
from evh.errors import EvhError
from evh.phrases import counted, hint, listed
from evh.project.datasets import Dataset
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.ids import as_text


def clusters_in(dataset: Dataset, field: str) -> dict[str, str]:
    """The cluster of each item that has one value for the field."""
    values = ((item.id, _value(item.meta, field)) for item in dataset)
    return {
        item: text
        for item, value in values
        if value is not None and not isinstance(value, list | dict)
        if (text := as_text(value).strip())
    }


def goal_clusters(project: Project, goal: Goal) -> dict[str, str]:
    """The cluster of every item; empty where the goal has no `cluster`.

    An item without one is refused, since taking it as independent makes intervals too narrow.
    """
    if goal.cluster is None:
        return {}
    dataset, field = project.dataset(goal), goal.cluster
    clusters = clusters_in(dataset, field)
    if len(clusters) == len(dataset):
        return clusters
    known = dict.fromkeys(name for item in dataset for name in _fields(item.meta))
    if field not in known:
        message = f"{goal.path}: `cluster` is {field!r}, but no item has such a meta field"
        fix = hint(field, known) if known else f"give the items of {dataset.path} that field"
        if goal.fields.meta is not None and field not in goal.fields.meta:
            fix += f"; only the fields in `meta` under [fields] of {goal.path} count"
        raise EvhError(findings.UNKNOWN_FIELD, message, fix)
    lacking = [item for item in dataset.positions if item not in clusters]
    message = (
        f"{dataset.path}: {counted(len(lacking), 'item has', 'items have')} no single value for "
        f"{field!r}, which is the `cluster` of {goal.name}: {listed(lacking)}"
    )
    fix = "give each one text or number there; an item that stands alone gets a value of its own"
    raise EvhError(findings.BAD_CLUSTER, message, fix)


def _value(meta: Mapping[str, Any], field: str) -> Any:
    if field in meta:
        return meta[field]
    outer, _, inner = field.partition(".")
    return _value(meta[outer], inner) if isinstance(meta.get(outer), dict) else None


def _fields(meta: Mapping[str, Any]) -> Iterator[str]:
    for name, value in meta.items():
        if isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in _fields(value))
        else:
            yield name
