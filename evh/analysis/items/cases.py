"""The explorer's items, read in lots so that a page which fills up reads no further."""

from collections.abc import Iterator
from typing import NamedTuple

from evh.analysis.items.details import Answer, ItemView, item_views
from evh.analysis.items.outcomes import Outcomes
from evh.analysis.leaderboard import Leaderboard

_BATCH_SIZES = (2_000, 8_000)
MOST_ITEMS = sum(_BATCH_SIZES)


class Case(NamedTuple):
    item: ItemView
    before: list[Answer]
    """The answers on the other side of a preview or a diff."""


def cases(outcomes: Outcomes) -> Iterator[Case]:
    waiting = outcomes.most_telling_first()
    for size in _BATCH_SIZES:
        ids, waiting = waiting[:size], waiting[size:]
        if not ids:
            return
        then = _views(outcomes.before, ids, every_scorer=False) if outcomes.before else []
        before = {item.id: item.answers for item in then}
        for item in _views(outcomes.leaderboard, ids, every_scorer=not outcomes.before):
            yield Case(item, before.get(item.id, []))


def _views(leaderboard: Leaderboard, ids: list[str], *, every_scorer: bool) -> list[ItemView]:
    # An item shows the input of the first run that has it, which must not be an outdated one.
    arms = sorted(leaderboard.arms.values(), key=lambda arm_scores: len(arm_scores.dropped))
    runs = [each.run for arm_scores in arms for each in arm_scores.passes]
    views = item_views(leaderboard.reader, runs, ids, every_scorer=every_scorer)
    by_id = leaderboard.reader.ledger.by_id
    aside = {i for i, entry in by_id.items() if getattr(entry.record, "role", None) != "result"}
    for answer in (answer for view in views for answer in view.answers):
        answer.judgements = [j for j in answer.judgements if j.is_read or j.record not in aside]
    return views
