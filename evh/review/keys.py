"""What each key of the page does to the session."""

from typing import Literal

import msgspec

from evh import findings
from evh.actions.review.session import Place, ReviewSession
from evh.analysis.review.queues import QUEUES
from evh.errors import EvhError
from evh.review.screen import Receipt, Screen, receipt_of, screen


class Key(msgspec.Struct, forbid_unknown_fields=True):
    """What the reviewer did, and where."""

    action: Literal["open", "label", "skip", "back", "undo", "wrong", "not-wrong", "skipped"]
    measure: str | None = None
    queue: str = "sample"
    task: str | None = None
    value: str = ""
    note: str = ""


def act(session: ReviewSession, key: Key) -> Screen:
    measure = session.outputs.question(key.measure or session.first_measure).measure
    if key.queue not in QUEUES:
        raise EvhError(findings.USAGE, f"there is no queue {key.queue!r}", "load the page again")
    place = session.find(measure, key.queue, key.task) if key.task else Place(measure, key.queue)
    match key.action, place.task:
        case "open", _:
            return screen(session, session.open(measure, key.queue))
        case "back", _:
            return screen(session, session.before(place))
        case "skipped", _:
            return screen(session, session.return_to_skipped(place))
        case "undo", _:
            undone = session.undo()
            return screen(
                session, undone or place, Receipt("Undone." if undone else "Nothing to undo.")
            )
        case _, None:
            return screen(session, place)
        case "label", task:
            following = session.label(place, task, key.value, key.note)
            return screen(session, following, receipt_of(session, place, task))
        case "skip", task:
            holds_back = key.queue == "sample" and not session.is_done(key.queue, task)
            said = Receipt("Skipped. Many skips keep the sample from correcting a score.")
            return screen(session, session.skip(place, task), said if holds_back else None)
        case action, task:
            session.remark(place, task, key.note, is_wrong=action == "wrong")
            return screen(session, place, Receipt("Saved. Now label the output, or move on."))
