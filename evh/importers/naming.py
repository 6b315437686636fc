"""Distinct, readable names for the arms of one task."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from evh.importers.importer import Log
from evh.importers.portable import portable_text

Distinction = Callable[[Log], str]


def name_arms(logs: list[Log], redact: Callable[[str], str]) -> None:
    """Add to a shared name only what tells its arms apart."""
    for log in logs:
        log.arm.plain_name = log.arm.name
    for distinction in _distinctions(logs):
        for group in _sharing_a_name(logs):
            # Redacted first: a key that is cut short no longer looks like one.
            words = [_short(redact(distinction(log))) for log in group]
            if len(set(words)) > 1:
                for log, word in zip(group, words, strict=True):
                    log.arm.name = f"{log.arm.name} {word}".strip()
    while groups := _sharing_a_name(logs):
        for number, log in enumerate(groups[0], 1):
            log.arm.name += f" #{number}"


def _sharing_a_name(logs: list[Log]) -> list[list[Log]]:
    groups = defaultdict(list)
    for log in logs:
        groups[log.arm.name].append(log)
    return [group for group in groups.values() if len(group) > 1]


def _distinctions(logs: list[Log]) -> Iterator[Distinction]:
    yield lambda log: log.arm.tool
    yield lambda log: log.variant
    yield from map(_setting, sorted({key for log in logs for key in log.settings}))
    yield lambda log: log.path.resolve().parent.name
    yield lambda log: log.path.stem


def _setting(key: str) -> Distinction:
    return lambda log: f"{key}={_spelled(log.settings[key])}" if key in log.settings else ""


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


def _short(text: str) -> str:
    """Both ends, as prompts and file names often differ only at one."""
    line = " ".join(portable_text(text).split())
    return line if len(line) <= 48 else f"{line[:25]}...{line[-20:]}"
