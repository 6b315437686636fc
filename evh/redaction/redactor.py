"""Takes credentials out of text and JSON values, before anything is hashed or written."""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from evh import findings
from evh.errors import EvhError
from evh.records.rows import REDACTED
from evh.redaction.credentials import EMAIL, RULES, is_secret_field, names_secret

SHORTEST_SECRET = 8
"""A shorter value, such as `EMPTY` for a local server, would match ordinary words."""
_MOST_PASSES = 8
_SHORT = 200

_Span = tuple[int, int]


class Redactor:
    """Deterministic and idempotent: what it returns, it would return unchanged."""

    def __init__(
        self, secrets: Iterable[str] = (), patterns: Iterable[str] = (), emails: bool = False
    ) -> None:
        literals = {spelling for secret in secrets for spelling in _spellings(secret.strip())}
        self._own = [*map(_project_pattern, patterns), *map(re.compile, map(re.escape, literals))]
        rules = (*RULES, EMAIL) if emails else RULES
        self._hinted = [(hint, rule) for rule in rules for hint in rule.hints.split()]
        self._any_hint = re.compile("|".join(re.escape(hint) for hint, _ in self._hinted))
        self._key = lru_cache(maxsize=4096)(self.text)

    def text(self, text: str) -> str:
        # Ids and labels are short, and one search then costs less than a look for each hint.
        if len(text) < _SHORT and not self._own and not self._any_hint.search(text.lower()):
            return text
        # A replacement changes its neighbours' context, and so can uncover another match.
        for _ in range(_MOST_PASSES):
            redacted = self._once(text)
            if redacted == text:
                return text
            text = redacted
        return REDACTED  # Following an endless chain of matches would take quadratic time.

    def value(self, value: Any) -> Any:
        """Redact a JSON value, keys included. With nothing to redact, the very same object."""
        return self._value(value, None)

    def _value(self, value: Any, field: str | None) -> Any:
        if value is None:
            return value
        if isinstance(value, str):
            is_secret = field and value not in ("", REDACTED) and is_secret_field(field, value)
            return REDACTED if is_secret else self.text(value)
        if isinstance(value, list | tuple):
            items = [self._value(item, field) for item in value]
            return value if all(a is b for a, b in zip(items, value, strict=True)) else items
        if not isinstance(value, dict) or not value:
            return value
        renamed = self._renamed(value)
        entries = {
            renamed.get(key, key): self._value(
                item, key if isinstance(key, str) and names_secret(key) else None
            )
            for key, item in value.items()
        }
        same = not renamed and all(entries[key] is item for key, item in value.items())
        return value if same else entries

    def _renamed(self, entries: dict[Any, Any]) -> dict[str, str]:
        """A new name for each key that holds a secret, numbered where names would collide."""
        renamed: dict[str, str] = {}
        changed = sorted(key for key in entries if isinstance(key, str) and self._key(key) != key)
        if not changed:
            return renamed
        taken, copies = set(entries), Counter[str]()
        for key in changed:
            name = stem = self._key(key)
            while name in taken:
                copies[stem] += 1
                name = f"{stem} ({copies[stem] + 1})"
                if self.text(name) != name:  # A project's pattern matches the number.
                    name = REDACTED * (copies[stem] + 1)
            taken.add(name)
            renamed[key] = name
        return renamed

    def _once(self, text: str) -> str:
        lower = text.lower()
        rules = {rule for hint, rule in self._hinted if hint in lower}
        spans = [span for rule in rules for span in rule.spans(text)]
        marks = [mark.span() for mark in _MARK.finditer(text)] if REDACTED in text else []
        for pattern in self._own:
            spans += _spans_outside(marks, pattern, text)
        if not spans:
            return text
        # Spans that overlap become one, so that no part of either secret is left.
        kept, done = [], 0
        for start, end in sorted(spans + marks):
            if start >= done:
                kept.append(text[done:start])
            done = max(done, end)
        return REDACTED.join([*kept, text[done:]])


_MARK = re.compile(re.escape(REDACTED))


def _spans_outside(marks: list[_Span], pattern: re.Pattern[str], text: str) -> Iterator[_Span]:
    """The matches that are not empty and do not begin in an earlier replacement."""
    at = 0
    while at < len(text) and (match := pattern.search(text, at)):
        start, end = match.span()
        before = bisect_right(marks, (start, len(text)))
        if before and start < marks[before - 1][1]:
            at = marks[before - 1][1]
            continue
        if end > start:
            yield start, end
        at = max(end, start + 1)


def _spellings(secret: str) -> set[str]:
    if len(secret) < SHORTEST_SECRET:
        return set()
    raw = secret.encode(errors="surrogateescape")
    return {secret, json.dumps(secret)[1:-1], quote(raw), quote(raw, safe=""), quote_plus(raw)}


def _project_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise EvhError(
            findings.BAD_PATTERN,
            f"{pattern!r} in `patterns` under [redact] is not a regular expression: {error}",
            "correct it in the project's settings; in TOML, 'single quotes' keep backslashes",
        ) from None
