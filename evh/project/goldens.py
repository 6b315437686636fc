"""Golden outputs. The dataset's loader reads them, so that no scorer can forget to."""

import posixpath
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath
from typing import Any

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.phrases import counted
from evh.project.items import Item
from evh.records.ids import canonical
from evh.store.lfs import NotPulledError
from evh.store.tree import NotFetchedError, Tree
from evh.tables import check_nesting, parse_json

MAX_GOLDEN_BYTES = 4 << 20


def output_text(value: Any) -> str:
    """An output or a golden as text: its `final_output` if it has one, as JSON without nulls."""
    if isinstance(value, dict) and "final_output" in value:
        value = value["final_output"]
    if value is None or isinstance(value, str):
        return value or ""
    return canonical(_without_nulls(value)).decode()


class Goldens:
    def __init__(self, tree: Tree, dataset_path: str, roots: Iterable[str]) -> None:
        self._tree = tree
        self._dataset_path = dataset_path
        self._roots = list(roots)
        self.files: dict[str, None] = {}
        self._failures: list[str] = []

    def resolve(self, item: Item, given: str) -> Item:
        try:
            return replace(item, golden_output_path=given, golden_output_text=self._text(given))
        except (NotFetchedError, NotPulledError):  # The clone is at fault, and not the item.
            raise
        except (EvhError, ValueError, OSError) as error:
            reason = _reason(given, error)
        self._failures.append(f"item {item.id}: {reason}")
        return replace(item, golden_output_path=given, golden_output_error=reason)

    def notes(self) -> Iterator[Finding]:
        if self._failures:
            message = (
                f"{self._dataset_path}: {counted(len(self._failures), 'golden')} could not be "
                f"used; {self._failures[0]}"
            )
            fix = "fix the file or its path; a folder of its own goes in `dataset_roots`"
            yield Finding(findings.UNRESOLVED_GOLDEN, message, fix)

    def _text(self, given: str) -> str:
        path = self._confined(given)
        with self._tree.open(path) as file:
            data = file.read(MAX_GOLDEN_BYTES + 1)
        self.files[path] = None
        if len(data) > MAX_GOLDEN_BYTES:
            raise ValueError(f"is over {MAX_GOLDEN_BYTES >> 20} MiB")
        text = data.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
        if path.lower().endswith(".json"):
            value = parse_json(text.encode(), given)
            check_nesting(value, given)
            text = output_text(value)
        if not text.strip():
            raise ValueError("is empty")
        return text

    def _confined(self, given: str) -> str:
        beside = posixpath.join(posixpath.dirname(self._dataset_path), given.replace("\\", "/"))
        real = None if PureWindowsPath(given).anchor else self._tree.real_path(beside)
        if real is None or not any(
            root == "." or real.startswith(f"{root}/") for root in self._roots
        ):
            raise ValueError(f"lies outside {', '.join(self._roots)}")
        return real


def _reason(given: str, error: Exception) -> str:
    match error:
        case EvhError():
            return error.finding.message
        case FileNotFoundError():
            return f"{given} does not exist"
        case UnicodeDecodeError():
            return f"{given} is not UTF-8 text"
        case OSError():
            return f"{given} cannot be read: {error.strerror}"
    return f"{given} {error}"


def _without_nulls(value: Any) -> Any:
    """A null in a list stays, since it holds the places of the others."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
