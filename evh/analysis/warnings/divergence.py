"""Records that are all current after a merge, and disagree."""

from collections.abc import Iterator

from evh import findings
from evh.analysis.selection import Selection, with_repeats
from evh.findings import Finding
from evh.phrases import command, listed
from evh.records import subjects
from evh.records.base import Record
from evh.records.ids import short
from evh.records.runs import Rescore, Run
from evh.records.steps import Promotion, Retirement
from evh.store.entry import Entry
from evh.store.ledger import Ledger


def divergence(ledger: Ledger, subject: subjects.Subject) -> Finding | None:
    rivals = ledger.diverged(subject)
    if not rivals:
        return None
    record = rivals[0].record
    match record:
        case Run():
            what = f"runs of {record.arm}"
        case Rescore():
            what = f"re-scores of {record.arm}'s run {short(record.derived.run)}"
        case _:
            what = f"{subject[0]} records" + (f" of {record.round}" if record.round else "")
    read = short(rivals[0].id)
    named = listed(f"{short(rival.id)} ({_gist(rival.record)})" for rival in rivals)
    message = (
        f"{ledger.goal}: {len(rivals)} {what} are current and disagree: {named}; {read} is read"
    )
    return Finding(findings.DIVERGED, message, command("resolve", "--keep", read))


def _gist(record: Record) -> str:
    """A few words that tell this record from the others."""
    match record:
        case Promotion():
            return record.arm
        case Retirement():
            return "retired" if record.retired else "brought back"
        case Rescore():
            return f"scorer {short(record.derived.scorer)}"
    return f"{record.at:%Y-%m-%d %H:%M} UTC"


def diverged(ledger: Ledger, selection: Selection) -> Iterator[Finding]:
    """The divergences that bear on this view."""
    contested = [
        subjects.BASELINE,
        *(subjects.retirement_of(arm) for arm in [*selection.runs, *selection.retired]),
        *(
            each
            for run in selection.first_passes
            for each in _subjects_read(ledger, selection, run)
        ),
    ]
    if selection.round:
        contested.append(subjects.close_of(selection.round.id))
    return filter(None, (divergence(ledger, subject) for subject in dict.fromkeys(contested)))


def has_diverged(ledger: Ledger, selection: Selection, run: Entry[Run]) -> bool:
    """Whether other records could be read in place of this run or its scores."""
    return any(map(ledger.diverged, _subjects_read(ledger, selection, run)))


def _subjects_read(
    ledger: Ledger, selection: Selection, run: Entry[Run]
) -> Iterator[subjects.Subject]:
    """The subjects whose current record an arm's numbers are read from."""
    for each in with_repeats(ledger, [run]):
        yield subjects.rescore_of(each.id, each.record.dataset)
    if selection.runs.get(run.record.arm) is not run:
        return
    subject, chosen = subjects.first_pass(run.record.arm, selection.dataset), selection.round
    rounds = [rival.record.round_id for rival in ledger.rivals(subject)]
    if chosen is None or (run.record.round_id == chosen.id and rounds.count(chosen.id) > 1):
        yield subject
