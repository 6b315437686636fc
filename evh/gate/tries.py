"""The runs that were made of one set-up, as by running it again until it passes."""

from collections.abc import Collection

from evh.analysis.reader import Reader
from evh.analysis.selection import lineage
from evh.records.runs import Run
from evh.records.text import StoredOutput, output_digest
from evh.store.entry import Entry
from evh.store.ledger import Ledger


def other_tries(reader: Reader, run: Entry[Run]) -> list[Entry[Run]]:
    """The first passes of the same set-up that share no output with this one, oldest first.

    They may be under a name that has left the goal file. A top-up stands for what it extends.
    """
    ledger, own = reader.ledger, run.record
    firsts = [r for r in ledger.repeats.get(None, ()) if r.record.role == "result"]
    root = lineage(ledger, run)[-1]
    latest = {
        lineage(ledger, each)[-1]: each
        for each in firsts
        if each.record.arm == own.arm
        or (each.record.arm not in reader.goal.arms and own.instrument.kind != "import")
        if same_setup(each.record, own)
    }
    return [each for began, each in latest.items() if began is not root]


def shares_outputs(ledger: Ledger, run: Entry[Run], others: Collection[Entry[Run]]) -> bool:
    """Whether it is one of the others, tops one up, or took over its outputs on a new dataset."""
    return any(each in others for each in lineage(ledger, run)) or any(
        _is_copy(run, other)
        for other in others
        if other.record.dataset != run.record.dataset and same_setup(other.record, run.record)
    )


def same_setup(one: Run, other: Run) -> bool:
    """The versions of evh and Python are no part of a set-up."""
    first, second = (
        (run.config, used.kind, used.adapter, used.code, used.settings, used.files, used.version)
        for run in (one, other)
        for used in [run.instrument]
    )
    return first == second


def _is_copy(run: Entry[Run], other: Entry[Run]) -> bool:
    """No record links the two, but the outputs that they share have identical timings."""
    mine, theirs = (
        {(row.id, row.input_digest): (output_digest(row), row.call) for row in rows if row.call}
        for rows in (each.head_rows("outputs", StoredOutput) for each in (run, other))
    )
    shared = mine.keys() & theirs.keys()
    return bool(shared) and all(mine[item] == theirs[item] for item in shared)
