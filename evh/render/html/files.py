"""Writes pages and the files of text beside them, and never over a file that is neither."""

from pathlib import Path

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.records.ids import hash_bytes
from evh.render.html.page import SIGNATURE

_NAME_LENGTH = 16
TEXT_FILES = f"text/{'[0-9a-f]' * _NAME_LENGTH}.js"
_TEXT_SIGNATURE = "// Text of items, written by evh report.\n"


def text_file(json: str) -> tuple[str, str]:
    """The path and content of a script that hands over this JSON: a page on disk can load no other.

    It is named by its hash, so a page that was left open never reads a later report's text.
    """
    quoted = msgspec.json.encode(json)
    script = f"{_TEXT_SIGNATURE}document.currentScript.entries = JSON.parse({quoted.decode()});\n"
    return f"text/{hash_bytes(quoted)[-_NAME_LENGTH:]}.js", script


def is_own(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(100).startswith((SIGNATURE, _TEXT_SIGNATURE))


def check_free(path: Path, flag: str) -> None:
    """An empty file is free, so that `mktemp` can name the place."""
    is_empty = path.is_file() and not path.is_symlink() and not path.stat().st_size
    if (path.exists() or path.is_symlink()) and not is_empty and not is_own(path):
        message = f"{path} exists, and is not a page that evh wrote"
        raise EvhError(findings.FILE_EXISTS, message, f"move it away, or give {flag} another place")


def write_page(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
