"""What the page is told after each key. What is hidden from the reviewer is not sent at all."""

from msgspec import Struct
from msgspec.structs import replace

from evh.actions.review.session import Place, ReviewSession
from evh.analysis.agreement import agrees, value_of
from evh.analysis.review.outputs import Output
from evh.analysis.review.question import Question
from evh.analysis.review.queues import QUEUES, Preference, Task, preferences
from evh.analysis.review.wrong_expected import blank_remark, is_in_force
from evh.phrases import listed, one_line
from evh.records.labels import Label, LabelValue
from evh.render.html.item import ItemData, item_data

_SIDES = {1.0: "first", 0.0: "second", 0.5: "tie"}
_SIDE_WORDS = {"first": "A", "second": "B", "tie": "a tie"}


class Tab(Struct):
    name: str
    title: str
    purpose: str
    done: int
    skipped: int
    total: int


class Card(Struct, kw_only=True):
    """The task on the screen."""

    task: str
    item: ItemData
    number: tuple[int, int]
    """Which of the item's outputs in this queue it is, and of how many."""
    is_done: bool
    is_blind: bool
    is_pair: bool
    label: str | None
    """The reviewer's own, as they would type it."""
    note: str
    facts: list[tuple[str, str]]
    """Other people's labels, and the other arms' scores."""
    has_expected: bool
    remark: str | None
    """The reviewer's note that the expected value is wrong. None where they have made none."""


class Receipt(Struct):
    """What the last key did, with what could not be shown before it."""

    text: str
    agrees: bool | None = None


class Screen(Struct, kw_only=True):
    goal: str
    who: str
    measures: list[str]
    question: Question
    queue: str
    tabs: list[Tab]
    card: Card | None
    receipt: Receipt | None
    can_undo: bool
    is_all_drawn: bool
    """Whether the random sample has reached the last item."""
    to_fix: int
    """How many remarks there are on expected values."""
    preferences: list[Preference]


def screen(session: ReviewSession, place: Place, receipt: Receipt | None = None) -> Screen:
    outputs = session.outputs
    remarks = (label for label in session.labels if label.about == "expected")
    ends_pairs = place.queue == "pairs" and place.task is None
    tallies = preferences(outputs, session.labels) if ends_pairs else []
    sample = session.tasks(Place(place.measure, "sample"))
    return Screen(
        goal=session.goal.name,
        who=session.who,
        measures=outputs.measures,
        question=outputs.question(place.measure),
        queue=place.queue,
        tabs=[
            Tab(name, QUEUES[name].title, QUEUES[name].purpose, *progress)
            for name, progress in session.progress(place).items()
        ],
        card=_card(session, place, place.task) if place.task else None,
        receipt=receipt,
        can_undo=session.can_undo,
        is_all_drawn=sample[-1].blank.id == outputs.items[-1],
        to_fix=sum(is_in_force(outputs.reader, remark) for remark in remarks),
        preferences=[each for each in tallies if each.measure == place.measure],
    )


def receipt_of(session: ReviewSession, place: Place, task: Task) -> Receipt:
    """For a task that has just been labelled."""
    label = session.own_label(place, task)
    assert label is not None and label.value is not None
    last = f"Last, item {one_line(label.id)}:"
    if label.about == "pair":
        first, second = map(_arms, task.outputs)
        chosen = _SIDE_WORDS[_typed(label)]
        return Receipt(f"{last} you chose {chosen}. A was {first}, and B {second}.")
    (output,) = task.outputs
    scored = session.outputs.passes[output.arms[0]]
    score = value_of(scored, place.measure, output.item)
    gave = "it has no score" if score is None else f"its score is {_words(score, digits=4)}"
    said = [f"{last} you said {_typed(label)}, and {gave}."]
    said += [f"Arm: {_arms(output)}."] * _may_name_arms(session, place, task)
    said += (f"{who}: {theirs}." for who, theirs in _others_labels(session, task))
    return Receipt(" ".join(said), None if score is None else agrees(scored, label))


def _card(session: ReviewSession, place: Place, task: Task) -> Card:
    own, remark = session.own_label(place, task), session.own_remark(task)
    is_blind = QUEUES[place.queue].blind and not (own and _may_name_arms(session, place, task))
    views = session.views(place, task)
    answers = [view.answers[0] for view in views]
    item = item_data(views[0], answers, names=not is_blind, scores=not is_blind)
    if is_blind:
        item.meta = ()  # An imported table's other columns land there, and may hold a verdict.
    else:
        sides = ("A: ", "B: ") if len(answers) > 1 else ("",)
        named = zip(item.answers, sides, task.outputs, strict=True)
        item.answers = tuple(replace(data, title=side + _arms(o)) for data, side, o in named)
    of_item, blank = _of_item(session, place, task), blank_remark(session.outputs.reader, item.id)
    return Card(
        task=task.id,
        item=item,
        number=(of_item.index(task) + 1, len(of_item)),
        is_done=session.is_done(place.queue, task),
        is_blind=is_blind,
        is_pair=len(answers) > 1,
        label=_typed(own) if own else None,
        note=(own and own.note) or "",
        facts=[] if is_blind else _facts(session, place, task),
        has_expected=blank is not None and blank.key == task.remark_key,
        remark=(remark.note or "") if remark else None,
    )


def _may_name_arms(session: ReviewSession, place: Place, task: Task) -> bool:
    """Naming one output's arm would give away the arm of the item's next."""
    of_item = _of_item(session, place, task)
    return not QUEUES[place.queue].blind or all(session.is_done(place.queue, t) for t in of_item)


def _of_item(session: ReviewSession, place: Place, task: Task) -> list[Task]:
    return [each for each in session.tasks(place) if each.blank.id == task.blank.id]


def _facts(session: ReviewSession, place: Place, task: Task) -> list[tuple[str, str]]:
    shown = {arm for output in task.outputs for arm in output.arms}
    by_score: dict[float | str, list[str]] = {}
    for arm, scored in session.outputs.passes.items():
        if (
            arm not in shown
            and (score := value_of(scored, place.measure, task.blank.id)) is not None
        ):
            by_score.setdefault(score, []).append(one_line(arm))
    other_arms = [
        (listed(arms, 3), f"scored {_words(score, digits=4)}") for score, arms in by_score.items()
    ]
    return [*_others_labels(session, task), *other_arms[:8]]


def _others_labels(session: ReviewSession, task: Task) -> list[tuple[str, str]]:
    others = (
        x for x in session.labels.of(task.key) if x.who != session.who and x.about == "output"
    )
    return [
        (one_line(each.who), _typed(each) + (f" ({each.note})" if each.note else ""))
        for each in others
    ]


def _arms(output: Output) -> str:
    return one_line(listed(output.arms, 3))


def _typed(label: Label) -> str:
    return _SIDES[float(label.value or 0)] if label.about == "pair" else _words(label.value)


def _words(value: LabelValue | None, digits: int = 12) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.{digits}g}" if isinstance(value, int | float) else str(value)
