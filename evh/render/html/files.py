"""Writes pages, and never over a file that is not one."""

from pathlib import Path

from evh import findings
from evh.errors import EvhError
from evh.render.html.page import SIGNATURE


def is_page(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def check_free(path: Path, flag: str) -> None:
    """An empty file is free, so that `mktemp` can name the place."""
    is_empty = path.is_file() and not path.is_symlink() and not path.stat().st_size
    if (path.exists() or path.is_symlink()) and not is_empty and not is_page(path):
        message = f"{path} exists, and is not a page that evh wrote"
        raise EvhError(findings.FILE_EXISTS, message, f"move it away, or give {flag} another place")


def write_page(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
