"""What was not scored, was left out or was altered, counted over a view's arms."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evh import findings
from evh.analysis.selection import Selection
from evh.analysis.view import ArmView
from evh.analysis.warnings.scope import scope_name, scope_words
from evh.findings import Finding
from evh.phrases import command, counted, listed


def about_gaps(goal: str, selection: Selection, arms: Sequence[ArmView]) -> Iterator[Finding]:
    """One note for each kind, naming the arms that have it."""
    scope, name = scope_words(goal, selection), scope_name(goal, selection)
    # A skipped judge has a note of its own, with the reason.
    flags = [{flag: n for flag, n in arm.flags.items() if flag != "judge_skipped"} for arm in arms]
    for kind, counts in ((findings.GAPS, [arm.gaps for arm in arms]), (findings.FLAGS, flags)):
        total = sum(map(Counter, counts), Counter[str]())
        if total:
            affected = [arm.arm for arm, count in zip(arms, counts, strict=True) if count]
            named = ", ".join(f"{count:,} {code}" for code, count in total.most_common())
            fix = command("show", *scope, "--arm", affected[0], "--gaps")
            yield Finding(kind, f"{name}: {kind} in {listed(affected)}: {named}", fix)
    if redacted := [arm for arm in arms if arm.redacted]:
        outputs = counted(sum(arm.redacted for arm in redacted), "output")
        message = (
            f"{name}: redaction changed {outputs} of {listed(a.arm for a in redacted)}, which can "
            "change a score"
        )
        yield Finding(
            findings.REDACTED, message, command("show", *scope, "--arm", redacted[0].arm, "--wrong")
        )
    if shrunk := [arm for arm in arms if arm.left_dataset]:
        items = counted(max(arm.left_dataset for arm in shrunk), "item")
        message = (
            f"{name}: left out {items} that the dataset no longer has, of "
            f"{listed(a.arm for a in shrunk)}"
        )
        yield Finding(
            findings.ITEMS_LEFT_OUT, message, "none is needed, unless they left by mistake"
        )
    if behind := [arm for arm in arms if arm.passes_left_out]:
        repeats = counted(sum(arm.passes_left_out for arm in behind), "repeat")
        message = (
            f"{name}: left out {repeats} of {listed(a.arm for a in behind)}, scored with another "
            "scorer or other expected values"
        )
        yield Finding(findings.REPEATS_LEFT_OUT, message, command("rescore", *scope))
