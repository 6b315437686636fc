"""A project's settings, and how its root is found."""

from pathlib import Path
from typing import Literal

from evh import findings
from evh.errors import EvhError
from evh.project.config import Section, convert, parse_toml
from evh.store.tree import Tree, WorkTree


class Redact(Section, frozen=True, kw_only=True):
    env: tuple[str, ...] = ()
    """Environment variables whose values must never be stored."""
    patterns: tuple[str, ...] = ()
    emails: bool = False


class Settings(Section, frozen=True, kw_only=True):
    store: str = "data"
    format: Literal[1, 2] = 1
    """That of new runs and re-scores. Format 2 keeps their text apart, and stores it once."""
    blob_store: str | None = None
    """A folder, from the project's root, or an fsspec URL. Text goes there, and not into Git."""
    redact: Redact = Redact()
    dataset_roots: tuple[str, ...] = ()
    """Folders besides the store's `datasets/` that golden files may lie in."""

    def __post_init__(self) -> None:
        if self.blob_store is not None:
            _check_blob_store(self.blob_store)


def _check_blob_store(place: str) -> None:
    """No message quotes it, as it may hold a password."""
    scheme, is_url, rest = place.partition("://")
    if not place.strip() or not place.isprintable():
        raise ValueError("`blob_store` names a folder or a URL")
    if "::" in scheme or "::" in rest.rpartition("]")[2] or "://" in rest:
        raise ValueError("`blob_store` cannot be a chain of URLs; evh keeps a cache of its own")
    if is_url and ("?" in rest or ":" in rest.rpartition("@")[0]):
        raise ValueError("`blob_store` cannot hold a password or a query; use the environment")
    if place.startswith(("//", "\\\\")):
        raise ValueError("`blob_store` names a network share by a URL, or by its mounted folder")


def settings_file(tree: Tree) -> str | None:
    if tree.is_file("evh.toml"):
        return "evh.toml"
    # Someone else's broken pyproject.toml, further up, is not evh's to complain of.
    if tree.is_file("pyproject.toml") and b"evh" in (data := tree.read("pyproject.toml")):
        tools = parse_toml(data, "pyproject.toml").get("tool")
        return "pyproject.toml" if isinstance(tools, dict) and "evh" in tools else None
    return None


def read_settings(tree: Tree) -> Settings | None:
    path = settings_file(tree)
    if path is None:
        return None
    table = parse_toml(tree.read(path), path)
    return convert(table if path == "evh.toml" else table["tool"]["evh"], Settings, path)


def find_root(start: Path) -> Path:
    start = start.resolve()
    for folder in (start, *start.parents):
        if settings_file(WorkTree(folder)):
            return folder
    raise EvhError(
        findings.NO_PROJECT,
        f"neither {start} nor a folder above it has an evh.toml, or [tool.evh] in pyproject.toml",
        "evh init",
    )
