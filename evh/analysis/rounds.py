"""A goal's rounds, from their records."""

from collections import Counter
from dataclasses import dataclass

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import command, hint, listed
from evh.records.steps import RoundClose, RoundOpen, RoundScoring
from evh.records.subjects import close_of
from evh.store.entry import Entry
from evh.store.ledger import Ledger


@dataclass
class Round:
    """A round's records: its opening, its re-scores and its close."""

    name: str
    """Its label, with an id suffix where two branches each opened that label."""
    open: Entry[RoundOpen]
    scorings: list[Entry[RoundScoring]]
    close: Entry[RoundClose] | None

    @property
    def id(self) -> str:
        return self.open.id

    @property
    def label(self) -> str:
        return self.open.record.round or "r0"

    @property
    def dataset(self) -> str:
        return self.open.record.dataset

    @property
    def opened_with(self) -> str | None:
        return self.open.record.scorer.id if self.open.record.scorer else None

    @property
    def scorer(self) -> str | None:
        """The scorer of its latest scoring entry, else the one it opened with."""
        return self.scorings[-1].record.scorer if self.scorings else self.opened_with


def number_of(label: str | None) -> int:
    digits = (label or "").removeprefix("r")
    return int(digits) if digits.isdecimal() else 0


def rounds_of(ledger: Ledger) -> list[Round]:
    opens = sorted(ledger.of(RoundOpen), key=lambda entry: number_of(entry.record.round))
    labels = Counter(entry.record.round for entry in opens)
    scorings = sorted(ledger.of(RoundScoring), key=lambda entry: entry.rank)
    return [
        Round(
            f"{entry.record.round}"
            + (f"-{entry.id[:6]}" if labels[entry.record.round] > 1 else ""),
            entry,
            [scoring for scoring in scorings if scoring.record.round_id == entry.id],
            ledger.current(close_of(entry.id), RoundClose),
        )
        for entry in opens
    ]


def rounds_named(ledger: Ledger, name: str) -> list[Round]:
    label, _, suffix = name.partition("-")
    return [
        each for each in rounds_of(ledger) if each.label == label and each.id.startswith(suffix)
    ]


def find_round(ledger: Ledger, name: str) -> Round:
    found = rounds_named(ledger, name)
    if len(found) > 1:
        choices = listed(each.name for each in found)
        message = f"goal {ledger.goal} has several rounds {name}, opened on different branches"
        raise EvhError(findings.AMBIGUOUS_ROUND, message, f"name one of {choices}")
    if not found:
        names = [each.name for each in rounds_of(ledger)]
        raise EvhError(
            findings.UNKNOWN_ROUND, f"goal {ledger.goal} has no round {name!r}", hint(name, names)
        )
    return found[0]


def open_rounds(ledger: Ledger) -> list[Round]:
    return [each for each in rounds_of(ledger) if each.close is None]


def round_to_write_in(ledger: Ledger, name: str | None) -> Round | None:
    """The open round that new runs belong to, if there is one."""
    if name is not None:
        chosen = find_round(ledger, name)
        if chosen.close:
            fix = command("round-open", "--goal", ledger.goal, "--from", chosen.name)
            raise EvhError(
                findings.ROUND_CLOSED, f"round {chosen.name} of {ledger.goal} is closed", fix
            )
        return chosen
    opened = open_rounds(ledger)
    if len(opened) > 1:
        message = f"goal {ledger.goal} has several open rounds: {listed(r.name for r in opened)}"
        raise EvhError(findings.AMBIGUOUS_ROUND, message, f"add --round {opened[-1].name}")
    return opened[0] if opened else None


def several_open(ledger: Ledger) -> list[Finding]:
    opened = open_rounds(ledger)
    return [_both_open(ledger.goal, other.name, opened[-1].name) for other in opened[:-1]]


def _both_open(goal: str, earlier: str, last: str) -> Finding:
    conclusion = f"Continued in {last}"
    fix = command("round-close", "--goal", goal, "--round", earlier, "--conclusion", conclusion)
    return Finding(findings.DIVERGED, f"{goal}: rounds {earlier} and {last} are both open", fix)
