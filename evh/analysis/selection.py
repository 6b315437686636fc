"""Which measured runs a view, a preview or a re-score is about."""

from collections import defaultdict
from dataclasses import dataclass, field

from evh import findings
from evh.analysis.rounds import Round
from evh.errors import EvhError
from evh.phrases import command, hint
from evh.records import subjects
from evh.records.runs import Rescore, Run, Scored
from evh.records.steps import Promotion, Resolution, Retirement
from evh.store.entry import Entry
from evh.store.ledger import Ledger


@dataclass
class Selection:
    dataset: str
    runs: dict[str, Entry[Run]]
    """Each arm's first pass."""
    baseline: Entry[Run] | None = None
    round: Round | None = None
    retired: list[str] = field(default_factory=list)

    @property
    def first_passes(self) -> list[Entry[Run]]:
        return list(dict.fromkeys([*self.runs.values(), *filter(None, [self.baseline])]))

    def run_of(self, arm: str, goal: str) -> Entry[Run]:
        if arm in self.runs:
            return self.runs[arm]
        where = f"round {self.round.name} of {goal}" if self.round else f"goal {goal}"
        if arm not in self.retired:
            message = f"{where} has no run of an arm {arm!r}"
            raise EvhError(findings.UNKNOWN_ARM, message, hint(arm, self.runs))
        if self.round and self.round.close:
            message = f"the arm {arm!r} was retired when {where} closed"
            raise EvhError(
                findings.UNKNOWN_ARM, message, "take the arm from the goal, not from the round"
            )
        fix = command("retire", "--goal", goal, "--arm", arm, "--undo")
        raise EvhError(findings.UNKNOWN_ARM, f"{where} has retired the arm {arm!r}", fix)


def current_runs(ledger: Ledger, dataset: str) -> dict[str, Entry[Run]]:
    """Each arm's current first pass on a dataset, retired or not."""
    arms = sorted({run.record.arm for run in ledger.of(Run)})
    found = {arm: ledger.current(subjects.first_pass(arm, dataset), Run) for arm in arms}
    return {arm: run for arm, run in found.items() if run}


def is_retired(ledger: Ledger, arm: str) -> bool:
    latest = ledger.current(subjects.retirement_of(arm), Retirement)
    return latest is not None and latest.record.retired


def baseline_of(ledger: Ledger) -> Entry[Run] | None:
    promotion = ledger.current(subjects.BASELINE, Promotion)
    return ledger.get(promotion.record.run, Run) if promotion else None


def select_goal(ledger: Ledger, dataset: str) -> Selection:
    runs = current_runs(ledger, dataset)
    retired = [arm for arm in runs if is_retired(ledger, arm)]
    kept = {arm: run for arm, run in runs.items() if arm not in retired}
    return Selection(dataset, kept, baseline_of(ledger), None, retired)


def select_round(ledger: Ledger, chosen: Round) -> Selection:
    carried = {arm: ledger.get(run, Run) for arm, run in chosen.open.record.carried.items()}
    runs = {arm: run for arm, run in carried.items() if run} | _own_runs(ledger, chosen)
    if chosen.close:
        retired = [arm for arm in runs if arm in chosen.close.record.retired]
    else:
        retired = [arm for arm in runs if is_retired(ledger, arm)]
    kept = {arm: runs[arm] for arm in sorted(runs) if arm not in retired}
    return Selection(chosen.dataset, kept, baseline_of(ledger), chosen, retired)


def select(ledger: Ledger, dataset: str, chosen: Round | None) -> Selection:
    return select_round(ledger, chosen) if chosen else select_goal(ledger, dataset)


def lineage(ledger: Ledger, run: Entry[Run]) -> list[Entry[Run]]:
    """The run, then the runs that it extends, as far back as they are present."""
    line = [run]
    while (earlier := ledger.get(line[-1].record.extends, Run)) and earlier not in line:
        line.append(earlier)
    return line


def repeats_of(ledger: Ledger, run: Entry[Run]) -> list[Entry[Run]]:
    """Repeats follow a first pass through its top-ups; a repeat's retry stands in for it."""
    found = [
        repeat
        for member in lineage(ledger, run)
        for repeat in ledger.repeats.get(member.id, ())
        if repeat.record.role == run.record.role
    ]
    extended = {repeat.record.extends for repeat in found}
    kept = (repeat for repeat in found if repeat.id not in extended)
    return sorted(kept, key=lambda repeat: (repeat.record.pass_number, repeat.rank))


def with_repeats(ledger: Ledger, runs: list[Entry[Run]]) -> list[Entry[Run]]:
    return list(dict.fromkeys(each for run in runs for each in [run, *repeats_of(ledger, run)]))


def scores_of(ledger: Ledger, run: Entry[Run]) -> Entry[Scored]:
    """The reading rule: the run's current re-score against its dataset's labels, else itself."""
    return ledger.current(subjects.rescore_of(run.id, run.record.dataset), Rescore) or run


def _own_runs(ledger: Ledger, chosen: Round) -> dict[str, Entry[Run]]:
    own, round_id, dataset = defaultdict(list), chosen.id, chosen.dataset
    for run in ledger.of(Run):
        record = run.record
        if record.round_id == round_id and subjects.subject_of(record) == subjects.first_pass(
            record.arm, dataset
        ):
            own[record.arm].append(run)
    return {arm: _latest(ledger, runs) for arm, runs in own.items()}


def _latest(ledger: Ledger, runs: list[Entry[Run]]) -> Entry[Run]:
    ranks = {run.id: run.rank for run in runs}
    for resolution in ledger.of(Resolution):
        if resolution.record.keep in ranks:
            ranks[resolution.record.keep] = max(ranks[resolution.record.keep], resolution.rank)
    return max(runs, key=lambda run: ranks[run.id])
