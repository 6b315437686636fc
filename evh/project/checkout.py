"""Where the files on disk, and what a commit holds or would hold, are not the same."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from posixpath import basename
from typing import TYPE_CHECKING

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import listed, shell_line
from evh.store.git import Git, Submodule

if TYPE_CHECKING:
    from evh.project.project import Project


def require_submodules(project: "Project") -> None:
    """One that is not checked out is an empty folder, which would read as an empty store."""
    for path, submodule, outer in _data_submodules(project):
        if not submodule.is_checked_out:
            message = f"the submodule {path} is not checked out, and the project's data lie in it"
            raise EvhError(findings.MISSING_SUBMODULE, message, _update(outer, submodule))


def submodules_behind(project: "Project") -> Iterator[Finding]:
    """`git switch` and `git merge` leave a submodule as it was, with another branch's results."""
    for path, submodule, outer in () if project.revision else _data_submodules(project):
        if not submodule.git.builds_on(submodule.recorded):
            message = (
                f"the submodule {path} lacks {submodule.recorded[:12]}, the commit that this "
                "branch has for it"
            )
            yield Finding(findings.SUBMODULE_BEHIND, message, _update(outer, submodule))


def submodules_to_push(project: "Project", committed: list[str]) -> Iterator[Finding]:
    for submodule in project.git.submodules:
        if any(map(submodule.overlaps, committed)):
            git = submodule.git
            push = shell_line(["git", "-C", str(git.root), "push", git.remote()])
            message = f"the commit names one in the submodule {submodule.path}, which others need"
            fix = f"before you push this branch: {push} HEAD:refs/heads/BRANCH"
            yield Finding(findings.PUSH_SUBMODULE, message, fix)


def with_link_targets(project: "Project", paths: Iterable[str]) -> list[str]:
    """A symbolic link is of no use in a clone without the file that it leads to."""
    found = []
    for path in dict.fromkeys(paths):
        file = project.root / path
        if project.tree.real_path(path) == path:
            found.append(path)
            continue
        # Git knows a link to a folder as one file, and no path through it.
        links = (each for each in (file, *file.parents) if each.is_symlink())
        places = (*(link.parent.resolve() / link.name for link in links), file.resolve())
        found += (Path(os.path.relpath(each, project.root)).as_posix() for each in places)
    return list(dict.fromkeys(found))


def unkept_files(project: "Project", paths: Iterable[str]) -> Iterator[Finding]:
    """For files that results rest on, and that no commit would take along."""
    git = project.git
    if project.revision or git.prefix is None:
        return
    present = [p for p in with_link_targets(project, paths) if os.path.lexists(project.root / p)]
    # A project that keeps its text out of Git keeps its datasets out on purpose.
    private = _data_paths(project)[1:] if project.store.private else []
    wanted = [p for p in present if not any(f"{p}/".startswith(f"{each}/") for each in private)]
    unkept = git.unkept(filter(git.holds, wanted))
    ignored = git.ignored(unkept) if unkept else {}
    by_rule: dict[tuple[Path, str], list[str]] = defaultdict(list)
    for path, rule in sorted(ignored.items()):
        by_rule[(project.root / path).parent, rule].append(path)
    for (folder, rule), hidden in by_rule.items():
        message = f"a clone will lack {listed(hidden, 3)}, which Git ignores because of {rule}"
        add = ["git", "-C", str(folder), "--literal-pathspecs", "add", "--force", "--"]
        yield Finding(findings.UNKEPT_FILE, message, shell_line([*add, *map(basename, hidden)]))
    if outside := [p for p in wanted if p not in ignored and (p in unkept or not git.holds(p))]:
        message = f"a clone will lack {listed(outside, 3)}, outside this repository"
        fix = "put a copy in the repository, or add the one that holds it as a submodule"
        yield Finding(findings.UNKEPT_FILE, message, fix)


def _data_paths(project: "Project") -> list[str]:
    """The store first, then wherever else datasets and golden files lie."""
    linked: list[str] = []
    folder = project.root / project.dataset_roots[0]
    with suppress(OSError):
        linked += (project.relative(each) for each in folder.iterdir() if each.is_symlink())
    return [project.store.folder, *project.dataset_roots, project.relative(folder), *linked]


def _data_submodules(project: "Project") -> Iterator[tuple[str, Submodule, Git]]:
    """Those that hold data, each with its path from the root and the repository that holds it."""
    if not project.git.submodules:
        return
    pending = [("", project.git, _data_paths(project))]
    while pending:
        way, outer, paths = pending.pop()
        for submodule in outer.submodules:
            if inner := [submodule.inner(path) for path in paths if submodule.overlaps(path)]:
                yield way + submodule.path, submodule, outer
                if submodule.is_checked_out:
                    pending.append((f"{way}{submodule.path}/", submodule.git, inner))


def _update(outer: Git, submodule: Submodule) -> str:
    update = ["submodule", "update", "--init", "--recursive", "--", submodule.path]
    return shell_line(["git", "-C", str(outer.root), *update])
