"""Runs and replays."""

from evh import findings
from evh.actions.replay import ItemDrift, ReplayResult
from evh.actions.run import RaceResult, RunResult, Step
from evh.phrases import counted, listed
from evh.records.ids import as_text, short
from evh.render import words
from evh.render.doc import Doc, Row
from evh.render.views import draw_view

_MOST_ITEMS = 20


def draw_run_result(reply: RunResult) -> Doc:
    calls = counted(sum(step.calls for step in reply.plan), "call")
    stored = counted(len(reply.written), "run")
    said = (
        f"would make {'at most ' * (reply.race is None)}{calls}"
        if reply.dry_run
        else f"stored {stored}"
        if reply.written
        else "nothing was stored"
    )
    doc = Doc().heading(f"{reply.goal}: {said}")
    several = any(step.pass_number > 1 for step in reply.plan)
    steps = [(part.goal, step) for part in reply.parts or () for step in part.plan]
    doc.table(
        ["part", "arm", ">pass", "why", ">calls", ">failed", ">cost_usd", ">result", "run"],
        (
            _step_row(part, step, several, with_result=reply.view is None)
            for part, step in steps or [("", step) for step in reply.plan]
        ),
    )
    if reply.view and reply.written:
        draw_view(doc, reply.view)
    return draw_race(doc, reply.race) if reply.race else doc


def draw_race(doc: Doc, race: RaceResult) -> Doc:
    arms = counted(len(race.left) + len(race.dropped), "arm")
    state = "Race over" if race.finished else "Race stopped"
    doc.line(f"{state}: {len(race.left):,} of {arms} left ({listed(race.left, 3)}).", "strong")
    spent = "" if race.cost_usd is None else f" and spent {_dollars(race.cost_usd)}"
    made = f"It made {counted(race.calls, 'call')}{spent}."
    if not race.dropped:
        return doc.line(f"{made} No arm was dropped, so none was saved.")
    saved = f"The drops save {counted(race.calls_saved, 'call')}"
    if race.finished and race.calls:
        saved += f" ({race.calls_saved / (race.calls + race.calls_saved):.0%})"
    if race.estimated_usd_saved is not None:
        saved += f" and an estimated {_dollars(race.estimated_usd_saved)}"
    return doc.line(f"{made} {saved}.")


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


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


def _step_row(part: str, step: Step, with_pass: bool, *, with_result: bool) -> Row:
    cells = [
        part,
        step.arm,
        str(step.pass_number) if with_pass else "",
        "; ".join([step.why, *(w.label for w in step.warnings if w.code == findings.DROPPED)]),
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
