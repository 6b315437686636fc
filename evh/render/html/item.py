"""One item with its outputs and transcripts, as the JSON that static/item.js draws."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from evh.analysis.items.details import Answer, ItemView, Judgement
from evh.analysis.items.problems import row_problems
from evh.analysis.slices import meta_values
from evh.records.rows import Call
from evh.render import words
from evh.render.html.arms import problem_name
from evh.render.html.content import Content, Conversation, content, conversation, readable

Captioned = tuple[str, str]
_NOT_SCORED = "not scored"


class AnswerData(Struct, frozen=True, omit_defaults=True, gc=False):
    """One pass of an arm over an item. The script draws the fields that are set."""

    title: str = ""
    number: int = 1
    """Of the pass."""
    output: Content | None = None
    transcript: Conversation | None = None
    scores: str = ""
    reasons: tuple[Captioned, ...] = ()
    usage: str = ""
    problems: tuple[Captioned, ...] = ()
    replies: tuple[Captioned, ...] = ()
    earlier: tuple[Captioned, ...] = ()


class ItemData(Struct, omit_defaults=True, gc=False):
    """An item, its labels, and the answers to draw beneath them."""

    id: str
    input: Content | None = None
    expected: Content | None = None
    context: Content | None = None
    meta: tuple[Captioned, ...] = ()
    answers: tuple[AnswerData, ...] = ()


def item_data(
    item: ItemView, answers: Sequence[Answer], *, names: bool = True, scores: bool = True
) -> ItemData:
    """Without `names` or `scores` the JSON holds neither, so that a reader can judge blind."""
    drawn = []
    for answer in answers:
        data = answer_data(answer) if scores else _unjudged(answer)
        title = f"{answer.arm}, pass {data.number}" if data.number > 1 else answer.arm
        drawn.append(replace(data, title=title) if names else replace(data, number=1, usage=""))
    return ItemData(
        item.id,
        content(item.input),
        content(item.expected),
        content(item.context),
        meta=tuple(meta_values(item.meta)),
        answers=tuple(drawn),
    )


def answer_data(answer: Answer, before: Answer | None = None) -> AnswerData:
    """`before` is the same pass on the other side of a preview or a diff."""
    now = next(each for each in answer.judgements if each.is_read)
    scores = _scores(now)
    earlier = [
        (
            f"{'before, ' if before else ''}under {words.scorer_name(each.scorer)}",
            "\n".join(
                [_scores(each), *(f"reason for {name}: {why}" for name, why in _reasons(each))]
            ),
        )
        for each in (before or answer).judgements
        if each is not now and each.scorer and _scores(each) != scores
    ]
    if before and before.output != answer.output and before.output is not None:
        earlier.append(("output before", readable(before.output)))
    problems = row_problems(now.scores) if now.scores else {}
    problems |= {answer.error.code: answer.error.reason} if answer.error else {}
    return replace(
        _unjudged(answer),
        scores="" if scores == _NOT_SCORED else scores,
        reasons=_reasons(now),
        usage=_usage(answer.call) if answer.call else "",
        problems=tuple((problem_name(code), why) for code, why in problems.items()),
        replies=tuple((reply.measure, reply.reply) for reply in now.replies if reply.reply),
        earlier=tuple(dict.fromkeys(earlier)),
    )


def _unjudged(answer: Answer) -> AnswerData:
    output = content(answer.output)
    transcript = conversation(answer.messages) if answer.messages else None
    if isinstance(output, tuple) and transcript in (None, output):
        output, transcript = None, output
    error = answer.error
    return AnswerData(
        number=answer.pass_number,
        output=output,
        transcript=transcript,
        problems=((problem_name(error.code), error.reason),) if error else (),
    )


def _usage(call: Call) -> str:
    parts = ((call.cost_usd, "${:.3g}"), (call.tokens, "{:,} tokens"), (call.seconds, "{:.2f} s"))
    return ", ".join(form.format(value) for value, form in parts if value is not None)


def _reasons(judgement: Judgement) -> tuple[Captioned, ...]:
    return tuple(judgement.scores.why.items()) if judgement.scores and judgement.scores.why else ()


def _scores(judgement: Judgement) -> str:
    """Gaps, flags and reasons are shown apart."""
    row = judgement.scores
    if row is None:
        return words.score_row(row)
    if not row.measures and row_problems(row):
        return _NOT_SCORED
    if row.gaps or row.diagnostics or row.why:
        told = {*row_problems(row), "judge_skip_code", "judge_skip_reason"}
        facts = {name: fact for name, fact in (row.diagnostics or {}).items() if name not in told}
        row = replace(row, gaps=None, diagnostics=facts, why=None)
    return words.score_row(row)
