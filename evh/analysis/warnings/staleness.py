"""Where the project's scorer, labels, items or arms have moved on since the scores were stored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from evh import findings
from evh.analysis.arm_scores import ArmScores
from evh.analysis.reader import CURRENT, Reader
from evh.analysis.rounds import open_rounds
from evh.analysis.selection import Selection
from evh.analysis.warnings.scope import scope_name, scope_words
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.origins import origins_of
from evh.phrases import command, listed
from evh.project.datasets import Dataset
from evh.store.tree import NotFetchedError

_RUN, _RUN_STALE, _RUN_AGAIN = "run", "run --stale", "run --again"
_IMPORT_AGAIN = "import the arms again, with --replace"


class Staleness:
    """Checks a selection's arms one by one, then gives one note for each cause."""

    def __init__(self, reader: Reader, selection: Selection) -> None:
        self._reader = reader
        self._selection = selection
        self._arms: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._unknown: dict[Finding, None] = {}

    def of(self, arm_scores: ArmScores, *, pinned: bool) -> list[str]:
        """What changed. A `pinned` run, as in a round, is stale only through its scoring."""
        reasons = []
        checks = {"scorer": self._scorer, "labels": self._labels}
        if not pinned:
            checks |= {"items": self._items, "arm": self._arm}
        for reason, check in checks.items():
            try:
                found = check(arm_scores)
            except NotFetchedError:
                raise
            except EvhError as error:
                self._unknown[error.finding] = None
                reasons.append(reason)
                continue
            if found and arm_scores.run.has_expired and reason != "arm":
                found = f"{found[0]}, and their text is erased", self._afresh(arm_scores.arm)
            if found:
                self._arms[found].append(arm_scores.arm)
                reasons.append(reason)
        return reasons

    def notes(self) -> Iterator[Finding]:
        name = scope_name(self._reader.goal.name, self._selection)
        for (what, fix), arms in self._arms.items():
            fix = self._run_command(fix, arms) if fix in (_RUN, _RUN_STALE, _RUN_AGAIN) else fix
            yield Finding(findings.STALE, f"{name}: {what}: {listed(dict.fromkeys(arms))}", fix)
        for cause in self._unknown:
            message = f"{name}: cannot tell whether the scores are current: {cause.message}"
            yield Finding(findings.STALE, message, cause.fix)

    def _scorer(self, arm_scores: ArmScores) -> tuple[str, str] | None:
        run = arm_scores.run.record
        source = self._reader.scorers.for_arm(run.arm, run) if run.has_outputs else None
        if source is None or source.id == arm_scores.scored.record.scorer_id:
            return None
        if corrected := source.corrected_since(arm_scores.scored.record.scorer):
            what = f"scored before evh's grader {listed(corrected)} was corrected"
            return f"{what} (the re-score is free)", self._command("rescore")
        then = arm_scores.scored.record.scorer
        if then and source.grading.baseline not in (None, then.settings.get("baseline")):
            fix = self._command("judge" if source.grading.uses_judge else "rescore")
            return "not scored against the present baseline", fix
        return f"not scored by {source.name} as it is now", self._command("rescore")

    def _labels(self, arm_scores: ArmScores) -> tuple[str, str] | None:
        reader, run = self._reader, arm_scores.run.record
        if reader.labels(arm_scores.passes[0]) == CURRENT:
            return None
        if cause := reader.unreadable.get(run.dataset):
            raise EvhError.of(cause)
        rescorable = run.has_outputs and reader.scorers.name_for(run.arm, run)
        fix = self._command("rescore") if rescorable else _IMPORT_AGAIN
        return f"scored before expected values or items of {run.dataset} changed", fix

    def _items(self, arm_scores: ArmScores) -> tuple[str, str] | None:
        dataset = self._reader.dataset(arm_scores.run.record.dataset)
        if arm_scores.arm not in self._reader.goal.arms or dataset is None:
            return None
        if arm_scores.run.record.dropped or _covers(arm_scores.passes[0].calls.inputs, dataset):
            return None
        return f"not run on the new or changed items of {dataset.name}", _RUN

    def _arm(self, arm_scores: ArmScores) -> tuple[str, str] | None:
        if arm_scores.arm not in self._reader.goal.arms:
            return None
        state = self._reader.instruments.of(arm_scores.arm)
        first, *repeats = (each.run for each in arm_scores.passes)
        changes = state.changes_since(first)
        if set(changes) - {"code"}:
            return f"run before a change of {' and '.join(changes)}", _RUN
        run = first if changes else next(filter(state.repeat_is_stale, repeats), None)
        if run is None:
            return None
        origins = origins_of(run)
        files = dict.fromkeys(
            path for each in origins for path in state.sources.changed(each.files)
        )
        where = f" in {listed(files, 3)}" if files else ""
        if len(origins) > 1:
            return f"a blend of outputs from {len(origins)} versions of the code{where}", _RUN_STALE
        return f"run before a change of code{where}", _RUN_STALE

    def _afresh(self, arm: str) -> str:
        return _RUN_AGAIN if arm in self._reader.goal.arms else _IMPORT_AGAIN

    def _command(self, name: str) -> str:
        return command(name, *scope_words(self._reader.goal.name, self._selection))

    def _run_command(self, how: str, arms: list[str]) -> str:
        """An open round takes all runs, and leaves arms that are not its own alone unless named."""
        words, first = [*how.split(), "--goal", self._reader.goal.name], ""
        for each in open_rounds(self._reader.ledger):
            if each.dataset != self._selection.dataset:
                first = f"close {each.name}, which runs on {each.dataset}, then: "
            elif not self._selection.round:
                words += [word for arm in dict.fromkeys(arms) for word in ("--arm", arm)]
                break
        return first + command(*words)


def _covers(inputs: Mapping[str, str], dataset: Dataset) -> bool:
    return all(inputs.get(item) == dataset.input_digest(item) for item in dataset.positions)
