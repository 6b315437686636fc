"""Settings from a log, less what belongs to one person or one machine."""

import re
from typing import Any

_PRIVATE_KEY = re.compile(
    r"(api.?key|access.?key|private.?key|secret|password|credentials?|headers?|url|endpoint"
    r"|api.?base|host(name)?|username|authorization|(auth|access|api|hf|session|bearer).?token)$"
    r"|^(key|token|auth|user|env)$",
    re.IGNORECASE,
)
_URL = re.compile(r"\b(https?|wss?)://[^\s\"']+")
_PATH = re.compile(
    r"(?:(?<![^\s\"'=:,(\[/])~?/|\b[A-Za-z]:[\\/](?!/))(?:[\w.@+-]+(?: [\w.@+-]+)?[\\/]+)+(?=[\w.])"
)
_OBJECT_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def portable(value: Any) -> Any:
    """Without keys, hosts and unset values; an absolute path keeps only its last part."""
    if isinstance(value, dict):
        return {
            key: portable(each)
            for key, each in value.items()
            if each is not None and not _PRIVATE_KEY.search(key)
        }
    if isinstance(value, list):
        return [portable(each) for each in value]
    return portable_text(value) if isinstance(value, str) else value


def portable_text(text: str) -> str:
    text = _URL.sub(r"\1", text).replace("file://", "")
    return _OBJECT_ADDRESS.sub("", _PATH.sub("", text))


def settings_of(**parts: Any) -> dict[str, Any]:
    """The parts that say anything, made portable."""
    return {name: part for name, part in portable(parts).items() if part not in ({}, [], "")}
