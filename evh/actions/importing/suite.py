"""The suite over the goals of an import that holds several tasks."""

from collections.abc import Mapping
from functools import partial

from msgspec import Struct

from evh import findings
from evh.analysis.leaderboard import Leaderboard
from evh.analysis.suites.leaderboard import joined, suite_leaderboard
from evh.analysis.suites.terms import is_share
from evh.analysis.view import View
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import listed
from evh.project.config import toml_string
from evh.project.project import Project
from evh.project.suites import Part, Suite
from evh.records.ids import free_name


class ImportedSuite(Struct, kw_only=True):
    goal: str
    parts: list[str]
    created: list[str]
    """Its file, unless that was there already."""
    view: View


def suite_over(
    project: Project, goals: Mapping[str, Leaderboard], name: str | None, notes: list[Finding]
) -> ImportedSuite | None:
    """A suite that has these goals already is left as it is. It adds to `notes`."""
    try:
        suite, created = _existing(project, goals, name), []
        if suite is None and project.store.format == 1:
            message = f"no suite joins these {len(goals):,} goals: an older evh could not read it"
            fix = "for one score over them, set format = 2 in evh.toml, and import them again"
            notes.append(Finding(findings.NO_SUITE, message, fix))
            return None
        if suite is None:
            suite = _new(project, goals, name)
            project.store.write(suite.path, _text(suite))
            project.forget()
            created.append(suite.path)
        view = suite_leaderboard(project, suite, goals).view
    except EvhError as error:  # The runs are stored.
        message = f"no suite joins these goals: {error.finding.message}"
        notes.append(Finding(findings.NO_SUITE, message, error.finding.fix))
        return None
    if lacking := [goal for goal in goals if goal not in suite.goal_names]:
        message = f"the suite {suite.name} leaves out {listed(lacking)}"
        fix = f"to count it, add [[part]] with goal = {toml_string(lacking[0])} to {suite.path}"
        if created:
            message += ", as only shares from 0 to 1 can be averaged as they are"
            fix += ", and its lowest and highest score, such as scale = [1, 10]"
        notes.append(Finding(findings.NOT_IN_SUITE, message, fix))
    notes += view.notes
    return ImportedSuite(goal=suite.name, parts=suite.goal_names, created=created, view=view)


def _existing(project: Project, goals: Mapping[str, Leaderboard], name: str | None) -> Suite | None:
    if name and project.is_suite(name):
        return project.suite(name)
    wanted = {*_joinable(goals)}
    whole = (suite for suite in project.readable_suites() if wanted <= {*suite.goal_names})
    return min(whole, key=lambda suite: len(suite.part), default=None)


def _new(project: Project, goals: Mapping[str, Leaderboard], name: str | None) -> Suite:
    if not name or not _is_free(project, name):
        name = free_name(f"{name[:38]}-suite" if name else "suite", partial(_is_free, project))
    parts = tuple(Part(goal=goal) for goal in _joinable(goals))
    suite = Suite(name=name, path=project.goal_path(name), part=parts)
    joined(suite, goals)  # A file that gives no score would fail every view and gate.
    return suite


def _joinable(goals: Mapping[str, Leaderboard]) -> list[str]:
    """The shares, if there are several. All the others would need a `scale` beside them."""
    shares = [n for n, each in goals.items() if is_share(each.reader.goal.deciding, each.matrix)]
    return shares if len(shares) > 1 else list(goals)


def _is_free(project: Project, name: str) -> bool:
    """A goal that was deleted or renamed still has its records."""
    return not (project.tree.is_file(project.goal_path(name)) or project.store.record_paths(name))


def _text(suite: Suite) -> bytes:
    head = "# The mean of these goals' scores. `weight = 2` under a part makes it count double.\n"
    parts = (f"\n[[part]]\ngoal = {toml_string(goal)}\n" for goal in suite.goal_names)
    return (head + "".join(parts)).encode()
