"""New arms that look like renamed ones, and are about to be paid for again."""

from collections.abc import Iterable, Iterator

from evh import findings
from evh.analysis.selection import is_retired
from evh.findings import Finding
from evh.project.config import toml_string
from evh.records.runs import Run
from evh.running.origin_tracker import LiveArm
from evh.store.ledger import Ledger


def rename_hints(ledger: Ledger, arms: Iterable[LiveArm]) -> Iterator[Finding]:
    """One hint is enough: a renamed grid would have one for each of its arms."""
    latest = {run.record.arm: run for run in ledger.of(Run) if run.record.role == "result"}
    for arm in (arm for arm in arms if arm.name not in latest):
        left = (old for old in latest if old not in arm.goal.arms and not is_retired(ledger, old))
        if old := next((old for old in left if not arm.state.changes_since(latest[old])), None):
            message = f"{arm.name} is new, and has the set-up of {old}, which left {arm.goal.path}"
            was = toml_string(_table_name(old, arm.name))
            fix = f"to rename an arm at no cost, give it was = {was} before it is run"
            yield Finding(findings.MAY_BE_RENAMED, message, fix)
            return


def _table_name(old: str, new: str) -> str:
    """The name of a grid, where the two are the same arm of one."""
    stem, _, values = old.partition("/")
    return stem if "=" in values and new.endswith(f"/{values}") else old
