"""How the rules of a goal, as opposed to its scores, differ between two versions of its file."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import asdict, replace

from evh.errors import EvhError
from evh.project.goals import Goal
from evh.project.project import Project

_DECIDING_KEYS = ("axis", "min_coverage", "cluster", "gate")


class RuleChange(Struct):
    rule: str
    """Such as `false_alarm.limit`."""
    before: float | str | None
    after: float | str | None


def rule_changes(before: Goal, after: Goal) -> list[RuleChange]:
    old, new = _rules(before), _rules(after)
    changed = (rule for rule in {**old, **new} if old.get(rule) != new.get(rule))
    return [RuleChange(rule, old.get(rule), new.get(rule)) for rule in changed]


def with_committed_rules(project: Project, goal: Goal) -> Goal:
    """The goal with the rules of its last commit, if it has a readable one."""
    git = project.git
    if git.prefix is not None and goal.path in git.uncommitted(goal.path, ignored=False):
        with suppress(EvhError):
            committed = project.at("HEAD").goal(goal.name)
            return replace(goal, **{key: getattr(committed, key) for key in _DECIDING_KEYS})
    return goal


def _rules(goal: Goal) -> dict[str, float | str | None]:
    rules: dict[str, float | str | None] = {
        "dataset": goal.dataset,
        "where": goal.where_text or None,
        "decides": goal.deciding.key,
        "min_coverage": goal.min_coverage,
        "min_kappa": goal.min_kappa,
        "cluster": goal.cluster,
        "gate.rule": goal.gate.rule,
    }
    for axis in goal.axes:
        stated = asdict(axis) | {"better": axis.direction, "corrected": str(axis.corrected).lower()}
        del stated["weights"]
        stated |= {f"weights.{group}": w for group, w in axis.weights.items() if w != 1}
        usual = {
            "measure": axis.key,
            "name": axis.name,
            "decides": axis.decides,
            "aggregate": "mean",
            "positive": "true",
            "corrected": "false",
        }
        rules |= {f"{axis.key}.{k}": v for k, v in stated.items() if v != usual.get(k)}
    return rules
