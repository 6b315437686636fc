"""Whether what was erased is still gone, and whether an erasure took nothing but text."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import chain

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import listed
from evh.project.project import Project
from evh.records.base import Record
from evh.records.erasures import EVERY_ITEM, Erasure, without_classes, without_text
from evh.records.rows import Classes, OutputHead, ScoreRow
from evh.records.runs import BLOB_KINDS, BlobKind, Run, Scored
from evh.records.text import class_digest
from evh.store import layout
from evh.store.entry import DamagedError, Entry
from evh.store.erased import Erasures
from evh.store.erasing import ErasurePlan, replaced_files
from evh.store.ledger import Ledger

_FINISH = "evh forget"
_REVERT = "revert the commit that added that erasure, then forget again"


def positives_of(project: Project, goal: str) -> set[str]:
    """The classes that a goal's axes name."""
    axes = (axis for each in project.readable_goals() if each.name == goal for axis in each.axes)
    return {axis.positive for axis in axes if axis.positive}


def unerased(project: Project, *, with_blob_store: bool) -> Iterator[Finding]:
    """Text that is back, as after a merge, or that an interrupted `evh forget` has left."""
    store = project.store
    if not store.erasures():
        return
    forgotten = store.forgotten()
    text_paths = set(store.text_paths()) if with_blob_store else set()
    for goal in store.goal_names():
        try:
            if places := _places(project, store.ledger(goal), forgotten, text_paths):
                message = f"erased text is still here, or back: {listed(places, 3)}"
                yield Finding(findings.UNERASED, message, _FINISH)
        except DamagedError as error:  # Git may have merged two branches' versions of a file.
            message = f"erased text may be back, as {error.finding.message}"
            yield Finding(findings.UNERASED, message, f"{_FINISH}, once nothing else is damaged")
    for each in project.readable_goals():
        with suppress(EvhError):
            yield from (n for n in project.dataset(each).notes if n.code == findings.UNERASED)


def altered_scores(project: Project, then: Project, goal: str) -> Iterator[Finding]:
    """The base's records from which an erasure has taken more than text."""
    now = project.store.ledger(goal)
    if not now.of(Erasure):
        return
    positives = positives_of(project, goal) | positives_of(then, goal)
    for old in then.store.ledger(goal).entries:
        new = now.by_id.get(old.id)
        with suppress(DamagedError):
            if new and _has_new_rows(new) and not _has_same_numbers(old, new, positives):
                message = f"an erasure has changed more than the text of {new.path}"
                yield Finding(findings.BAD_ERASURE, message, _REVERT)
    if (goals := [each.goal(goal) for each in (project, then) if each.has_goal(goal)])[1:]:
        items = (item for each in now.of(Erasure) for item in each.record.items if item.outside)
        for item in items if goals[0].where == goals[1].where else ():
            with suppress(EvhError):
                if then.dataset_or_outline(goals[1]).join(*item.key) is not None:
                    message = f"an erasure falsely says that `where` left {item.id} out of {goal}"
                    yield Finding(findings.BAD_ERASURE, message, _REVERT)


def accounted_for(project: Project, then: Project) -> Callable[[str], bool]:
    """Tells whether erasing accounts for a file that the base has and that is gone."""
    if not project.store.erasures():
        return lambda path: False
    now, before = (
        [entry for goal in store.goal_names() for entry in store.ledger(goal).entries]
        for store in (project.store, then.store)
    )
    # The base's records too, as one may have been purged after its text was erased.
    replaced = {path for entry in (*now, *before) for path in replaced_files(entry)}
    named = {path.removeprefix(then.store.folder) for entry in before for path in entry.blob_files}
    # Blobs that no record named are removed too.
    return lambda path: (
        path in replaced
        or (
            layout.is_blob_path(path)
            and not layout.is_in_newer_folder(path, project.store.folder)
            and path.removeprefix(project.store.folder) not in named
        )
    )


def _places(
    project: Project, ledger: Ledger, forgotten: set[tuple[str, str]], text_paths: Collection[str]
) -> list[str]:
    entries = list(ledger.by_id.values())
    erasures, places = Erasures(entries), []
    if unknown := forgotten - erasures.forgotten:  # The goal came by a merge.
        for run in ledger.of(Run):
            heads = run.head_rows("outputs", OutputHead)
            places += [run.path] if any((h.id, h.input_digest) in unknown for h in heads) else []
    if ledger.of(Erasure):
        plan = ErasurePlan(entries, erasures, positives_of(project, ledger.goal))
        places += (each.path for each in plan.rewrites(project.store, text_paths))
    return places


def _has_new_rows(entry: Entry[Record]) -> bool:
    return not all(map(layout.text_hash_in, replaced_files(entry)))


def _has_same_numbers(old: Entry[Record], new: Entry[Record], positives: Collection[str]) -> bool:
    if not isinstance(new.record, Scored):  # Labels and outlines have no text in their rows.
        return False
    before, after = _classes(old), _classes(new)
    # A class may have become its digest, if it did so in every row.
    renamed = {c for c in before - after if c not in positives and class_digest(c) not in before}
    return all(_numbers(old, kind, renamed) == _numbers(new, kind, ()) for kind in BLOB_KINDS[1:])


def _classes(entry: Entry[Record]) -> set[str]:
    values = (v for row in entry.head_rows("scores", ScoreRow) for v in row.measures.values())
    return set(
        chain.from_iterable((v.predicted, v.actual) for v in values if isinstance(v, Classes))
    )


def _numbers(
    entry: Entry[Record], kind: BlobKind, renamed: Collection[str]
) -> list[dict[str, object]]:
    blobs = (without_text(kind, blob, EVERY_ITEM) for blob in entry.heads(kind))
    if kind == "scores":
        blobs = (without_classes(blob, renamed) for blob in blobs)
    return [row for blob in blobs for row in entry.decode(blob, dict[str, object])]
