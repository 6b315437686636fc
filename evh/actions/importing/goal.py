"""The goal that an import goes into, and the file that is written for a new one."""

from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import listed
from evh.project import rubrics
from evh.project.config import toml_string
from evh.project.goals import NAME_RULE, Goal
from evh.project.project import Project
from evh.records.ids import is_name
from evh.usercode.code import existing_file


def goal_for(
    project: Project, name: str, scorer: str | None, dataset: str | None, better: str | None
) -> tuple[Goal, list[Finding]]:
    for given in filter(None, (name, dataset)):
        if not is_name(given):
            raise EvhError(findings.BAD_NAME, f"{given!r} cannot name a goal or dataset", NAME_RULE)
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
            findings.GOAL_UNCHANGED,
            f"{path} is left as it is, and its `{key}` is not {given}",
            f"set {key} = {toml_string(given)} there",
        )
        for key, (given, stated) in asked.items()
        if given not in (None, stated)
    ]
    return replace(scored_by(goal, scorer), dataset=dataset or goal.dataset), notes


def scored_by(goal: Goal, scorer: str | None) -> Goal:
    """The goal with another scorer, which the options of its own are not meant for."""
    return (
        goal if scorer in (None, goal.scorer) else replace(goal, scorer=scorer, scorer_options={})
    )


def scorer_named(project: Project, given: str | PathLike[str], start: Path) -> str:
    """A scorer as a goal file names it. A path is tried from `start`, then from the root."""
    if isinstance(given, str) and given.startswith("builtin:"):
        return given
    path = start / given
    name = project.relative(path) if path.exists() else Path(given).as_posix()
    return existing_file(project.tree, name, "the scorer's path")


def goal_text(goal: Goal, measures: list[str], better: str | None, has_outputs: bool) -> bytes:
    is_rubric = has_outputs and (goal.scorer or "").endswith(rubrics.SUFFIXES)
    deciding = rubrics.TOTAL if is_rubric else next(iter(measures), "score")
    lines = [f"dataset = {toml_string(goal.dataset)}"]
    if goal.scorer:
        lines.append(f"scorer = {toml_string(goal.scorer)}")
    elif has_outputs:
        lines += [
            "# To score the outputs yourself, name a scorer here and one of its measures below,",
            "# then run `evh rescore`.",
            f'# scorer = "scorers/{goal.name}.py"',
        ]
    lines += [
        "",
        "[[axis]]",
        f"measure = {toml_string(deciding)}",
        f"better = {toml_string(better or 'higher')}",
    ]
    if others := [toml_string(name) for name in measures if name != deciding]:
        lines += ["", f"# Also measured: {listed(others, 12)}"]
    return "\n".join([*lines, ""]).encode()
