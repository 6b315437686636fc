"""Single items: what was asked, what each arm answered, and how each scorer judged that."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from typing import Any

from msgspec import UNSET, Struct

from evh import findings
from evh.analysis.reader import Reader
from evh.analysis.scorings import scorings_of
from evh.analysis.selection import scores_of
from evh.errors import EvhError
from evh.phrases import hint
from evh.project.goals import Axis
from evh.records.rows import Call, Gap, InputRow, OutputRow, ReplyRow, ScoreRow
from evh.records.runs import Run
from evh.store.entry import Entry

_MOST_REASONS = 10


class Judgement(Struct, kw_only=True):
    """One scorer's scores for one output."""

    scorer: str | None
    labels: str
    """The digest of the labels that the run was scored against."""
    record: str
    is_read: bool
    """Whether views read the run from this record."""
    scores: ScoreRow | None
    replies: list[ReplyRow]
    why: dict[str, str] = {}
    """The reason for each measure that has one."""


class Answer(Struct, kw_only=True):
    """What one pass of an arm gave for an item, and each scoring of it."""

    arm: str
    run: str
    pass_number: int
    output: Any
    error: Gap | None
    call: Call | None
    judgements: list[Judgement]
    messages: list[Any] | None = None
    """The whole conversation, as OpenAI chat messages."""


class ItemView(Struct, kw_only=True):
    """One item, with its labels and the arms' answers."""

    id: str
    input: Any
    """As the run stored it."""
    expected: Any
    """As the dataset has it now, like `context` and `meta`."""
    context: Any
    meta: dict[str, Any]
    answers: list[Answer]


def item_views(
    reader: Reader, runs: list[Entry[Run]], ids: Collection[str], *, every_scorer: bool
) -> list[ItemView]:
    views: dict[str, ItemView] = {}
    wanted, redact = set(ids), reader.project.redactor(reader.goal).value
    for run in runs:
        outputs = {row.id: row for row in run.rows("outputs", OutputRow) if row.id in wanted}
        if unseen := outputs.keys() - views.keys():
            for row in run.rows("inputs", InputRow):
                if row.id in unseen:
                    views[row.id] = _labelled(reader, run, row, redact)
        answers = {item: _answer(run, row) for item, row in outputs.items()}
        read = scores_of(reader.ledger, run)
        for scored in scorings_of(reader, run) if every_scorer else [read]:
            scores = {row.id: row for row in scored.rows("scores", ScoreRow) if row.id in wanted}
            replies = defaultdict(list)
            for reply in scored.rows("replies", ReplyRow):
                if reply.id in wanted:
                    replies[reply.id].append(reply)
            for item, answer in answers.items():
                judgement = Judgement(
                    scorer=scored.record.scorer_id,
                    labels=scored.record.reference.digest,
                    record=scored.id,
                    is_read=scored is read,
                    scores=scores.get(item),
                    replies=replies.get(item, []),
                    why=(scores[item].why or {}) if item in scores else {},
                )
                answer.judgements.append(judgement)
        for item, answer in answers.items():
            views[item].answers.append(answer)
    return [views[item] for item in ids if item in views]


def one_item(reader: Reader, runs: list[Entry[Run]], item: str) -> ItemView:
    goal, dataset = reader.goal, reader.dataset(runs[0].record.dataset) if runs else None
    if dataset and item in dataset.outside:
        message = f"item {item!r} is not one of {goal.name}'s, which have {goal.where_text}"
        raise EvhError(findings.UNKNOWN_ITEM, message, f"widen `where` in {goal.path}")
    if found := item_views(reader, runs, [item], every_scorer=True):
        return found[0]
    known = list(reader.pass_of(runs[0]).inputs)[:5000] if runs else []
    raise EvhError(findings.UNKNOWN_ITEM, f"no run here has an item {item!r}", hint(item, known))


def wrong_items(reader: Reader, passes: list[Entry[Run]], axis: Axis) -> list[str]:
    """The items short of a full score in some of these passes, the worst first."""
    values: dict[str, list[float]] = defaultdict(list)
    for run in passes:
        for item, value in reader.pass_of(run).numbers.get(axis.measure, {}).items():
            values[item].append(axis.sign * value)
    best = _best([value for each in values.values() for value in each], axis)
    wrong = (item for item, each in values.items() if min(each) < best)
    return sorted(wrong, key=lambda item: sum(values[item]) / len(values[item]))


def commonest_reasons(reader: Reader, passes: list[Entry[Run]], axis: Axis) -> dict[str, int]:
    """Why an agent's tries fell short, where some reason comes more than once."""
    with_transcripts = (run for run in passes if run.record.text and run.record.text.messages)
    tries = [
        (axis.sign * value, (row.why or {}).get(axis.measure))
        for read in map(reader.pass_of, with_transcripts)
        for row in read.rows
        if (value := read.numbers.get(axis.measure, {}).get(row.id)) is not None
    ]
    best = _best([value for value, _ in tries], axis)
    counts = Counter(why for value, why in tries if why and value < best)
    return dict(counts.most_common(_MOST_REASONS)) if counts.total() > len(counts) else {}


def _best(values: list[float], axis: Axis) -> float:
    """A full score. The values are turned so that more is better."""
    is_share = all(0 <= axis.sign * each <= 1 for each in values)
    return max(axis.sign, 0) if is_share else max(values)


def items_with_problems(reader: Reader, runs: list[Entry[Run]]) -> list[str]:
    """The items that have a gap or a flag in some pass."""
    found = (
        row.id
        for run in runs
        for read in [reader.pass_of(run)]
        for row in read.rows
        if row.gap
        or row.gaps
        or not row.measures
        or row.status == "error"
        or any((row.diagnostics or {}).get(flag) for flag in read.scored.record.summary.flags)
    )
    return list(dict.fromkeys(found))


def _labelled(
    reader: Reader, run: Entry[Run], row: InputRow, redact: Callable[[Any], Any]
) -> ItemView:
    view = ItemView(id=row.id, input=row.input, expected=None, context=None, meta={}, answers=[])
    dataset = reader.dataset_with_text(run.record.dataset)
    if dataset is not None and row.id in dataset:
        item = dataset[row.id]
        expected = item.golden_output_text if item.expected is None else item.expected
        view.expected, view.context, view.meta = redact([expected, item.context, item.meta])
    return view


def _answer(run: Entry[Run], row: OutputRow) -> Answer:
    return Answer(
        arm=run.record.arm,
        run=run.id,
        pass_number=run.record.pass_number,
        output=None if row.output is UNSET else row.output,
        error=row.error,
        call=row.call,
        judgements=[],
        messages=row.messages,
    )
