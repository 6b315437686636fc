"""Draws runs, scorers, single items, and the check of a store."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from evh.analysis.items.details import Answer, ItemView, Judgement
from evh.analysis.listings import RunRow, Runs, ScorerList
from evh.integrity.validate import Validation
from evh.phrases import counted, listed, one_line
from evh.records.ids import as_text, short
from evh.records.transcripts import Message, as_transcript, is_conversation
from evh.render import words
from evh.render.doc import Doc, Row
from evh.render.transcripts import draw_transcript, folded


def draw_runs(reply: Runs) -> Doc:
    doc = Doc()
    for goal in dict.fromkeys(run.goal for run in reply.runs):
        runs = [run for run in reply.runs if run.goal == goal]
        doc.heading(goal).table(
            ["arm", "run", "round", f">mean {runs[0].decides}", ">items", "scorer", "state"],
            (
                Row(
                    [
                        run.arm,
                        short(run.run),
                        run.round or "",
                        words.tally(run.tally, run.warnings),
                        f"{run.items:,}",
                        words.scorer_name(run.scorer),
                        _state(run),
                    ],
                    "plain" if run.current or run.is_baseline else "faint",
                )
                for run in runs
            ),
        )
    return doc if reply.runs else doc.line("There is no run yet. Make one: evh run, or evh import")


def draw_scorers(reply: ScorerList) -> Doc:
    doc = Doc()
    for each in reply.scorers:
        mark = " (the working tree's)" if each.in_working_tree else ""
        doc.heading(f"{each.goal}: {short(each.scorer)} {each.source}{mark}")
        if each.first_used is None:
            doc.line("It has judged nothing yet.")
            continue
        counts = {"run": each.measured, "re-score": each.rescored}
        judged = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
        doc.line(f"Since {each.first_used:%Y-%m-%d}: {judged}, of {listed(each.arms)}.")
        if differs := [*each.differs, *(f"the setting `{s}`" for s in each.differing_settings)]:
            doc.line(f"Differs from the working tree in {listed(differs)}.")
        if each.packages:
            doc.line(
                f"Packages: {', '.join(f'{n} {v}' for n, v in each.packages.items())}.", "faint"
            )
    return doc if reply.scorers else doc.line("No scorer has judged anything yet.")


def draw_items(items: list[ItemView], total: int, what: str, *, full: bool = False) -> Doc:
    doc = Doc()
    for item in items:
        _draw_value(doc.heading(f"item {item.id}"), "input", item.input, full)
        labels = {"expected": item.expected, "context": item.context, "meta": item.meta or None}
        for label, value in labels.items():
            if value is not None:
                doc.quote(label, _readable(value))
        for answer in item.answers:
            _draw_answer(doc, item, answer, full)
    if what:
        doc.heading(f"{counted(total, 'item')} {what}.")
        if total > len(items):
            doc.line(f"Showing the first {len(items):,}; --limit shows more.")
    return doc


def draw_validation(reply: Validation) -> Doc:
    doc = Doc().bullets(f"restored {path}" for path in reply.restored)
    for kind, findings in (("error", reply.errors), ("note", reply.notes)):
        for each in findings:
            doc.quote(
                "", f"{kind} [{each.code}]: {one_line(each.message)}\n  fix: {one_line(each.fix)}"
            )
    checked = f"{counted(reply.records, 'record')} and {counted(reply.blobs, 'blob')}"
    checked += f", recomputed {counted(reply.recomputed, 'run')}" if reply.recomputed else ""
    found = f"{counted(len(reply.errors), 'error')}, {counted(len(reply.notes), 'note')}"
    doc.line(f"Checked {checked}: {found}.", "bad" if reply.errors else "good")
    if text := reply.blob_store:
        files = f"{counted(text.files, 'file')} of text in {text.place}"
        if text.files:
            doc.line(f"Checked {files}." if text.checked else f"Not checked from here: {files}.")
        if old := text.format_1_records:
            doc.line(f"The text of {counted(old, 'record')} of format 1 is in Git.")
    if reply.uncommitted:
        doc.line(f"{counted(len(reply.uncommitted), 'record')} uncommitted.")
    return doc.line(f"Committed as {short(reply.commit)}.") if reply.commit else doc


def _draw_answer(doc: Doc, item: ItemView, answer: Answer, full: bool) -> None:
    repeat = f", pass {answer.pass_number}" if answer.pass_number > 1 else ""
    doc.line(f"{answer.arm} (run {short(answer.run)}{repeat})", "strong")
    if answer.messages and not _only_repeats(answer.messages, item.input, answer.output):
        draw_transcript(doc, answer.messages, full=full)
    if answer.error:
        doc.quote("error", str(answer.error))
    elif answer.output is not None:
        _draw_value(doc, "output", answer.output, full)
    for each in answer.judgements:
        read = " (read)" if each.is_read and len(answer.judgements) > 1 else ""
        name = words.scorer_name(each.scorer)
        if any(other.labels != each.labels for other in answer.judgements):
            name += f" on expected values {each.labels[:8]}"
        doc.bullets([f"{name}{read}: {words.score_row(each.scores)}"])
        for why in _reasons(each):
            doc.quote("why", why if full else folded(why))
        for reply in each.replies:
            doc.quote("judge", f"{reply.measure}: {reply.reply}")


def _draw_value(doc: Doc, label: str, value: Any, full: bool) -> None:
    if is_conversation(value):
        with suppress(ValueError):
            messages = as_transcript(value)
            draw_transcript(doc.quote(label, counted(len(value), "message")), messages, full=full)
            return
    doc.quote(label, _readable(value))


def _only_repeats(messages: list[Message], given: Any, output: Any) -> bool:
    """Whether the transcript has nothing that the input and the output do not show."""
    asked = given if is_conversation(given) else [{"role": "user", "content": given}]
    return messages == [*asked, {"role": "assistant", "content": output}]


def _reasons(judgement: Judgement) -> Iterator[str]:
    """Each once, with the measures that it is for. A judge's reply is shown as that."""
    measures = judgement.scores.measures if judgement.scores else {}
    replies = [each.reply for each in judgement.replies]
    for why in dict.fromkeys(judgement.why.values()):
        names = [name for name, said in judgement.why.items() if said == why]
        if not any(why in reply for reply in replies):
            yield why if len(names) == len(measures) else f"{', '.join(names)}: {why}"


def _readable(value: object) -> str:
    """JSON with spaces, so that a long value has places to break."""
    return value if isinstance(value, str) else msgspec.json.format(as_text(value), indent=0)


def _state(run: RunRow) -> str:
    states = {
        run.role: run.role != "result",
        "earlier": run.role == "result" and not (run.current or run.is_baseline),
        "repeat": run.repeats is not None,
        "baseline": run.is_baseline,
        "uncommitted": run.committed is False,
    }
    return ", ".join(state for state, holds in states.items() if holds)
