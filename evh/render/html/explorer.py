"""Packs items into the JSON that the explorer's script draws, within a page's size limit."""

from typing import Any, NamedTuple

import msgspec
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from evh.analysis.items.details import Answer, ItemView, Judgement
from evh.analysis.items.outcomes import Case, Outcomes
from evh.analysis.items.problems import row_problems
from evh.analysis.slices import meta_values
from evh.analysis.warnings.scope import scope_words
from evh.phrases import command, counted
from evh.records.rows import Call
from evh.render import words
from evh.render.html.arms import problem_name

ROOM = 8_000_000
"""Bytes of items on one page, which keeps the page under 10 MB."""
LONGEST_TEXT = 20_000
KINDS = {
    "wrong": "Wrong",
    "all-wrong": "Every arm wrong",
    "disagree": "Arms disagree",
    "flipped": "Flipped",
    "gap": "Gap or flag",
}

Captioned = tuple[str, str]


class Attempt(Struct, frozen=True, omit_defaults=True):
    """One pass of an arm over an item."""

    number: int = 1
    output: str | None = None
    scores: str = ""
    usage: str = ""
    problems: tuple[Captioned, ...] = ()
    replies: tuple[Captioned, ...] = ()
    earlier: tuple[Captioned, ...] = ()


_OTHER_INPUT = Attempt(problems=((problem_name("other_input"), "its output is left out"),))
_NOT_SCORED = "not scored"


class Card(Struct, frozen=True, omit_defaults=True):
    """An arm on an item."""

    mark: str
    gap: bool = False
    flipped: bool = False
    attempts: tuple[Attempt, ...] = ()


class Entry(Struct, omit_defaults=True):
    """An item as the explorer's script reads it."""

    id: str
    position: int
    shortfall: float
    kinds: list[str]
    cards: list[int]
    """For each arm, its place in the list of distinct cards."""
    input: str | None = None
    expected: str | None = None
    context: str | None = None
    meta: list[Captioned] = []


class Explorer(NamedTuple):
    """The items that fit on a page, and their JSON."""

    outcomes: Outcomes
    entries: list[Entry]
    data: Markup
    kinds: dict[str, str] = KINDS

    @property
    def left_out(self) -> int:
        return len(self.outcomes.items) - len(self.entries)

    @property
    def show_command(self) -> str:
        leaderboard = self.outcomes.leaderboard
        return command(
            "show", *scope_words(leaderboard.view.goal, leaderboard.selection), "--item", "ID"
        )

    def first(self, kind: str, most: int) -> list[Entry]:
        held = {entry.id: entry for entry in self.entries}
        return [held[item] for item in self.outcomes.kinds[kind][:most] if item in held]


def explorer(outcomes: Outcomes, room: int = ROOM) -> Explorer:
    positions = {item: n for n, item in enumerate(outcomes.items)}
    kinds = {kind: set(items) for kind, items in outcomes.kinds.items()}
    cards: dict[Card, int] = {}
    entries = []
    for case in outcomes.cases():
        item, own = case.item, _cards(outcomes, case)
        new = {card: None for card in own if card not in cards}
        places = {card: n for n, card in enumerate(new, len(cards))}
        entry = _entry(item, positions[item.id], [places.get(c, cards.get(c, 0)) for c in own])
        entry.kinds = [kind for kind, items in kinds.items() if item.id in items]
        entry.shortfall = round(outcomes.shortfall.get(item.id, 0), 6)
        room -= len(_embedded([entry, *new]))
        if room < 0:
            break
        cards |= places
        entries.append(entry)
    entries.sort(key=lambda entry: entry.position)
    data = {"arms": list(outcomes.arms), "cards": list(cards), "items": entries}
    return Explorer(outcomes, entries, Markup(_embedded(data).decode()))


def _embedded(value: Any) -> bytes:
    """With no `<` in it, no text can end the script element that holds it."""
    return msgspec.json.encode(value).replace(b"<", b"\\u003c")


def _text(value: Any) -> str:
    if not isinstance(value, str):
        encoded = msgspec.json.encode(value)
        value = msgspec.json.format(encoded, indent=2 if len(encoded) > 60 else 0).decode()
    text: str = value[:LONGEST_TEXT]
    cut = len(value) - len(text)
    return f"{text}\n[{counted(cut, 'more character')} left out]" if cut else text


def _entry(item: ItemView, position: int, cards: list[int]) -> Entry:
    entry = Entry(item.id, position, shortfall=0, kinds=[], cards=cards)
    entry.input, entry.expected, entry.context = (
        None if part is None else _text(part) for part in (item.input, item.expected, item.context)
    )
    entry.meta = [(field, _text(value)) for field, value in meta_values(item.meta)]
    return entry


def _cards(outcomes: Outcomes, case: Case) -> list[Card]:
    item, before = case.item.id, {(each.arm, each.pass_number): each for each in case.before}
    attempts: dict[str, list[Attempt]] = {arm: [] for arm in outcomes.arms}
    for answer in case.item.answers:
        attempts[answer.arm].append(_attempt(answer, before.get((answer.arm, answer.pass_number))))
    cards = []
    for name, arm in outcomes.arms.items():
        marks = {"wrong": arm.failed, "partial": arm.wrong, "right": arm.scored, "gap": arm.gap}
        mark = next((mark for mark, items in marks.items() if item in items), "none")
        other_input = item in outcomes.leaderboard.arms[name].dropped
        shown = [_OTHER_INPUT] if other_input else attempts[name]
        cards.append(Card(mark, item in arm.gap, item in arm.flipped, tuple(shown)))
    return cards


def _attempt(answer: Answer, before: Answer | None) -> Attempt:
    now = next(each for each in answer.judgements if each.is_read)
    scores = _scores(now)
    earlier = [
        (f"{'before, ' if before else ''}under {words.scorer_name(each.scorer)}", _scores(each))
        for each in (before or answer).judgements
        if each.scorer and _scores(each) != scores
    ]
    if before and before.output != answer.output and before.output is not None:
        earlier.append(("output before", _text(before.output)))
    problems = row_problems(now.scores) if now.scores else {}
    problems |= {answer.error.code: answer.error.reason} if answer.error else {}
    return Attempt(
        number=answer.pass_number,
        output=None if answer.output is None else _text(answer.output),
        scores="" if scores == _NOT_SCORED else scores,
        usage=_usage(answer.call or Call()),
        problems=tuple((problem_name(code), _text(why)) for code, why in problems.items()),
        replies=tuple((reply.measure, _text(reply.reply)) for reply in now.replies if reply.reply),
        earlier=tuple(dict.fromkeys(earlier)),
    )


def _usage(call: Call) -> str:
    parts = ((call.cost_usd, "${:.3g}"), (call.tokens, "{:,} tokens"), (call.seconds, "{:.2f} s"))
    return ", ".join(form.format(value) for value, form in parts if value is not None)


def _scores(judgement: Judgement) -> str:
    """Gaps and flags are shown apart, as warnings."""
    row = judgement.scores
    if row is None:
        return words.score_row(row)
    if not row.measures and row_problems(row):
        return _NOT_SCORED
    if row.gaps or row.diagnostics:
        told = {*row_problems(row), "judge_skip_code", "judge_skip_reason"}
        facts = {name: fact for name, fact in (row.diagnostics or {}).items() if name not in told}
        row = replace(row, gaps=None, diagnostics=facts)
    return _text(words.score_row(row))
