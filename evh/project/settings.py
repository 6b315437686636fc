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
    redact: Redact = Redact()
    dataset_roots: tuple[str, ...] = ()
    """Folders besides the store's `datasets/` that golden files may lie in."""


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
