"""Which of the repository's files a worker's code really loaded and opened."""

import os
import site
import sys
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, Literal

from msgspec import Struct

from evh.store.tree import as_in_git

_NOT_THE_PROJECTS = {".git", "__pycache__", "site-packages", "dist-packages"}
_MOST_COMMANDS = 100
_LISTINGS = {"os.listdir", "os.scandir", "pathlib.Path.glob", "pathlib.Path.rglob"}
_EVENTS = {"open", "os.rename", "sqlite3.connect", "subprocess.Popen", "os.system", *_LISTINGS}
_EVH = Path(__file__).resolve().parent.parent


class UsedFiles(Struct):
    """Paths are from the project's root, and begin with `../` where they lie above it."""

    loaded: dict[str, bytes] = {}
    """Python files that ran though no import in the source names them, as the bytes that ran."""
    opened: set[str] = set()
    """Files that were read, and that the code had not written itself."""
    started: list[tuple[str, ...]] = []
    """The first hundred different command lines that it ran."""
    sought: set[str] = set()
    """Folders that it listed, and files that it tried to open and did not find."""

    def __len__(self) -> int:
        return len(self.loaded) + len(self.opened) + len(self.started) + len(self.sought)

    def update(self, more: "UsedFiles") -> None:
        for path, source in more.loaded.items():
            self.loaded.setdefault(path, source)
        self.opened |= more.opened
        self.sought |= more.sought
        if more.started:
            self.started = list(dict.fromkeys(self.started + more.started))[:_MOST_COMMANDS]

    def without(self, known: Collection[str]) -> "UsedFiles":
        """A copy, less the files that are known already."""
        loaded = {path: source for path, source in self.loaded.copy().items() if path not in known}
        return UsedFiles(
            loaded, self.opened.difference(known, loaded), self.started, {*self.sought}
        )

    def sought_files(self, root: Path, declared: Collection[str]) -> Iterator[str]:
        """The files under `root` that it looked for, also on a cluster that was not sent them.

        A listing counts only where no data file of the folder is declared: the rest may be files
        that the code passes over, such as a README.
        """
        for path in self.sought:
            if (root / path).is_file():
                yield path
            elif (root / path).is_dir():
                data = (f for f in (root / path).iterdir() if f.is_file() and f.suffix != ".py")
                files = [Path(path, file.name).as_posix() for file in data]
                yield from () if any(file in declared for file in files) else files


class FileWatch:
    """Watches the process that makes it, for good. Only a worker makes one.

    `earlier` is what a worker before it loaded. The same bytes run again, whatever the disk holds.
    """

    current: "FileWatch | None" = None

    def __init__(self, root: Path, earlier: Mapping[str, bytes]) -> None:
        self._root = root
        self._repository = next((f for f in (root, *root.parents) if (f / ".git").exists()), root)
        libraries = (_EVH, Path(os.__file__).parent, *map(Path, site.getsitepackages()))
        self._installed = tuple(
            f"{folder}{os.sep}"
            for folder in {*libraries, *map(Path.resolve, libraries)}
            if not root.is_relative_to(folder)
        )
        self._sources = dict(earlier)
        self._resident: set[str] = set()
        """Loaded by Python's own finders, and so kept when the project's code is loaded anew."""
        self._written: set[str] = set()
        self._seen: set[tuple[str, str]] = set()
        self._started: set[tuple[str, ...]] = set()
        self._news = UsedFiles()
        self._lock = threading.RLock()
        FileWatch.current = self
        sys.addaudithook(self._on_event)
        self._watch_imports()
        if sys.platform != "win32":  # Another thread may hold the lock as this one forks.
            os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.RLock()))

    def start_over(self) -> None:
        """For code that is loaded anew: report again whatever it uses."""
        with self._lock:
            self._seen.clear()
            self._started.clear()
            self._news = UsedFiles({path: self._sources[path] for path in self._resident})

    def pin(self, hashed: Mapping[str, bytes]) -> None:
        """These bytes run even where a file is loaded by its path."""
        self._sources |= {path: source for path, source in hashed.items() if path.endswith(".py")}

    def news(self) -> UsedFiles | None:
        """What was used since this was last asked."""
        with self._lock:
            if not self._news:
                return None
            news, self._news = self._news, UsedFiles()
        return news

    def source(self, path: str) -> bytes:
        """The bytes to run for a Python file of the repository."""
        with self._lock:
            if path not in self._sources:
                self._sources[path] = (self._root / path).read_bytes()
            self._news.loaded[path] = self._sources[path]
            self._news.opened.discard(path)
            return self._sources[path]

    def _watch_imports(self) -> None:
        """Every finder, an editable install's too, ends in this method of Python's loader."""
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if (path := self._path_of(loader.path)) is None:
                return usual(loader, name)
            source = self.source(path)
            self._resident.add(path)
            return compile(source, loader.path, "exec", dont_inherit=True)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def _on_event(self, event: str, details: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        if event == "open":
            self._on_path(details[0], "write" if details[2] & os.O_CREAT else "read")
        elif event == "os.rename":
            self._on_path(details[1], "write")
        elif event == "sqlite3.connect":
            self._on_path(details[0], "read")
        elif event == "subprocess.Popen":
            self._on_start(details[1] if isinstance(details[1], list) else [details[1]])
        elif event == "os.system":
            self._on_start(["sh", "-c", details[0]])
        elif "importlib" not in _caller():  # Imports list every folder on their path.
            self._on_path(details[0] or ".", "list")

    def _on_start(self, words: list[Any]) -> None:
        with self._lock, suppress(TypeError):
            command = tuple(map(os.fsdecode, words))
            if command not in self._started and len(self._started) < _MOST_COMMANDS:
                self._started.add(command)
                self._news.started.append(command)

    def _on_path(self, file: Any, use: Literal["read", "write", "list"]) -> None:
        try:
            location = os.path.abspath(os.fsdecode(file))  # noqa: PTH100
            if (location, use) in self._seen or (path := self._path_of(location)) is None:
                return
            is_found = Path(location).is_file()
        except (OSError, RuntimeError, TypeError, ValueError):  # A descriptor, or no valid path.
            return
        with self._lock:
            self._seen.add((location, use))
            if use == "write":
                self._written.add(path)
                self._news.sought.discard(path)
            elif path in self._written or path in self._sources:
                return
            elif use == "read" and is_found:
                self._news.opened.add(path)
            elif use == "list" or not Path(location).is_dir():
                self._news.sought.add(path)

    def _path_of(self, location: str) -> str | None:
        """None for a file outside the repository, or in an environment that is kept inside it."""
        if location.startswith(self._installed):  # Early, for a library's thousands of imports.
            return None
        file = Path(location).resolve()
        if (
            not file.is_relative_to(self._repository)
            or _NOT_THE_PROJECTS.intersection(file.relative_to(self._repository).parts)
            or str(file).startswith(self._installed)
        ):
            return None
        return as_in_git(Path(os.path.relpath(file, self._root)).as_posix())


def _caller() -> str:
    """The file of the code that caused the audit event in hand."""
    frame = sys._getframe(1).f_back
    return frame.f_code.co_filename if frame else ""
