"""Arms that one file would score now, yet that were not scored alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import Reader
from evh.analysis.selection import Selection
from evh.analysis.warnings.scope import scope_name, scope_words
from evh.findings import Finding
from evh.phrases import command, listed
from evh.records.ids import short


class Mixture(NamedTuple):
    """A note, and the arms whose scores it says cannot be compared."""

    note: Finding
    arms: list[ArmScores]


def mixtures(reader: Reader, selection: Selection, arms: Sequence[ArmScores]) -> Iterator[Mixture]:
    goal = reader.goal.name
    name = scope_name(goal, selection)
    by_file: dict[str | None, list[ArmScores]] = defaultdict(list)
    for each in arms:
        if each.scored.record.scorer:
            by_file[reader.scorers.name_for(each.arm, each.run.record)].append(each)
    for file, group in by_file.items():
        fix = command("rescore", *scope_words(goal, selection))
        if file is None:
            fix = f"name a `scorer` in {reader.goal.path}, then: {fix}"
        fix = _for_arms_with_outputs(goal, group, fix)
        by_scorer = _arms_by(group, lambda each: short(each.scored.record.scorer_id or ""))
        if len(by_scorer) > 1:
            message = f"{name}: the arms carry {len(by_scorer)} scorers: {_named(by_scorer)}"
            yield Mixture(Finding(findings.MIXED_SCORERS, message, fix), group)
        if len({each.scored.record.reference for each in group}) > 1:
            by_labels = _arms_by(group, lambda each: reader.labels(each.passes[0])[:8])
            if len(by_labels) > 1:
                said = (
                    f"the arms were scored against differing expected values: {_named(by_labels)}"
                )
                yield Mixture(Finding(findings.MIXED_REFERENCES, f"{name}: {said}", fix), group)


def _named(groups: dict[str, list[str]]) -> str:
    return "; ".join(f"{key} ({listed(arms)})" for key, arms in groups.items())


def _arms_by(group: Iterable[ArmScores], key: Callable[[ArmScores], str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for each in group:
        found[key(each)].append(each.arm)
    return found


def _for_arms_with_outputs(goal: str, group: Iterable[ArmScores], fix: str) -> str:
    bare = [each.arm for each in group if not each.run.record.has_outputs]
    if not bare:
        return fix
    return f"{listed(bare)} came without outputs; import again with --replace, or: " + command(
        "retire", "--goal", goal, "--arm", bare[0], "--why", "It cannot be re-scored"
    )
