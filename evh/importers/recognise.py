"""Which tool wrote a file, judged by its content."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from evh.errors import EvhError
from evh.importers.inspect_file import is_archive
from evh.importers.reading import load_json
from evh.tables import MAX_ITEM_BYTES, parse_json

Kind = Literal["inspect-archive", "inspect", "lm-eval-samples", "lm-eval-results", "promptfoo"]

_BOM = b"\xef\xbb\xbf"
# How each log starts, so that a damaged one is reported and not passed over.
_OPENINGS: dict[Kind, bytes] = {
    "inspect": rb'\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":',
    "promptfoo": rb'\{\s*("evalId":[^,]*,\s*)?"results":\s*\{\s*"version":',
    "lm-eval-results": rb'\{\s*"results":\s*\{\s*"[^"]+":\s*\{[^{}]*"alias":',
    "lm-eval-samples": rb'(\[\s*)?\{\s*"doc_id":\s*\d+,\s*"doc":\s*\{',
}


def kind_of(path: Path) -> Kind | None:
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(_BOM).lstrip()
        if path.suffix.lower() == ".eval" and not start.startswith((b"{", b"[")):
            return "inspect-archive"
        if start.startswith(b"PK"):
            return "inspect-archive" if is_archive(path) else None
        if not start.startswith(b"{"):
            return _by_opening(start)
        file.seek(0)
        first_line = file.readline(MAX_ITEM_BYTES)
    # The first line alone spares reading the whole of a large file of JSON Lines.
    with suppress(EvhError):
        return _by_shape(parse_json(first_line, str(path)))
    with suppress(EvhError):
        return _by_shape(load_json(path))
    return _by_opening(start)


def _by_opening(start: bytes) -> Kind | None:
    return next((kind for kind, opening in _OPENINGS.items() if re.match(opening, start)), None)


def _by_shape(document: Any) -> Kind | None:
    if _has(document, "doc_id", "doc", "resps"):
        return "lm-eval-samples"
    if _has(document, "eval") and _has(document["eval"], "task", "model"):
        return "inspect"
    if not _has(document, "results"):
        return None
    if any(_has(each, "version", "results", "stats") for each in (document, document["results"])):
        return "promptfoo"
    return "lm-eval-results" if _has(document, "config", "versions") else None


def _has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)
