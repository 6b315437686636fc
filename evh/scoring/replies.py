"""The replies that a goal has paid for, in its records and in the journal."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.identity.scorers import ScorerSource
from evh.records.codec import encode_rows, split_blobs
from evh.records.erasures import ERASED
from evh.records.rows import ReplyRow
from evh.records.runs import Scored
from evh.scoring.questions import Question
from evh.scoring.reply_check import ReplyCheck
from evh.store.entry import Entry
from evh.store.journal import JournalFile, Journals
from evh.store.store import Store

Fetcher = Callable[[ScorerSource, Sequence[Question], Callable[[ReplyRow], None]], None]
"""Asks the model, and hands over a row for each question as it arrives, a failure's too."""


def is_paid(row: ReplyRow) -> bool:
    """Whether asking again is pointless. A reply that was cut off would be cut off again."""
    return row.error is None or row.error.code == "unparseable"


def is_poorer(lacking: Sequence[Question], read: Entry[Scored]) -> bool:
    """Whether an item lacks a reply that had all of its replies in the record."""
    rows = list(read.head_rows("replies", ReplyRow)) if lacking else []
    judged = {row.id for row in rows} - {row.id for row in rows if not is_paid(row)}
    return any(question.item in judged for question in lacking)


class Replies:
    """Every reply that is stored for one goal."""

    def __init__(self, store: Store, goal: str, redact: Callable[[str], str]) -> None:
        self._store, self._goal, self._redact = store, goal, redact
        self._folder = Journals(store)
        self._journal = self._folder.named(f"{goal}+replies-{os.urandom(6).hex()}", ReplyRow)

    @cached_property
    def known(self) -> dict[str, ReplyRow]:
        """By key. Where two branches paid for one reply, the earlier stands."""
        stored = self._stored(self._store.ledger(self._goal).of(Scored))
        rows = [*stored, *(row for journal in self._journals() for row in journal.rows())]
        return {row.key: self.redacted(row) for row in reversed(rows) if is_paid(row)}

    def redacted(self, row: ReplyRow) -> ReplyRow:
        """A reused reply must meet today's rules, which may know more secrets."""
        return replace(row, reply=self._redact(row.reply))

    def keep(self, row: ReplyRow) -> None:
        self.known[row.key] = row
        self._journal.append(row)

    def release(self) -> None:
        """Drop each journal whose replies are all in records that Git keeps."""
        if journals := self._journals():
            every = self._store.ledger(self._goal).of(Scored)
            kept = (each for each in every if each.record.role not in ("smoke", "tune"))
            held = {row.key for row in self._stored(kept) if is_paid(row)}
            for journal in journals:
                if all(row.key in held for row in journal.rows()):
                    journal.discard()

    def _journals(self) -> list[JournalFile[ReplyRow]]:
        return self._folder.after_goal(self._goal, "+replies-", ReplyRow)

    @staticmethod
    def _stored(entries: Iterable[Entry[Scored]]) -> Iterator[ReplyRow]:
        with_text = (each for each in entries if not each.has_expired)
        for entry in {each.record.blobs.replies: each for each in with_text}.values():
            yield from entry.rows("replies", ReplyRow)


class RunReplies:
    """The replies that one run is scored with."""

    def __init__(
        self,
        replies: Replies,
        read: Entry[Scored] | None,
        fetcher: Fetcher | None,
        check: ReplyCheck,
    ) -> None:
        self._replies, self._fetcher, self._check = replies, fetcher, check
        self._rows: dict[str, dict[str, ReplyRow]] = defaultdict(dict)
        self._fetched: set[str] = set()
        own = list(map(replies.redacted, read.rows("replies", ReplyRow))) if read else []
        own = [row for row in own if row.error != ERASED]  # Another item may have that prompt.
        failures = [] if fetcher else [row for row in own if not is_paid(row)]
        for row in (*failures, *replies.known.values(), *filter(is_paid, own)):
            self._rows[row.id][row.key] = row

    def for_items(self, items: Iterable[str]) -> dict[str, ReplyRow]:
        return {key: row for item in items for key, row in self._rows.get(item, {}).items()}

    def fill(self, source: ScorerSource, asked: Sequence[Question]) -> bool:
        """Look up or fetch what was missing. Returns whether scoring again would get further."""
        if self._fetched - {question.key for question in asked}:
            message = f"{source.name} does not ask the same when it is given the same item"
            raise EvhError(
                findings.UNSTEADY_PROMPT, message, "keep clocks and chance out of its prompts"
            )
        known = self._replies.known
        waiting = [each for each in asked if each.key not in self._rows[each.item]]
        found = {each.key: known[each.key] for each in waiting if each.key in known}
        missing = {each.key: each for each in waiting if each.key not in found and each.texts}
        self._fetched = set()

        def keep(row: ReplyRow) -> None:
            found[row.key] = row
            self._fetched.add(row.key)
            if is_paid(row):
                self._replies.keep(row)

        if self._fetcher:
            self._check.count(each for each in asked if self._has_reply(each))
            self._fetch(self._fetcher, source, list(missing.values()), keep)
        answered = [each for each in waiting if each.key in found]
        for each in answered:
            self._rows[each.item][each.key] = found[each.key]
        return any(each.texts for each in answered)

    def lacking(self, asked: Iterable[Question]) -> list[Question]:
        return [each for each in asked if not self._has_reply(each)]

    def blobs(self, asked: Iterable[Question]) -> list[bytes]:
        used = dict.fromkeys(
            ReplyRow(each.item, each.key, each.measure, row.reply, row.call, row.error)
            for each in asked
            if (row := self._rows[each.item].get(each.key))
        )
        return split_blobs([encode_rows(used)])

    def _has_reply(self, question: Question) -> bool:
        row = self._rows[question.item].get(question.key)
        return row is not None and is_paid(row)

    def _fetch(
        self,
        fetcher: Fetcher,
        source: ScorerSource,
        missing: list[Question],
        keep: Callable[[ReplyRow], None],
    ) -> None:
        for_judge = [each for each in missing if each.kind == "judge"]
        if for_judge and (refusal := self._check.refusal()):
            for each in for_judge:
                keep(ReplyRow(each.item, each.key, each.measure, error=refusal))
            missing = [each for each in missing if each.kind != "judge"]
        if missing:
            fetcher(source, self._check.to_ask_now(missing), keep)
