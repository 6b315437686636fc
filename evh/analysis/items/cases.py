"""The explorer's items, read in lots so that a page which fills up reads no further."""

from collections.abc import Iterator
from typing import NamedTuple

from evh.analysis.items.details import Answer, ItemView, item_views
from evh.analysis.items.outcomes import Outcomes
from evh.analysis.leaderboard import Evidence

_LOTS = (2_000, 8_000)
MOST_ITEMS = sum(_LOTS)


class Case(NamedTuple):
    item: ItemView
    before: list[Answer]
    """The answers on the other side of a preview or a diff."""


def cases(outcomes: Outcomes) -> Iterator[Case]:
    waiting = outcomes.most_telling_first()
    for size in _LOTS:
        ids, waiting = waiting[:size], waiting[size:]
        if not ids:
            return
        then = _views(outcomes.before, ids, every_scorer=False) if outcomes.before else []
        before = {item.id: item.answers for item in then}
        for item in _views(outcomes.evidence, ids, every_scorer=not outcomes.before):
            yield Case(item, before.get(item.id, []))


def _views(evidence: Evidence, ids: list[str], *, every_scorer: bool) -> list[ItemView]:
    # An item shows the input of the first run that has it, which must not be an outdated one.
    readings = sorted(evidence.readings.values(), key=lambda reading: len(reading.dropped))
    runs = [each.run for reading in readings for each in reading.passes]
    views = item_views(evidence.reader, runs, ids, every_scorer=every_scorer)
    by_id = evidence.reader.ledger.by_id
    aside = {i for i, entry in by_id.items() if getattr(entry.record, "role", None) != "result"}
    for answer in (answer for view in views for answer in view.answers):
        answer.judgements = [j for j in answer.judgements if j.is_read or j.record not in aside]
    return views
