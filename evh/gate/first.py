"""The change that brings a project's first results, which have nothing to be held against."""

from posixpath import basename

from evh import findings
from evh.findings import Finding
from evh.project.project import Project
from evh.store import layout


def has_runs(project: Project) -> bool:
    return any(project.tree.walk(f"{project.store.folder}/{layout.RUNS}"))


def left_behind(project: Project, then: Project) -> Finding | None:
    """A project that was moved has nothing at its new place in the base, as a new one has."""
    assert then.revision
    for path in project.git.removed(then.revision, project.revision):
        is_run = f"/{layout.RUNS}/" in path and layout.short_id_in(path)
        if is_run or basename(path) == "evh.toml" or path.endswith("/"):
            message = f"the base has no results here, but the change removes or moves {path}"
            fix = "the gate cannot follow a project that moves: review and merge that change alone"
            return Finding(findings.MOVED_PROJECT, message, fix)
    return None
