"""Which items belong together, by the `meta` field that a `cluster` or an `average_over` names."""

from collections.abc import Collection

from evh import findings
from evh.errors import EvhError
from evh.phrases import counted, hint, listed
from evh.project.datasets import Dataset
from evh.project.goals import Axis, Goal
from evh.project.meta import require_fields
from evh.project.project import Project


def check_groups(project: Project, goal: Goal) -> None:
    """Refuses a dataset that does not fit the goal's `cluster`, `average_over` or `weights`.

    An item with no cluster would count as independent, which makes intervals too narrow. One with
    no group would not count at all.
    """
    if goal.cluster:
        _require_values(goal, project.dataset_or_outline(goal), "cluster", goal.cluster)
    for axis in goal.axes:
        if axis.average_over:
            dataset = project.dataset_or_outline(goal)
            _require_values(goal, dataset, "average_over", axis.average_over)
            _require_groups(goal, axis, dict.fromkeys(dataset.groups(axis.average_over).values()))


def _require_values(goal: Goal, dataset: Dataset, key: str, field: str) -> None:
    groups = dataset.groups(field)
    if len(groups) == len(dataset):
        return
    require_fields(goal, dataset, key, [field])
    lacking = [item for item in dataset.positions if item not in groups]
    message = (
        f"{dataset.path}: {counted(len(lacking), 'item has', 'items have')} no single value for "
        f"{field!r}, which is the `{key}` of {goal.name}: {listed(lacking)}"
    )
    fix = "give each one text or number there"
    if key == "cluster":
        fix += "; an item that stands alone gets a value of its own"
    raise EvhError(findings.BAD_CLUSTER if key == "cluster" else findings.BAD_GROUP, message, fix)


def _require_groups(goal: Goal, axis: Axis, groups: Collection[str]) -> None:
    for group in axis.weights:
        if group not in groups:
            message = (
                f"{goal.path}: `weights` names {group!r}, but no item of the goal has that value "
                f"for {axis.average_over!r}"
            )
            raise EvhError(findings.BAD_GROUP, message, hint(group, groups))
