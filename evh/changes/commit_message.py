"""The message of a `--commit`: what happened, why, what moved, and trailers to search by."""

from collections.abc import Iterator, Sequence

from evh.analysis.numerals import tally
from evh.analysis.warnings.measures import rescore_warnings, summary_warnings
from evh.changes.headlines import headline, reasons, scorers_of
from evh.phrases import counted, one_line
from evh.records.base import Record
from evh.records.runs import Rescore, Run, Scored

_LONGEST_SUBJECT = 100
_MOST_LINES = 60


def commit_message(records: Sequence[Record], measures: dict[str, str]) -> str:
    """Users' text is flattened, so it can neither pose as a trailer nor steer a terminal.

    `measures` names each goal's deciding measure.
    """
    subject = one_line(headline(records))
    if len(subject) > _LONGEST_SUBJECT:
        subject = subject[: _LONGEST_SUBJECT - 3] + "..."
    lines = [
        f"- {one_line(line)[:1000]}" for line in (*reasons(records), *_moves(records, measures))
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"- and {len(lines) - _MOST_LINES} more"]
    trailers = [
        f"Evh-{key}: {value}"
        for key, values in (
            ("Goal", [record.goal for record in records]),
            ("Round", [record.round for record in records]),
            ("Scorer", [scorer for record in records for scorer in scorers_of(record)]),
        )
        for value in dict.fromkeys(filter(None, values))
    ]
    return "\n\n".join(filter(None, [subject, "\n".join(lines), "\n".join(trailers)])) + "\n"


def _moves(records: Sequence[Record], measures: dict[str, str]) -> Iterator[str]:
    for record in records:
        if isinstance(record, Scored) and (measure := measures.get(record.goal)):
            after = record.summary.measures.get(measure)
            if isinstance(record, Rescore):
                was = tally(record.before.measures.get(measure))
                now = tally(after, rescore_warnings(record, measure))
                moved = f"{was} -> {now}, {counted(record.changed, 'item')} changed"
            else:
                moved = tally(after, summary_warnings(record, measure))
            repeat = (
                f", pass {record.pass_number}" if isinstance(record, Run) and record.repeats else ""
            )
            goal = f"{record.goal}, " if len(measures) > 1 else ""
            yield f"{goal}{record.arm}{repeat}: mean {measure} {moved}"
