"""The action. Each step can be taken twice, so the same command finishes one that was killed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec import Struct

from evh import findings
from evh.actions.forgetting.blobs import GoalErasure, erasure_of, remove_orphans
from evh.actions.forgetting.datasets import DatasetEdit, apply_edit, dataset_edits
from evh.actions.forgetting.items import dataset_uses, find_items
from evh.actions.forgetting.journals import (
    JournalEdit,
    apply_journal_edit,
    edited_journal,
    journal_files,
)
from evh.actions.forgetting.leftovers import Leftovers
from evh.actions.forgetting.reminders import Reminders
from evh.actions.forgetting.search import Phrases
from evh.actions.transaction import Options, Transaction
from evh.analysis.selection import select_goal
from evh.errors import EvhError
from evh.findings import Finding
from evh.integrity.erasures import positives_of
from evh.phrases import command, listed
from evh.project.project import Project
from evh.records import base
from evh.records.erasures import Erasure, ForgottenItem
from evh.store.erasing import replaced_files
from evh.store.journal import Journals

_AGE = re.compile(r"([0-9]{1,5})([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 24 * 7}


@dataclass(kw_only=True)
class ForgetOptions(Options):
    items: Sequence[str] = ()
    older_than: str | None = None
    goal: str | None = None
    dataset: str | None = None
    why: str | None = None
    dry_run: bool = False


class ForgetResult(Struct, kw_only=True):
    dry_run: bool
    items: list[str]
    expired: list[str] = []
    """The ids of the runs and the batches of labels that lose all their text."""
    files: list[str] = []
    """Those that lose text, or go."""
    written: list[str] = []
    searched: int = 0
    """How many pieces of the erased text were distinct enough to look for."""
    left: list[Finding] = []
    """The places outside Git's history that still have it."""
    notes: list[Finding] = []
    commit: str | None = None


def forget(project: Project, options: ForgetOptions) -> ForgetResult:
    cutoff = _cutoff(options.older_than)
    _check(project, options)
    transaction = Transaction(project, options)
    with ExitStack() as locks:
        if not options.dry_run:
            for goal in project.readable_goals():  # A run under way would store the text again.
                for arm in goal.arms:
                    locks.enter_context(transaction.lock_arm(goal, arm))
                locks.enter_context(transaction.lock_scoring(goal))
                locks.enter_context(
                    project.store.locked(f"{goal.name}.review", options.progress.waiting)
                )
            locks.enter_context(transaction.lock_store())
        result = _Forgetting(project, options, cutoff, transaction.redact(options.why)).run()
    if options.dry_run:
        return result
    result.written = transaction.written
    return transaction.finish(result, "Finish erasing text")


class _Forgetting:
    def __init__(
        self, project: Project, options: ForgetOptions, cutoff: datetime | None, why: str | None
    ) -> None:
        self._project, self._store, self._options = project, project.store, options
        self._cutoff, self._why = cutoff, why
        self._uses = dataset_uses(project)
        self._phrases = Phrases()

    def run(self) -> ForgetResult:
        project, store, options, phrases = self._project, self._store, self._options, self._phrases
        write, goals = not options.dry_run, self._goal_erasures()
        forgotten = {key for goal in goals for key in goal.erasures.forgotten}
        edits = list(dataset_edits(project, self._uses, forgotten))
        for item in (item for edit in edits for item in edit.items):
            phrases.add_input(item.input)
            phrases.add([item.expected, item.context, item.meta, item.golden_output_text])
        text_paths = set(store.text_paths()) if goals else set()
        for goal in goals:
            goal.prepare(text_paths, phrases, write=write)
        journals = list(self._journal_edits(forgotten))
        for journal in journals:
            phrases.add(journal.erased)
        result = ForgetResult(
            dry_run=options.dry_run,
            items=list(dict.fromkeys(options.items)),
            expired=[each for goal in goals for each in goal.record.expired],
            left=[_uncut(edit) for edit in edits if edit.content is None],
            notes=[note for goal in goals for note in self._current_runs_note(goal)],
        )
        removed = [path for goal in goals for path in goal.removed]
        result.files = [
            store.private.place_of(p) if store.keeps_outside(p) and store.private else p
            for p in removed
        ]
        if write:
            for goal in goals:
                goal.store()
            for path in removed:
                store.remove(path)
            for journal in journals:
                apply_journal_edit(journal)
        ids = {item for item, _ in forgotten}
        cutoff = None if options.goal else self._cutoff
        result.files += remove_orphans(project, ids, cutoff, write=write)
        result.files += (project.relative(journal.file) for journal in journals)
        for edit in edits:
            result.files += [*edit.goldens, *[edit.path] * (edit.content is not None)]
        if write:
            self._clear_temporary_files()
            for edit in edits:
                apply_edit(project, edit)
            self._search(result, goals, forgotten)
            self._mark_for_commit(goals)
        return result

    def _goal_erasures(self) -> list[GoalErasure]:
        """An item that one goal has forgotten is forgotten in any that has it, as after a merge."""
        project, options = self._project, self._options
        asked = find_items(project, self._uses, options.items, options.goal, options.dataset)
        earlier = self._store.forgotten()
        items: dict[str, dict[tuple[str, str], ForgottenItem]] = defaultdict(dict)
        for use in self._uses:
            keys = [
                k
                for k in asked.get(use.goal_name, set()) | earlier
                if k[1] in use.inputs.get(k[0], ())
            ]
            for key in sorted(keys):
                known = items[use.goal_name].get(key)
                if known is None or use.is_the_goals:
                    items[use.goal_name][key] = use.forgotten(key, keys)
        found = []
        for name in dict.fromkeys(use.goal_name for use in self._uses):
            ledger, cutoff = (
                self._store.ledger(name),
                self._cutoff if options.goal in (None, name) else None,
            )
            record = erasure_of(ledger, items[name].values(), options.older_than, cutoff, self._why)
            if record.items or record.expired or ledger.of(Erasure):
                found.append(GoalErasure(project, ledger, record, positives_of(project, name)))
        return found

    def _journal_edits(self, forgotten: set[tuple[str, str]]) -> Iterator[JournalEdit]:
        goal = self._options.goal
        names = "|".join(map(re.escape, self._store.names.goals.every(goal or "")))
        of_goal = re.compile(rf"(_labels-)?({names})((\+replies)?-[0-9a-f]+)?")
        in_use = (
            {
                item
                for use in self._uses
                for item, inputs in use.inputs.items()
                if any((item, each) not in forgotten for each in inputs)
            }
            if forgotten
            else set()
        )
        ids = {item for item, _ in forgotten if item in self._options.items or item not in in_use}
        for file in journal_files(Journals(self._store)):
            is_old = self._cutoff is not None and file.stat().st_mtime < self._cutoff.timestamp()
            is_old = is_old and (goal is None or of_goal.fullmatch(file.stem) is not None)
            if (edit := edited_journal(file, forgotten, ids, is_old=is_old)).erased:
                yield edit

    def _clear_temporary_files(self) -> None:
        """Killed writes leave these, and the cache has the parsed dataset."""
        self._store.drop_index()
        for folder in Journals(self._store).folders:
            for file in folder.glob("*.tmp"):
                file.unlink(missing_ok=True)
        if private := self._store.private:
            for key in private.blob_store.keys():  # noqa: SIM118 (it is no dict)
                if re.search(r"/blobs/[0-9a-f]{16}\.tmp\Z", key):
                    private.blob_store.remove(key)

    def _search(
        self, result: ForgetResult, goals: list[GoalErasure], forgotten: set[tuple[str, str]]
    ) -> None:
        project, options = self._project, self._options
        project.forget()
        by_item = options.older_than is None or bool(options.items)
        for goal in goals if by_item else ():
            if not goal.record.items:
                goal.recall(self._phrases)
        leftovers = Leftovers(project, dataset_uses(project), forgotten, self._phrases, by_item)
        result.searched = len(leftovers.phrases)
        uncut = {each.message.partition(" ")[0] for each in result.left}
        found = {path: each for path, each in leftovers.in_files() if path not in uncut}
        unchanged, changed = Reminders(project).check(found)
        result.left += [*found.values(), *unchanged]
        result.notes += [*changed, *leftovers.of_other_records(), *leftovers.in_history()]
        self._store.drop_index()

    def _mark_for_commit(self, goals: list[GoalErasure]) -> None:
        """`--commit` also takes what a killed command wrote, and nothing that Git ignores."""
        if not self._options.commit:
            return
        store, git = self._store, self._project.git
        for goal in goals:
            ledger = store.ledger(goal.ledger.goal)
            store.touched += (entry.path for entry in ledger.of(Erasure))
            store.touched += (p for entry in ledger.entries for p in replaced_files(entry))
        store.touched += (
            use.file.path
            for use in self._uses
            if use.file
            and any(k[0] in use.inputs for goal in goals for k in goal.erasures.forgotten)
        )
        records = {entry.path for entry in store.added}
        ignored = git.ignored(store.touched).keys() - records
        store.touched = [path for path in dict.fromkeys(store.touched) if path not in ignored]

    def _current_runs_note(self, goal: GoalErasure) -> Iterator[Finding]:
        ledger = goal.ledger
        if not goal.record.expired or ledger.goal not in self._project.goal_names():
            return
        runs = select_goal(ledger, self._project.goal(ledger.goal).dataset).first_passes
        if arms := [run.record.arm for run in runs if run.id in goal.record.expired]:
            message = (
                f"{ledger.goal}: {listed(dict.fromkeys(arms))} keep their scores, but their "
                "current or baseline runs can no longer be re-scored or topped up"
            )
            again = command("run", "--goal", ledger.goal, "--again")
            yield Finding(findings.TEXT_ERASED, message, f"when that is needed: {again}")


def _uncut(edit: DatasetEdit) -> Finding:
    ids = listed(item.id for item in edit.items)
    message = f"{edit.path} cannot be rewritten safely, and still has the row of {ids}"
    return Finding(findings.TEXT_LEFT, message, "delete that row; until then, evh passes over it")


def _cutoff(age: str | None) -> datetime | None:
    if age is None:
        return None
    if (found := _AGE.fullmatch(age)) is None:
        message = f"--older-than is {age!r}, which is no age"
        raise EvhError(findings.USAGE, message, "give hours, days or weeks: 12h, 90d or 52w")
    return base.now() - timedelta(hours=int(found[1]) * _HOURS[found[2]])


def _check(project: Project, options: ForgetOptions) -> None:
    if not (options.items or options.older_than or project.store.erasures()):
        fix = "evh forget --item ID, or: evh forget --older-than 90d"
        raise EvhError(findings.USAGE, "forget takes items or an age", fix)
    if options.dataset and not options.items:
        raise EvhError(findings.USAGE, "--dataset says which item an id means", "add --item ID")
    if options.goal and options.goal not in project.store.goal_names():
        project.goal(options.goal)
