"""The files that a command line names, and those that they name in turn, found by reading them."""

import ast
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from evh.errors import EvhError
from evh.usercode import syntax
from evh.usercode.code import is_installed_name

_LARGEST_SCRIPT = 2_000_000
_INLINE_CODE = re.compile(r"-[a-z]*c")
_ENTRY_POINT = re.compile(r"([\w.]+):\w+")
_COMPUTED_FOLDER = re.compile(r"^(.*[$)}][^/]*)?/")
_SHELL = re.compile(rb"#!.*\b(ba|da|k|z)?sh\b")
_IMPORTING = ("import_module", "__import__", "run_module")
_JS_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
_JS_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["'](\.\.?/[^"'\n]+)["']""")


def command_files(command: Sequence[str], root: Path, top: Path) -> set[Path]:
    """For a command that starts in `root`, the files below `top` that it appears to use."""
    search = _Search(root, top)
    search.words(command, root, root)
    return {path for path in search.found if path.is_relative_to(top)}


def is_installed(path: Path) -> bool:
    """Whether a file belongs to a Python environment, which may lie inside the repository."""
    in_packages = {"site-packages", "dist-packages", "node_modules"} & set(path.parts)
    return bool(in_packages) or (path.parent.parent / "pyvenv.cfg").is_file()


class _Search:
    def __init__(self, root: Path, top: Path) -> None:
        self.found: set[Path] = set()
        self._top = top
        self._import_roots = [root, root / "src", top, top / "src"]
        self._add_import_roots(
            [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *sys.path], root
        )

    def words(self, words: Sequence[str], folder: Path, script_folder: Path) -> None:
        for before, word in pairwise(["", *words]):
            if before.endswith(">"):  # The command writes there.
                continue
            if before in ("cd", "--directory"):
                folder = _plain(folder / word) if os.path.isdir(folder / word) else folder  # noqa: PTH112
            elif word.startswith("PYTHONPATH="):
                self._add_import_roots(word.partition("=")[2].split(os.pathsep), folder)
            elif before == "-m":
                self._module(f"{word}.__main__", folder)
            elif entry_point := _ENTRY_POINT.fullmatch(word):
                self._module(entry_point[1], folder)
            elif _INLINE_CODE.fullmatch(before):
                self._python(word.encode(errors="replace"), folder, folder)
                self.words(_shell_words(word), folder, script_folder)
            self._named(word.rpartition("=")[2], folder, script_folder)

    def _named(self, word: str, folder: Path, script_folder: Path) -> None:
        below_variable = _COMPUTED_FOLDER.sub("", word)  # As in "$(dirname "$0")/agent.py".
        paths = [folder / word, folder / below_variable, script_folder / below_variable]
        paths += [folder / word / "__main__.py"] if word else []
        with suppress(ValueError):
            paths += [Path(program)] if "/" not in word and (program := shutil.which(word)) else []
        for path in paths:
            self._file(path, folder, path.parent)

    def _file(self, path: Path, folder: Path, import_root: Path) -> None:
        path = _plain(path)
        if path in self.found or not os.path.isfile(path):  # noqa: PTH113 (False for any bad name)
            return
        self.found.add(path)
        if not os.access(path, os.R_OK) or path.stat().st_size > _LARGEST_SCRIPT:
            return
        source = path.read_bytes()
        first_line = source[:200].partition(b"\n")[0]
        if path.suffix == ".py" or (first_line.startswith(b"#!") and b"python" in first_line):
            # An installed script is read too: it may start a package of the repository.
            self._python(source, path.resolve().parent, import_root)
        elif not path.is_relative_to(self._top) or is_installed(path):
            return
        elif path.suffix == ".sh" or _SHELL.match(first_line):
            self.words(_shell_words(source.decode(errors="replace")), folder, path.parent)
        elif path.suffix in _JS_SUFFIXES:
            self._javascript(source.decode(errors="replace"), path.parent)

    def _python(self, source: bytes, package: Path, import_root: Path) -> None:
        with suppress(EvhError):
            module = syntax.parse(source, "")
            for level, dotted in (*syntax.imports(module), *_imports_by_name(module)):
                if level:
                    self._module_below(_plain(package / ("../" * (level - 1))), dotted, import_root)
                else:
                    self._module(dotted, import_root)

    def _module(self, dotted: str, import_root: Path) -> None:
        if is_installed_name(dotted):
            return
        for root in dict.fromkeys([import_root, *self._import_roots, *_installed_from(dotted)]):
            if root.is_relative_to(self._top) and not is_installed(root):
                self._module_below(root, dotted, import_root)

    def _module_below(self, place: Path, dotted: str, import_root: Path) -> None:
        """Importing a.b.c runs the files of a and of a.b too."""
        for part in dotted.split("."):
            files = [place / part / "__init__.py", place / f"{part}.py"]
            for file in sorted(place.glob("*.py")) if part == "*" else files:
                self._file(file, place, import_root)
            place /= part

    def _javascript(self, source: str, folder: Path) -> None:
        for name in _JS_IMPORT.findall(source):
            stems = (name.removesuffix(".js"), f"{name}/index")
            for file in (name, *(stem + suffix for stem in stems for suffix in _JS_SUFFIXES)):
                self._file(folder / file, folder, folder)

    def _add_import_roots(self, entries: Iterable[str], folder: Path) -> None:
        self._import_roots += [_plain(folder / entry) for entry in entries]


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _shell_words(text: str) -> list[str]:
    words: list[str] = []
    reader = shlex.shlex(text, posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    with suppress(ValueError):  # An odd quote, as in a here-document. The words before it count.
        words.extend(reader)
    return words


def _imports_by_name(module: ast.Module) -> Iterator[tuple[int, str]]:
    """`import_module("a.b")` imports a.b, and `import_module(f"a.{name}")` any module of a."""
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_IMPORTING):
            match node.args:
                case [ast.Constant(str(name)), *_]:
                    pass
                case [ast.JoinedStr([ast.Constant(str(start)), *_]), *_] if "." in start:
                    name = f"{start.rpartition('.')[0]}.*"
                case _:
                    continue
            yield len(name) - len(name.lstrip(".")), name.lstrip(".")


def _installed_from(dotted: str) -> list[Path]:
    """The folder that this environment would import a package from, as after `pip install -e`."""
    with suppress(ImportError, ValueError):
        if (spec := find_spec(dotted.partition(".")[0])) and spec.origin:
            return [Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]]
    return []
