"""Ids and inputs that are spelled in more than one way: in Unicode, or by spaces and case."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from evh import findings
from evh.findings import Finding
from evh.phrases import counted
from evh.records.ids import canonical
from evh.tables import each_text

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


def similar(part: str, known: Iterable[Any], new: Iterable[Any]) -> Iterator[Finding]:
    """A note on the new ids or inputs that may be others, typed in another way."""

    def key(value: Any) -> int:
        loose = _loose(value)
        return hash(loose if isinstance(loose, str) else canonical(loose))

    first = {key(value): value for value in known}
    pairs = [(one, other) for other in new if (one := first.setdefault(key(other), other)) != other]
    if pairs:
        one, other = pairs[0]
        cause = "case" if _loose(one, str) != _loose(other, str) else "spaces"
        message = (
            f"the {part} {glimpse(other)} differs from {glimpse(one)} only by {cause}, "
            "so they are two items"
        )
        if len(pairs) > 1:
            message += f"; so it is with {counted(len(pairs) - 1, 'more pair')}"
        yield Finding(findings.SIMILAR_ITEMS, message, "if they are one item, spell them alike")


def _loose(value: Any, fold: Callable[[str], str] = str.casefold) -> Any:
    """Equal for values that differ only by their spaces or case."""
    if not isinstance(value, str):
        return each_text(value, partial(_loose, fold=fold))
    return "".join(fold(value if value.isascii() else _INVISIBLE.sub("", value)).split())


def glimpse(value: Any) -> str:
    """A value for a message: its JSON, or both ends of that."""
    text = canonical(value).decode()
    return text if len(text) <= 70 else f"{text[:40]}...{text[-27:]}"
