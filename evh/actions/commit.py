"""`--commit`: just what a command wrote, with the files that those results rest on."""

from collections.abc import Iterator
from contextlib import suppress

from evh import findings
from evh.errors import EvhError
from evh.identity.instruments import Instruments
from evh.project.project import Project
from evh.project.settings import settings_file
from evh.records.base import Record
from evh.records.runs import Rescore, Run, Scored
from evh.records.steps import RoundOpen
from evh.records.subjects import comes_after
from evh.store import layout
from evh.store.entry import Entry


def commit(project: Project, message: str) -> str | None:
    """Returns the commit's id, or None where Git has nothing to keep."""
    store, git = project.store, project.git
    unkept = tuple(f"{store.folder}/{prefix}" for prefix in layout.UNKEPT_PREFIXES)
    written = [path for path in store.touched if not path.startswith(unkept) and git.holds(path)]
    added = [entry for entry in store.added if entry.path in written]
    if not written:
        return None
    with store.locked():
        pending = git.uncommitted("../" * (git.prefix or "").count("/") or ".", ignored=False)
        wanted = list(dict.fromkeys([*written, *_dependencies(project, added, pending)]))
        ignored = git.ignored(written)
        if lost := next((path for path in written if path in ignored), None):
            message = f"{lost} is written, but Git ignores it, because of {ignored[lost]}"
            raise EvhError(findings.IGNORED_STORE, message, "evh validate")
        paths = [path for path in wanted if path in pending]
        return git.commit(paths, message) if paths else None


def _dependencies(project: Project, added: list[Entry[Record]], pending: set[str]) -> Iterator[str]:
    if not added:
        return
    yield f"{project.store.folder}/.gitattributes"
    if settings_file(project.tree) == "evh.toml":  # pyproject.toml holds other people's edits too.
        yield "evh.toml"
    elif project.git.head() is None or not settings_file(project.at("HEAD").tree):
        yield "pyproject.toml"
    for entry in _with_ancestors(project, added):
        yield from (entry.path, *entry.blob_files)
        if entry.path not in pending:  # What it rests on went in with it; later edits are not its.
            continue
        record = entry.record
        yield project.goal_path(record.goal)
        if isinstance(record, Run | Rescore | RoundOpen):
            yield from record.scorer.files if record.scorer else ()
            with suppress(EvhError):
                yield from project.dataset(project.goal(record.goal), record.dataset).files
        if isinstance(record, Run) and record.instrument.kind != "import":
            with suppress(EvhError, KeyError):
                yield from Instruments(project, project.goal(record.goal)).of(record.arm).files


def _with_ancestors(project: Project, added: list[Entry[Record]]) -> set[Entry[Record]]:
    """A commit with a re-score and without its run would not validate."""
    found, pending = set(added), list(added)
    while pending:
        record = pending.pop().record
        by_id = project.store.ledger(record.goal).by_id
        for earlier in filter(None, map(by_id.get, comes_after(record))):
            unkept = isinstance(earlier.record, Scored) and earlier.record.role in ("smoke", "tune")
            if earlier not in found and not unkept:
                found.add(earlier)
                pending.append(earlier)
    return found
