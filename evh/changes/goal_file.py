"""How the rules of a goal, as opposed to its scores, differ between two versions of its file."""

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import asdict, replace

from evh.errors import EvhError
from evh.project.goals import Goal
from evh.project.project import Project
from evh.project.renamed_project import RenamedProject
from evh.records.runs import Run

if TYPE_CHECKING:
    from evh.project.suites import Suite

Rules = dict[str, float | str | None]
_DECIDING_KEYS = ("axis", "min_coverage", "cluster", "gate")


class RuleChange(Struct):
    rule: str
    """Such as `false_alarm.limit`."""
    before: float | str | None
    after: float | str | None


def rule_changes(before: Goal, after: Goal) -> list[RuleChange]:
    return _changes(_rules(before), _rules(after))


def suite_rule_changes(before: "Suite", after: "Suite | None") -> list[RuleChange]:
    """A part that came or left has a `weight` on one side only."""
    return _changes(_suite_rules(before), _suite_rules(after) if after else {})


def renames_since(then: Project | None, goal: str) -> list[RuleChange]:
    """What the goal and its arms were called at a commit, where they have other names now."""
    if not isinstance(then, RenamedProject) or (old := then.old_name_of(goal)) is None:
        return []
    runs = then.as_named.store.ledger(old).of(Run)
    arms = {arm: then.new_names(old, arm)[1] for arm in sorted({run.record.arm for run in runs})}
    names = [("name", old, goal), *(("an arm's name", *each) for each in arms.items())]
    return [RuleChange(*each) for each in names if each[1] != each[2]]


def with_committed_rules(project: Project, goal: Goal) -> Goal:
    """The goal with the rules of its last commit, if it has a readable one."""
    git = project.git
    if git.prefix is not None and goal.path in git.uncommitted(goal.path, ignored=False):
        with suppress(EvhError):
            committed = project.before("HEAD").goal(goal.name)
            return replace(goal, **{key: getattr(committed, key) for key in _DECIDING_KEYS})
    return goal


def _changes(old: Rules, new: Rules) -> list[RuleChange]:
    changed = (rule for rule in {**old, **new} if old.get(rule) != new.get(rule))
    return [RuleChange(rule, old.get(rule), new.get(rule)) for rule in changed]


def _suite_rules(suite: "Suite") -> Rules:
    rules: Rules = {}
    for part in suite.part:
        rules[f"{part.goal}.weight"] = part.weight
        rules[f"{part.goal}.scale"] = part.scale and "{:g} to {:g}".format(*part.scale)
    return rules


def _rules(goal: Goal) -> Rules:
    rules: Rules = {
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
