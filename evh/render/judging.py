"""Draws the judge's plan, and its calibration."""

from evh.actions.calibrate import CalibrateResult
from evh.actions.judge import JudgeResult
from evh.phrases import command, counted
from evh.render import words
from evh.render.agreement import draw_agreement, draw_raters
from evh.render.doc import Doc, Row
from evh.render.scoring import draw_rescored

_MOST_DISAGREEMENTS = 20


def draw_judged(reply: JudgeResult) -> Doc:
    calls = counted(reply.calls, "call")
    if reply.dry_run:
        doc = Doc().heading(f"{reply.goal}: would make {calls}")
        return doc.table(
            ["arm", ">replies lacking"],
            (Row([arm, f"{count:,}"]) for arm, count in reply.by_arm.items()),
        )
    cost = "" if reply.cost_usd is None else f", for ${reply.cost_usd:,.4f}"
    if reply.labelled_only:
        doc = Doc().heading(f"{reply.goal}: made {calls}{cost}, on labelled outputs only")
        draw_agreement(doc, reply.agreement)
        doc.line("No score was stored. This uses the replies again, and judges the rest:")
        return doc.quote("", f"  {command('judge', '--goal', reply.goal)}")
    return draw_rescored(reply).line(f"Made {calls}{cost}.")


def draw_calibrated(reply: CalibrateResult) -> Doc:
    doc = Doc().heading(
        f"{reply.goal}: {reply.measure} under scorer {words.scorer_name(reply.scorer)}"
    )
    yes = (
        f"A yes is the class {reply.positive}."
        if reply.threshold is None
        else f"A yes is {reply.threshold:g} or more."
    )
    doc.line(f"It agrees with {reply.agreed:,} of {counted(reply.n, 'label')}. {yes}", "strong")
    figures = {
        "agreement": reply.agreement,
        "Cohen's kappa": reply.kappa,
        "true positive rate": reply.true_positive_rate,
        "true negative rate": reply.true_negative_rate,
        f"no verdict ({reply.no_verdict:,})": reply.no_verdict_share,
    }
    doc.table(
        ["figure", ">value"], (Row([name, words.number(value)]) for name, value in figures.items())
    )
    shown = reply.disagreements[:_MOST_DISAGREEMENTS]
    doc.table(
        ["disagrees on", "arm", "label", f">{reply.measure}"],
        (
            Row([d.id, d.arm, d.label, d.value if isinstance(d.value, str) else f"{d.value:g}"])
            for d in shown
        ),
    )
    if more := len(reply.disagreements) - len(shown):
        doc.line(f"And {more:,} more; --json has each.")
    if reply.picked:
        doc.line(
            f"{counted(reply.picked, 'label is', 'labels are')} of picked outputs, so these "
            "figures need not hold for the rest."
        )
    draw_raters(doc, reply.raters)
    return doc.line(
        "Recorded. It lapses when the scorer changes."
        if reply.written
        else "This is on record already.",
        "faint",
    )
