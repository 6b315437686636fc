"""Text that is the same, but for whether its accents are composed or apart."""

import unicodedata
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, Literal

import msgspec


def composed(text: str) -> str:
    """One spelling for text that Unicode can spell in several ways, as it can "é"."""
    return unicodedata.normalize("NFC", text)


def spelled_as(name: str, known: Collection[str]) -> str:
    """The name in the Unicode form that it has among the known ones, if it is one of them."""
    if name.isascii() or name in known:
        return name
    return next((each for each in known if composed(each) == composed(name)), name)


def other_forms(value: Any) -> list[Any]:
    """The value with its accents composed, and with them apart."""
    if isinstance(value, str) and value.isascii():
        return []
    forms = (_in_form(form, value) for form in ("NFC", "NFD"))
    return [] if msgspec.json.encode(value).isascii() else [each for each in forms if each != value]


def _in_form(form: Literal["NFC", "NFD"], value: Any) -> Any:
    return each_text(value, partial(unicodedata.normalize, form))


def each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
