"""The goal that an import goes into, and the file that is written for a new one."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.importers.results import ImportedTask
from evh.phrases import listed
from evh.project import rubrics
from evh.project.config import toml_string
from evh.project.goals import NAME_RULE, Goal
from evh.project.project import Project
from evh.records.ids import is_name
from evh.store.portable_names import require_portable
from evh.usercode.code import existing_file

_EXACT_FAILS = "builtin:exact scores those items 0"


def goal_for(
    project: Project,
    name: str,
    task: ImportedTask,
    scorer: str | None,
    dataset: str | None,
    better: str | None,
) -> tuple[Goal, list[Finding]]:
    for given in filter(None, (name, dataset)):
        if not is_name(given):
            raise EvhError(findings.BAD_NAME, f"{given!r} cannot name a goal or dataset", NAME_RULE)
    path = project.goal_path(name)
    project.store.require_portable_goal(name)
    if not project.tree.is_file(path):
        if project.dataset_path(dataset or name) is None:
            require_portable(dataset or name, "a dataset", project.dataset_names())
        new = Goal(name=name, path=path, dataset=dataset or name, scorer=scorer)
        return replace(new, answer_field=task.answer_field), []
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


def unlike_the_tool(goal: Goal, task: ImportedTask) -> Iterator[Finding]:
    """Where the goal's file reads a measure otherwise than the tool that made it."""
    for axis in goal.axes:
        if axis.measure in task.lower_is_better and axis.sign > 0:
            message = (
                f"the log says that lower is better for {axis.measure}, and {goal.path} does not"
            )
            yield Finding(findings.LOWER_IS_BETTER, message, 'set better = "lower" on its axis')
    if task.aggregate and all(axis.aggregate != task.aggregate for axis in goal.axes):
        message = f"the log combines passes by {task.aggregate}, and no axis of {goal.path} does"
        fix = f"set aggregate = {toml_string(task.aggregate)} on its axis"
        yield Finding(findings.GOAL_UNCHANGED, message, fix)
    is_builtin = (goal.scorer or "").startswith("builtin:")
    if is_builtin and task.answer_field and not goal.answer_field:
        message = (
            f"the expected values are about each output's `{task.answer_field}`, not all of it"
        )
        fix = f"set answer_field = {toml_string(task.answer_field)} in {goal.path}"
        yield Finding(findings.GOAL_UNCHANGED, message, fix)
    if goal.scorer == "builtin:exact" and _has_alternatives(task):
        message = (
            f"{goal.name}: some expected values list several right answers, and {_EXACT_FAILS}"
        )
        yield Finding(
            findings.LISTED_ANSWERS, message, f'set scorer = "builtin:normalized" in {goal.path}'
        )


def _has_alternatives(task: ImportedTask) -> bool:
    return any(
        isinstance(result.case.expected, list)
        and (task.answer_field or isinstance(result.output, str))
        for arm in task.arms
        for result in arm.passes[0]
    )


def goal_text(
    goal: Goal, task: ImportedTask, measures: list[str], better: str | None, has_outputs: bool
) -> bytes:
    is_rubric = has_outputs and (goal.scorer or "").endswith(rubrics.SUFFIXES)
    deciding = rubrics.TOTAL if is_rubric else next(iter(measures), "score")
    is_tools = deciding in task.measures and not (goal.scorer and has_outputs)
    usual = "lower" if is_tools and deciding in task.lower_is_better else "higher"
    lines = [f"dataset = {toml_string(goal.dataset)}"]
    if goal.scorer:
        lines.append(f"scorer = {toml_string(goal.scorer)}")
    elif has_outputs:
        lines += [
            "# To score the outputs yourself, name a scorer here and one of its measures below,",
            "# then run `evh rescore`.",
            f'# scorer = "scorers/{goal.name}.py"',
        ]
        if _has_alternatives(task):
            lines += [
                f"# Some expected values list several right answers: {_EXACT_FAILS},",
                "# and builtin:normalized accepts any of the answers.",
            ]
    if goal.answer_field:
        lines.append(f"answer_field = {toml_string(goal.answer_field)}")
    lines += [
        "",
        "[[axis]]",
        f"measure = {toml_string(deciding)}",
        f"better = {toml_string(better or usual)}",
    ]
    if is_tools and task.aggregate and deciding == task.measures[0]:
        lines.append(f"aggregate = {toml_string(task.aggregate)}")
    lower = dict.fromkeys(task.lower_is_better if is_tools else (), " (lower is better)")
    if others := [toml_string(name) + lower.get(name, "") for name in measures if name != deciding]:
        lines += ["", f"# Also measured: {listed(others, 12)}"]
    return "\n".join([*lines, ""]).encode()
