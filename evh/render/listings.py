"""Draws runs, scorers, single items, and the check of a store."""

import msgspec

from evh.analysis.items.details import ItemView
from evh.analysis.listings import RunRow, Runs, ScorerList
from evh.integrity.validate import Validation
from evh.phrases import counted, listed, one_line
from evh.records.ids import as_text, short
from evh.render import words
from evh.render.doc import Doc, Row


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


def draw_items(items: list[ItemView], total: int, what: str) -> Doc:
    doc = Doc()
    for item in items:
        doc.heading(f"item {item.id}").quote("input", _readable(item.input))
        labels = {"expected": item.expected, "context": item.context, "meta": item.meta or None}
        for label, value in labels.items():
            if value is not None:
                doc.quote(label, _readable(value))
        for answer in item.answers:
            repeat = f", pass {answer.pass_number}" if answer.pass_number > 1 else ""
            doc.line(f"{answer.arm} (run {short(answer.run)}{repeat})", "strong")
            if answer.error:
                doc.quote("error", str(answer.error))
            elif answer.output is not None:
                doc.quote("output", _readable(answer.output))
            for each in answer.judgements:
                read = " (read)" if each.is_read and len(answer.judgements) > 1 else ""
                name = words.scorer_name(each.scorer)
                if any(other.labels != each.labels for other in answer.judgements):
                    name += f" on labels {each.labels[:8]}"
                doc.bullets([f"{name}{read}: {words.score_row(each.scores)}"])
                for reply in each.replies:
                    doc.quote("judge", f"{reply.measure}: {reply.reply}")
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
    if reply.uncommitted:
        doc.line(f"{counted(len(reply.uncommitted), 'record')} uncommitted.")
    return doc.line(f"Committed as {short(reply.commit)}.") if reply.commit else doc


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
