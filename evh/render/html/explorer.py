"""The explorer's data: an index of the items in the page, and their text in it or beside it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec
from markupsafe import Markup
from msgspec import Raw, Struct
from msgspec.structs import replace

from evh.analysis.items.outcomes import ArmOutcomes, Case, Outcomes
from evh.analysis.warnings.scope import scope_words
from evh.phrases import command
from evh.render.html.arms import problem_name
from evh.render.html.content import Block, Content, Conversation, Turn
from evh.render.html.files import text_file
from evh.render.html.item import AnswerData, ItemData, answer_data, item_data

ROOM = 8_000_000
"""Bytes of items in a page that is a single file, which keeps it under 10 MB."""
PART_BYTES = 1_000_000
"""About how much text a report's page holds itself, and each file beside it."""
_MOST_IN_ONE_FILE = 10_000
_PROMPT_BYTES = 2_000_000
_FIELD_CHARACTERS = 50_000
KINDS = {
    "wrong": "Wrong",
    "all-wrong": "Every arm wrong",
    "disagree": "Arms disagree",
    "unsteady": "Passes disagree",
    "flipped": "Flipped",
    "gap": "Gap or flag",
}
_OTHER_INPUT = AnswerData(problems=((problem_name("other_input"), "its output is left out"),))
T = TypeVar("T")


class Card(Struct, gc=False):
    """The passes of an arm over an item, and the places of all the arms that gave just these."""

    arms: list[int]
    answers: tuple[AnswerData, ...]


class Entry(Struct, gc=False):
    """An item's text."""

    item: ItemData
    cards: list[Card]


class Index(Struct):
    """What the explorer lists and filters by without any text. Numbers are places in `ids`."""

    arms: list[str]
    ids: list[str]
    marks: list[str]
    """For each arm, a letter for each item: see `_mark`."""
    kinds: dict[str, list[int]]
    shortfall: list[float]
    fields: list[tuple[str, list[tuple[str, list[int]]] | None]]
    """Each `meta` field with its values and their items; None where only the text can hold them."""
    prompts: list[str]
    entries: list[Raw]
    """The text of the first items."""
    files: list[tuple[int, str]]
    """For each file of text, its first item and its path."""


class Explorer(NamedTuple):
    """An explorer as a template draws it."""

    outcomes: Outcomes
    items: dict[str, ItemData]
    data: Markup
    files: dict[str, str]
    """What must lie beside the page, by its path from there."""

    @property
    def kinds(self) -> dict[str, str]:
        return {kind: title for kind, title in KINDS.items() if kind in self.outcomes.kinds}

    @property
    def left_out(self) -> int:
        return len(self.outcomes.items) - len(self.items)

    @property
    def show_command(self) -> str:
        leaderboard = self.outcomes.leaderboard
        return command(
            "show", *scope_words(leaderboard.view.goal, leaderboard.selection), "--item", "ID"
        )

    def first(self, kind: str, most: int) -> list[ItemData]:
        """Each with no more than the text of its input, for a list."""
        items = (
            self.items[item] for item in self.outcomes.kinds[kind][:most] if item in self.items
        )
        return [ItemData(item.id, _gist(item.input)) for item in items]


def explorer(outcomes: Outcomes) -> Explorer:
    """Every item, whole. Text that the page has no room for goes into files beside it."""
    entries = [_entry(outcomes, case) for case in outcomes.cases(outcomes.items)]
    prompts = _share_prompts(entries, _PROMPT_BYTES)
    own, *others = _parts(map(_embedded, entries))
    index, files, start = _index(outcomes, entries, prompts, own), {}, len(own)
    for part in others:
        path, files[path] = text_file(msgspec.json.encode(part).decode())
        index.files.append((start, path))
        start += len(part)
    return _explorer(outcomes, entries, index, files)


def single_file_explorer(outcomes: Outcomes, room: int = ROOM) -> Explorer:
    """As many items as fit in `room` bytes, each of them whole."""
    chosen = outcomes.most_telling(_MOST_IN_ONE_FILE)
    entries = [_entry(outcomes, case) for case in outcomes.cases(chosen)]
    prompts = _share_prompts(entries, room // 4)
    room -= len(_embedded(prompts))
    held = {}
    for entry in entries:
        text = _embedded(entry)
        in_index = len(_embedded([entry.item.id, entry.item.meta])) + len(outcomes.arms) + 40
        if len(text) + in_index <= room:
            held[entry.item.id] = entry, text
            room -= len(text) + in_index
    in_order = [held[item] for item in outcomes.items if item in held]
    entries, texts = [entry for entry, _ in in_order], [text for _, text in in_order]
    return _explorer(outcomes, entries, _index(outcomes, entries, prompts, texts), {})


def _explorer(
    outcomes: Outcomes, entries: list[Entry], index: Index, files: dict[str, str]
) -> Explorer:
    items = {entry.item.id: entry.item for entry in entries}
    return Explorer(outcomes, items, Markup(bytes(_embedded(index)).decode()), files)


def _embedded(value: Any) -> Raw:
    """With no `<` in it, no text can end the script element that holds it."""
    return Raw(msgspec.json.encode(value).replace(b"<", b"\\u003c"))


def _parts(texts: Iterable[Raw]) -> Iterator[list[Raw]]:
    part: list[Raw] = []
    size = 0
    for text in texts:
        size += len(text)
        if size > PART_BYTES:
            yield part
            part, size = [], len(text)
        part.append(text)
    yield part


def _entry(outcomes: Outcomes, case: Case) -> Entry:
    before = {(each.arm, each.pass_number): each for each in case.before}
    answers = defaultdict(list)
    for answer in case.item.answers:
        answers[answer.arm].append(
            answer_data(answer, before.get((answer.arm, answer.pass_number)))
        )
    alike = defaultdict(list)
    for place, arm in enumerate(outcomes.arms):
        other_input = case.item.id in outcomes.leaderboard.arms[arm].dropped
        alike[(_OTHER_INPUT,) if other_input else tuple(answers[arm])].append(place)
    return Entry(item_data(case.item, ()), [Card(arms, each) for each, arms in alike.items()])


def _index(outcomes: Outcomes, entries: list[Entry], prompts: list[str], own: list[Raw]) -> Index:
    places = {entry.item.id: place for place, entry in enumerate(entries)}
    fields = defaultdict[str, dict[str, list[int]]](lambda: defaultdict(list))
    for place, entry in enumerate(entries):
        for field, value in entry.item.meta:
            fields[field][value].append(place)
    return Index(
        arms=list(outcomes.arms),
        ids=list(places),
        marks=["".join(_mark(arm, item) for item in places) for arm in outcomes.arms.values()],
        kinds={
            kind: [places[item] for item in items if item in places]
            for kind, items in outcomes.kinds.items()
        },
        shortfall=[round(outcomes.shortfall.get(item, 0), 6) for item in places],
        fields=[
            (field, list(values.items()) if sum(map(len, values)) <= _FIELD_CHARACTERS else None)
            for field, values in fields.items()
        ],
        prompts=prompts,
        entries=own,
        files=[],
    )


def _mark(arm: ArmOutcomes, item: str) -> str:
    """`a` to `e` are wrong, partial, right, not scored and none. A gap adds 5, and a flip 10."""
    grades = (arm.failed, arm.wrong, arm.scored, arm.gap)
    grade = next((n for n, items in enumerate(grades) if item in items), len(grades))
    return chr(ord("a") + grade + 5 * (item in arm.gap) + 10 * (item in arm.flipped))


def _share_prompts(entries: list[Entry], room: int) -> list[str]:
    """Takes the system prompts that several items have out of the entries, and returns them."""
    uses = Counter(text for entry in entries for text in dict.fromkeys(_prompts_in(entry)))
    places: dict[str, int] = {}
    for text, count in uses.most_common():
        if count > 1 and (size := len(_embedded(text))) <= room:
            places[text] = len(places)
            room -= size

    def shared(turn: Turn) -> Turn:
        blocks = (replace(b, text=places.get(str(b.text), b.text)) for b in turn.blocks)
        return replace(turn, blocks=tuple(blocks)) if turn.is_system else turn

    def shortened(content: Conversation | T) -> Conversation | T:
        return tuple(map(shared, content)) if isinstance(content, tuple) else content

    for entry in entries if places else ():
        entry.item.input = shortened(entry.item.input)
        for card in entry.cards:
            card.answers = tuple(
                replace(each, transcript=shortened(each.transcript)) for each in card.answers
            )
    return list(places)


def _prompts_in(entry: Entry) -> Iterator[str]:
    transcripts = (answer.transcript for card in entry.cards for answer in card.answers)
    for content in (entry.item.input, *transcripts):
        if isinstance(content, tuple):
            yield from (str(b.text) for turn in content if turn.is_system for b in turn.blocks)


def _gist(content: Content | None) -> str | None:
    if isinstance(content, tuple):
        return " ".join(str(b.text) for turn in content if not turn.is_system for b in turn.blocks)
    return str(content.text) if isinstance(content, Block) else content
