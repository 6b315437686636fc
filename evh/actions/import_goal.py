"""The goal that an import goes into, and the file that is written for a new one."""

from msgspec.structs import replace

from evh.errors import EvhError, Finding
from evh.project.config import toml_string
from evh.project.goals import NAME_RULE, Goal
from evh.project.project import Project
from evh.records.ids import is_name


def goal_for(
    project: Project, name: str, scorer: str | None, dataset: str | None, better: str | None
) -> tuple[Goal, list[Finding]]:
    for given in filter(None, (name, dataset)):
        if not is_name(given):
            raise EvhError("bad-name", f"{given!r} cannot name a goal or dataset", NAME_RULE)
    path = project.goal_path(name)
    if not project.tree.is_file(path):
        return Goal(name=name, path=path, dataset=dataset or name, scorer=scorer), []
    goal = project.goal(name)
    direction = "higher" if goal.deciding.sign > 0 else "lower"
    asked = {
        "scorer": (scorer, goal.scorer),
        "dataset": (dataset, goal.dataset),
        "better": (better, direction),
    }
    notes = [
        Finding(
            "goal-unchanged",
            f"{path} is left as it is, and its `{key}` is not {given}",
            f"set {key} = {toml_string(given)} there",
        )
        for key, (given, stated) in asked.items()
        if given not in (None, stated)
    ]
    return replace(goal, scorer=scorer or goal.scorer, dataset=dataset or goal.dataset), notes


def goal_text(goal: Goal, measures: list[str], better: str | None) -> bytes:
    scorer = f"scorer = {toml_string(goal.scorer or f'scorers/{goal.name}.py')}"
    lines = [
        f"dataset = {toml_string(goal.dataset)}",
        scorer if goal.scorer else f"# {scorer}",
        "",
        "[[axis]]",
        f"measure = {toml_string(measures[0] if measures else 'score')}",
        f"better = {toml_string(better or 'higher')}",
    ]
    return "\n".join([*lines, ""]).encode()
