"""Reads a goal's current labels, and drafts the record of a new batch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from evh.records import codec
from evh.records.ids import hash_bytes
from evh.records.labels import Label, LabelKey, Labels
from evh.records.text import TextRow, text_digest
from evh.store import layout
from evh.store.entry import Entry, draft
from evh.store.erased import Erasures
from evh.store.git import Git
from evh.store.journal import JournalFile, Journals
from evh.store.ledger import Ledger
from evh.store.store import Store
from evh.store.tree import MemoryTree

_Versions = list[tuple[Entry[Labels], Label]]
"""All that one person has said of one thing."""


def current_labels(ledger: Ledger, *, with_notes: bool = False) -> list[Label]:
    """Each person's labels, less those that they corrected or withdrew. Lapsed ones are among them.

    Someone who said different things on two merged branches has both, until they label it again.
    """
    entries = ledger.of(Labels)
    labels = [label for versions in _history(entries).values() for label in _standing(versions)]
    if not with_notes:
        return labels
    notes = {row.digest: row.text for entry in entries for row in _notes_of(entry)}
    return [
        replace(label, note=msgspec.json.decode(text, type=str))
        if (text := notes.get(label.note_digest or ""))
        else label
        for label in labels
    ]


def label_journal(store: Store, git: Git, goal: str) -> JournalFile[Label]:
    """Where the review app's labels wait for a record. The first row appended is always synced."""
    return Journals(store, git).of_goal("_labels-", goal, Label)


def draft_labels(
    store_folder: str, ledger: Ledger, labels: Iterable[Label], who: str, why: str | None = None
) -> Entry[Labels] | None:
    """The record of what these labels change, not yet written. None where they change nothing.

    Of several with one key, the last counts.
    """
    history = _history(entry for entry in ledger.of(Labels) if entry.record.who == who)
    rows, notes, earlier = [], [], set[Entry[Labels]]()
    forgotten = Erasures(ledger.entries).forgotten  # An old sheet may still have their notes.
    for key, label in {each.key: each for each in map(Label.as_stored, labels)}.items():
        versions = history.get((who, key), [])
        standing = _standing(versions)
        keeps_note = label.value is not None and (label.id, label.input_digest) not in forgotten
        text = msgspec.json.encode(label.note) if label.note and keeps_note else None
        row = replace(
            label,
            who=who,
            note=None,
            note_digest=text_digest(text) if text else None,
            # An output that was drawn stays so, whichever queue its label is corrected in.
            random=label.random or any(each.random for each in standing),
        )
        if standing != ([] if row.value is None else [row]):
            rows.append(replace(row, who=""))
            notes += [TextRow(row.id, text_digest(text), Raw(text))] if text else []
            earlier.update(entry for entry, _ in versions)
    if not rows:
        return None
    row_blobs, note_blobs = (codec.split_blobs([codec.encode_rows(each)]) for each in (rows, notes))
    record = Labels(
        format=2,
        goal=ledger.goal,
        subject=(),
        why=why,
        supersedes=tuple(sorted(entry.id for entry in earlier)),
        generation=1 + max((entry.record.generation for entry in earlier), default=0),
        who=who,
        measures=tuple(sorted({row.measure for row in rows if row.measure})),
        counts=dict(Counter(map(_counted_as, rows))),
        rows=tuple(map(hash_bytes, row_blobs)),
        notes=tuple(map(hash_bytes, note_blobs)),
    )
    folder = f"{store_folder}/{layout.folder_of(record)}"
    paths = [*layout.label_files(record, folder), *layout.note_files(record, folder)]
    files = dict(zip(paths, [*row_blobs, *note_blobs], strict=True))
    return draft(record, folder, beneath=MemoryTree(files))


def _history(entries: Iterable[Entry[Labels]]) -> dict[tuple[str, LabelKey], _Versions]:
    history = defaultdict(list)
    for entry in entries:
        who = entry.record.who
        for file in layout.label_files(entry.record, entry.folder).items():
            for row in entry.decode(entry.read_blob(*file), Label):
                history[who, row.key].append((entry, replace(row, who=who)))
    return history


def _standing(versions: _Versions) -> list[Label]:
    """A batch names every earlier one that it corrects, so no clock is asked."""
    replaced = {i for entry, _ in versions for i in entry.record.supersedes} if versions[1:] else ()
    heads = [row for entry, row in versions if entry.id not in replaced and row.value is not None]
    # Branches that gave the same value gave one label.
    heads.sort(key=lambda row: (row.random, row.note_digest or ""))
    return list({row.value: row for row in heads}.values())


def _notes_of(entry: Entry[Labels]) -> Iterator[TextRow]:
    for file in layout.note_files(entry.record, entry.folder).items():
        yield from entry.decode(entry.read_blob(*file), TextRow)


def _counted_as(row: Label) -> str:
    if row.value is None:
        return "withdrawn"
    return row.about if row.about != "output" else "random" if row.random else "picked"
