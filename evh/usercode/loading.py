"""Running the very bytes that were hashed. Only workers do this.

Python's own import would read the disk again, or `__pycache__`, whose check of size and whole
seconds misses an edit of equal length: old code would then run under the new id.
"""

import ast
import copy
import importlib
import linecache
import sys
import traceback
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.readers import FileReader
from importlib.util import decode_source, module_from_spec
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from msgspec.structs import replace

from evh.store.tree import join
from evh.usercode.code import Code, import_roots, is_installed_name
from evh.usercode.file_use import FileWatch

_ROOT_PACKAGE = "_evh_project"
_EVH = Path(__file__).resolve().parent.parent


def load(code: Code, root: Path, *, sealed: bool, file: str | None = None) -> ModuleType:
    """Import the code's entry, or another `file` of it, in place of other code loaded before.

    With `sealed`, importing a project file that the code's id does not cover is an error.
    """
    finder = next((each for each in sys.meta_path if isinstance(each, _Finder)), None)
    if not (finder and file and finder.code is code):
        if finder:
            finder.withdraw()
        finder = _Finder(code, root, sealed)
        finder.install()
    return finder.load(file or code.entry)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def own_traceback(error: BaseException) -> str:
    """The traceback from where the project's code was entered."""
    frames = error.__traceback__
    while frames and _is_machinery(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _is_machinery(file: str) -> bool:
    return file.startswith((str(_EVH), "<frozen")) or Path(file).parent.name == "asyncio"


class _Finder(MetaPathFinder):
    def __init__(self, code: Code, root: Path, sealed: bool) -> None:
        self.code = code
        self._root = root
        self._sealed = sealed
        self._entries: dict[str, str] = {}
        """The files that were loaded by their paths, by module name."""
        self._served: list[str] = []

    def install(self) -> "_ChildHook":
        sys.dont_write_bytecode = True
        if FileWatch.current:
            FileWatch.current.pin(self.code.files)
        # A module of the same name that is already here must not stand in for the hashed one.
        roots = import_roots(self.code.entry)
        for name in list(sys.modules):
            top = name.partition(".")[0]
            if not is_installed_name(top) and self._hashed([join(root, top) for root in roots]):
                del sys.modules[name]
        sys.meta_path.insert(0, self)
        hook = _ChildHook(_EVH / "<project>")
        hook.finder = self
        sys.path.append(hook)
        return hook

    def withdraw(self) -> None:
        sys.meta_path.remove(self)
        sys.path[:] = [entry for entry in sys.path if not isinstance(entry, _ChildHook)]
        for name in self._served:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def load(self, file: str) -> ModuleType:
        """Its packages are imported only if it asks for them, as by a relative import."""
        name = ".".join([_ROOT_PACKAGE, *file.removesuffix(".py").replace(".", "_").split("/")])
        self._entries[name] = file
        spec = self._module(name, file)
        module = sys.modules[name] = module_from_spec(spec)
        assert spec.loader
        spec.loader.exec_module(module)
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if is_installed_name(name):
            return None
        if name == _ROOT_PACKAGE:
            return self._package(name, "")
        if name in self._entries:
            return self._module(name, self._entries[name])
        last = name.rpartition(".")[2]
        roots = import_roots(self.code.entry)
        folders = roots if path is None else [f for p in path if (f := self._inside(p)) is not None]
        places = [join(folder, last) for folder in folders]
        if file := self._hashed(places):
            return self._module(name, file)
        for entry, file in self._entries.items():
            # Unpickling an entry's function imports its packages, whose files may be in no id.
            if entry.startswith(f"{name}."):
                return self._package(name, "/".join(file.split("/")[: name.count(".")]))
        search = [*sys.path, *(str(self._root / root) for root in roots)] if path is None else path
        found = PathFinder.find_spec(name, search)
        if found and found.origin:
            return self._from_disk(name, found, self._inside(found.origin))
        for place in places:
            if any(file.startswith(f"{place}/") for file in self.code.files):
                return self._package(name, place)
        return found

    def _hashed(self, places: list[str]) -> str | None:
        files = (file for place in places for file in (f"{place}/__init__.py", f"{place}.py"))
        return next((file for file in files if file in self.code.files), None)

    def _from_disk(self, name: str, found: ModuleSpec, file: str | None) -> ModuleSpec:
        if file is None or not file.endswith(".py"):
            return found
        if self._sealed and file not in self.code.files and _has_code(self._root / file):
            # Not an ImportError, which `try: import` would swallow.
            raise RuntimeError(
                f"{file} is imported in a way that evh cannot see in the source, so the scorer's "
                f'id would miss it: add scorer_files = ["{file}"] to the goal file'
            )
        return self._module(name, file)

    def _module(self, name: str, file: str) -> ModuleSpec:
        location = self._root / file
        loader = _FileLoader(name, str(location), file, self.code.files.get(file))
        spec = ModuleSpec(name, loader, origin=str(location))
        spec.has_location = True
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [str(location.parent)]
        self._served.append(name)
        return spec

    def _package(self, name: str, folder: str) -> ModuleSpec:
        spec = ModuleSpec(name, _FolderLoader(self._root / folder), is_package=True)
        spec.submodule_search_locations = [str(self._root / folder)]
        self._served.append(name)
        return spec

    def _inside(self, location: str) -> str | None:
        """The path from the root, unless it lies outside or in an environment kept inside."""
        path = Path(location).resolve()
        installed = {"site-packages", "dist-packages"} & set(path.parts)
        if installed or path.is_relative_to(_EVH) or not path.is_relative_to(self._root):
            return None
        return "/".join(path.relative_to(self._root).parts)


def _has_code(file: Path) -> bool:
    """A package of data, which `importlib.resources` imports by its name, usually has none."""
    module = ast.parse(file.read_bytes(), file)
    return len(module.body) > (ast.get_docstring(module) is not None)


class _FileLoader(SourceFileLoader):
    """Python's own loader, with its access to a package's data, but for where the code is from."""

    def __init__(self, name: str, location: str, file: str, hashed: bytes | None) -> None:
        super().__init__(name, location)
        self._file = file
        self._hashed = hashed

    def get_code(self, fullname: str) -> CodeType:
        file, source, watch = self._file, self._hashed, FileWatch.current
        if source is None:
            source = watch.source(file) if watch else self.get_data(self.path)
        lines = decode_source(source).splitlines(keepends=True)
        linecache.cache[file] = (len(source), None, lines, file)
        return compile(source, file, "exec", dont_inherit=True)


class _FolderLoader(Loader):
    """For a package with no code of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def exec_module(self, module: ModuleType) -> None:
        pass

    def get_resource_reader(self, name: str) -> FileReader:
        loader: Any = SimpleNamespace(path=self._folder / "__init__.py")
        return FileReader(loader)


class _ChildHook(str):
    """An entry of `sys.path` that finds nothing, but brings the finder to a child process.

    `multiprocessing` sends a spawned child the pickled `sys.path` before the function to run. The
    child thereby loads the same hashed bytes under the same names.
    """

    finder: _Finder

    def __reduce__(self) -> tuple[Any, ...]:
        finder = copy.copy(self.finder)
        files = finder.code.files.items()  # Data files may be large, and only their names count.
        sources = {file: content if file.endswith(".py") else b"" for file, content in files}
        finder.code = replace(finder.code, files=sources)
        return _hook_of, (finder,)


def _hook_of(finder: _Finder) -> _ChildHook:
    hooks = (entry for entry in sys.path if isinstance(entry, _ChildHook))
    return next(hooks, None) or finder.install()
