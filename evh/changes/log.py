"""A goal's history in order. The order comes from the records; Git only says who brought each."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby, islice

from msgspec import Struct

from evh import findings
from evh.analysis.overview import each_goal
from evh.analysis.reader import Reader
from evh.analysis.rounds import rounds_of
from evh.analysis.score_matrix import ScoreMatrix
from evh.analysis.scorings import scores_under, scorings_of
from evh.analysis.selection import scores_of
from evh.analysis.view import Measure
from evh.changes.headlines import headline, reasons, scorers_of
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import hint
from evh.project.project import Project
from evh.records.base import Record
from evh.records.codec import kind_of
from evh.records.labels import Labels
from evh.records.outlines import Outline
from evh.records.runs import Rescore, Run, Scored
from evh.records.steps import RoundScoring
from evh.records.subjects import comes_after
from evh.store.entry import Entry
from evh.store.git import Commit
from evh.store.ledger import Ledger


class Event(Struct, kw_only=True):
    """One step in a goal's history, such as a round opened or a change of scoring."""

    kind: str
    goal: str
    round: str | None
    at: datetime
    summary: str
    reasons: list[str]
    scorer: str | None
    records: list[str]
    commit: str | None = None
    """None where the record is not committed, or the clone is too shallow to tell."""
    author: str | None = None


class ArmScoring(Struct, kw_only=True):
    """One run of an arm under one scorer."""

    goal: str
    arm: str
    run: str
    record: str
    at: datetime
    scorer: str | None
    changed: list[str]
    """For a re-score, which of `scorer` and `labels` differ from the scoring before it."""
    why: str | None
    is_read: bool
    decides: str
    measures: dict[str, Measure]
    commit: str | None
    author: str | None


class Log(Struct, kw_only=True):
    events: list[Event]
    scorings: list[ArmScoring]
    """With `--arm`."""
    notes: list[Finding]
    errors: list[Finding]


def log(project: Project, only: str | None, arm: str | None) -> Log:
    brought, notes = _commits(project)
    scorings: list[ArmScoring] = []

    def read(reader: Reader) -> list[Event]:
        notes.extend(reader.ledger.notes())
        if arm is not None:
            scorings.extend(_scorings(reader, arm, brought))
        entries = (
            e for e in reader.ledger.by_id.values() if arm in (None, getattr(e.record, "arm", arm))
        )
        return events(reader.ledger, entries, brought)

    found, errors = each_goal(project, only, read)
    by_goal = (list(group) for _, group in groupby(found, key=lambda event: event.goal))
    merged = list(heapq.merge(*by_goal, key=lambda event: event.at))
    return Log(events=merged, scorings=scorings, notes=notes, errors=errors)


def events(
    ledger: Ledger, entries: Iterable[Entry[Record]], brought: dict[str, Commit] | None = None
) -> list[Event]:
    """One event for each round step or choice, and for each change of scoring. Runs have none."""
    commits = brought or {}
    in_entries = {each for entry in ledger.of(RoundScoring) for each in entry.record.written}
    wanted = {entry for entry in entries if _is_event(entry.record) and entry.id not in in_entries}
    told = islice(filter(wanted.__contains__, in_causal_order(ledger)), len(wanted))

    def occasion(entry: Entry[Record]) -> object:
        record = entry.record
        if isinstance(record, Labels):
            return record.who, record.why, commits.get(entry.path)
        same = (record.scorer_id, record.why) if isinstance(record, Rescore) else entry.id
        return same, commits.get(entry.path)

    rounds = {each.id: each.name for each in rounds_of(ledger)}
    return [_event(ledger, list(group), commits, rounds) for _, group in groupby(told, occasion)]


def in_causal_order(ledger: Ledger) -> Iterator[Entry[Record]]:
    """By time, except that a record always follows those it refers to, since clocks differ."""
    waiting_for = {
        each.id: {i for i in comes_after(each.record) if i in ledger.by_id}
        for each in ledger.by_id.values()
    }
    followers = defaultdict(list)
    for record_id, earlier in waiting_for.items():
        for each in earlier:
            followers[each].append(record_id)
    ready = sorted(
        (ledger.by_id[i].record.at, i) for i, earlier in waiting_for.items() if not earlier
    )
    while ready:
        _, record_id = heapq.heappop(ready)
        yield ledger.by_id[record_id]
        for follower in followers[record_id]:
            waiting_for[follower].discard(record_id)
            if not waiting_for[follower]:
                heapq.heappush(ready, (ledger.by_id[follower].record.at, follower))


def _is_event(record: Record) -> bool:
    if isinstance(record, Scored):
        return isinstance(record, Rescore) and record.role == "result"
    return not isinstance(record, Outline)


def _event(
    ledger: Ledger, group: list[Entry[Record]], commits: dict[str, Commit], rounds: dict[str, str]
) -> Event:
    """`rounds` has each round's name by its id, since two branches can use one label."""
    first = group[0].record
    round_name = rounds.get(first.round_id or group[0].id, first.round)
    written = first.written if isinstance(first, RoundScoring) else ()
    group = group + [ledger.by_id[each] for each in written if each in ledger.by_id]
    records, commit = [entry.record for entry in group], commits.get(group[0].path)
    scorers = scorers_of(first)
    return Event(
        kind=kind_of(first),
        goal=first.goal,
        round=round_name,
        at=first.at,
        summary=headline(records, round_name),
        reasons=reasons(records),
        scorer=scorers[0] if len(scorers) == 1 else None,
        records=[entry.id for entry in group],
        commit=commit.id if commit else None,
        author=commit.author if commit else None,
    )


def _scorings(reader: Reader, arm: str, brought: dict[str, Commit]) -> Iterator[ArmScoring]:
    ledger, goal = reader.ledger.sound(), reader.goal
    runs = [
        each for each in ledger.of(Run) if each.record.role == "result" and not each.record.repeats
    ]
    if arm not in (arms := {run.record.arm for run in runs}):
        raise EvhError(
            findings.UNKNOWN_ARM, f"goal {goal.name} has no run of {arm!r}", hint(arm, arms)
        )
    for run in sorted((run for run in runs if run.record.arm == arm), key=lambda run: run.rank):
        for scored in (each for each in scorings_of(reader, run) if each.record.role == "result"):
            matrix = ScoreMatrix([scores_under(reader, run, scored)])
            commit = brought.get(scored.path)
            yield ArmScoring(
                goal=goal.name,
                arm=arm,
                run=run.id,
                record=scored.id,
                at=scored.record.at,
                scorer=scored.record.scorer_id,
                changed=_what_changed(scored.record),
                why=scored.record.why,
                is_read=scored is scores_of(ledger, run),
                decides=goal.deciding.key,
                measures={a.key: matrix.measure(matrix.arms[0], a) for a in goal.axes},
                commit=commit.id if commit else None,
                author=commit.author if commit else None,
            )


def _what_changed(scored: Scored) -> list[str]:
    if not isinstance(scored, Rescore):
        return []
    differs = {
        "scorer": scored.before.scorer != scored.scorer_id,
        "labels": scored.before.reference.digest != scored.reference.digest,
    }
    return [what for what, holds in differs.items() if holds]


def _commits(project: Project) -> tuple[dict[str, Commit], list[Finding]]:
    git = project.git
    head = project.revision or (git.head() if git.prefix is not None else None)
    if head is None:
        return {}, []
    brought = git.additions(head, project.store.folder)
    cut_off = git.shallow_ends()
    known = {path: commit for path, commit in brought.items() if commit.id not in cut_off}
    if len(known) == len(brought):
        return known, []
    message = "this clone is shallow, so it cannot tell which commits brought the older records"
    return known, [Finding(findings.SHALLOW_CLONE, message, "git fetch --unshallow")]
