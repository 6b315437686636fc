"""Runs and replays."""

from evh.actions.replay import ItemDrift, ReplayResult
from evh.actions.run import RunResult, Step
from evh.phrases import counted
from evh.records.ids import as_text, short
from evh.render import words
from evh.render.doc import Doc, Row
from evh.render.views import draw_view

_MOST_ITEMS = 20


def draw_run_result(reply: RunResult) -> Doc:
    calls = counted(sum(step.calls for step in reply.plan), "call")
    stored = counted(len(reply.written), "run")
    said = (
        f"would make {calls}"
        if reply.dry_run
        else f"stored {stored}"
        if reply.written
        else "nothing was stored"
    )
    doc = Doc().heading(f"{reply.goal}: {said}")
    several = any(step.pass_number > 1 for step in reply.plan)
    doc.table(
        ["arm", ">pass", "why", ">calls", ">failed", ">cost_usd", ">result", "run"],
        (_step_row(step, several, with_result=reply.view is None) for step in reply.plan),
    )
    if reply.view and reply.written:
        draw_view(doc, reply.view)
    return doc


def draw_replayed(reply: ReplayResult) -> Doc:
    moved = sorted(
        (item for item in reply.items if not item.equal), key=lambda item: -(item.drift or 2)
    )
    equal, failed = len(reply.items) - len(moved), sum(item.equal is None for item in moved)
    doc = Doc().heading(f"{reply.goal}: replay of {reply.arm}, run {short(reply.run)}")
    doc.line(
        f"{equal:,} of {counted(len(reply.items), 'output')} are equal"
        + (f"; {counted(failed, 'call')} failed." if failed else ".")
    )
    doc.table(["item", ">cosine", "scores", "gap"], map(_drift_row, moved[:_MOST_ITEMS]))
    if len(moved) > _MOST_ITEMS:
        doc.line(f"And {len(moved) - _MOST_ITEMS:,} more; --json has each.")
    limit = "" if reply.max_drift is None else f"; the most allowed is {reply.max_drift:g}"
    return doc.line(f"Drift: {words.number(reply.drift)}{limit}.", "strong")


def _step_row(step: Step, with_pass: bool, *, with_result: bool) -> Row:
    cells = [
        step.arm,
        str(step.pass_number) if with_pass else "",
        step.why,
        "" if step.action == "skip" else f"{step.calls:,}",
        f"{step.failed:,}" if step.failed else "",
        "" if step.cost_usd is None else words.number(step.cost_usd),
        words.tally(step.tally, step.warnings) if step.run and with_result else "",
        short(step.run or ""),
    ]
    return Row(cells, "faint" if step.action == "skip" else "plain")


def _drift_row(item: ItemDrift) -> Row:
    changes = (
        f"{name} {as_text(c.before)} -> {as_text(c.after)}" for name, c in item.scores.items()
    )
    return Row(
        [item.id, words.number(item.cosine), ", ".join(changes), item.gap.code if item.gap else ""]
    )
