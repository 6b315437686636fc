"""Git LFS leaves a small pointer in a file's place, and keeps the content apart."""

import re
from pathlib import Path

from evh import findings
from evh.errors import EvhError
from evh.phrases import in_turn

LONGEST_POINTER = 1024
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\n"
)


class NotPulledError(EvhError):
    """The work tree has a pointer in a file's place."""


def pointed_at(data: bytes) -> str | None:
    """The SHA-256 of the content that a pointer stands for. None for any other file."""
    found = _POINTER.match(data) if len(data) < LONGEST_POINTER else None
    return found[1].decode() if found else None


def fetched_content(storage: Path, sha256: str) -> bytes | None:
    import hashlib

    file = storage / "objects" / sha256[:2] / sha256[2:4] / sha256
    data = file.read_bytes() if file.is_file() else b""
    return data if hashlib.sha256(data).hexdigest() == sha256 else None


def not_pulled(root: Path, path: str) -> NotPulledError:
    """The fix runs in the file's folder, which may be in a submodule."""
    lfs = ["git", "-C", str((root / path).resolve().parent), "lfs"]
    return NotPulledError(
        findings.LFS_POINTER,
        f"{path} is a Git LFS pointer: the file's content has not been fetched",
        in_turn([[*lfs, "install", "--local", "--skip-repo"], [*lfs, "pull"]]),
    )
