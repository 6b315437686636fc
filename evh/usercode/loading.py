"""Running the very bytes that were hashed.

Python's own import would read the disk again, or `__pycache__`, whose check of size and whole
seconds misses an edit of equal length: old code would then run under the new id.
"""

import importlib
import linecache
import sys
import traceback
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, module_from_spec
from pathlib import Path
from types import ModuleType

from evh.store.tree import join
from evh.usercode.code import Code, import_roots, is_installed_name

_ROOT_PACKAGE = "_evh_project"
_EVH = Path(__file__).resolve().parent.parent


def load(code: Code, root: Path, *, sealed: bool, file: str | None = None) -> ModuleType:
    """Import the code's entry, or another `file` of it, in place of project code loaded before.

    With `sealed`, importing a project file that the code's id does not cover is an error.
    """
    for earlier in [finder for finder in sys.meta_path if isinstance(finder, _Finder)]:
        earlier.withdraw()
    sys.dont_write_bytecode = True
    finder = _Finder(code, root, sealed)
    sys.meta_path.insert(0, finder)
    file = file or code.entry
    *folders, stem = file.removesuffix(".py").replace(".", "_").split("/")
    # Its packages are imported only if it asks for them, by a relative import.
    spec = finder.spec(".".join([_ROOT_PACKAGE, *folders, stem]), file)
    module = sys.modules[spec.name] = module_from_spec(spec)
    finder.exec_module(module)
    return module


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


class _Finder(MetaPathFinder, Loader):
    def __init__(self, code: Code, root: Path, sealed: bool) -> None:
        self._code = code
        self._root = root
        self._sealed = sealed
        self._served: list[str] = []

    def withdraw(self) -> None:
        sys.meta_path.remove(self)
        for name in self._served:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if is_installed_name(name):
            return None
        if name == _ROOT_PACKAGE:
            return self._package(name, "")
        last = name.rpartition(".")[2]
        roots = import_roots(self._code.entry)
        folders = roots if path is None else [f for p in path if (f := self._inside(p)) is not None]
        places = [join(folder, last) for folder in folders]
        for place in places:
            for file in (f"{place}/__init__.py", f"{place}.py"):
                if file in self._code.files:
                    return self.spec(name, file)
        search = [*sys.path, *(str(self._root / root) for root in roots)] if path is None else path
        found = PathFinder.find_spec(name, search)
        if found and found.origin:
            return self._from_disk(name, found, self._inside(found.origin))
        for place in places:
            if any(file.startswith(f"{place}/") for file in self._code.files):
                return self._package(name, place)
        return found

    def spec(self, name: str, file: str) -> ModuleSpec:
        spec = ModuleSpec(name, self, origin=str(self._root / file), loader_state=file)
        spec.has_location = True
        if file.endswith("/__init__.py"):
            spec.submodule_search_locations = [str((self._root / file).parent)]
        self._served.append(name)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        file = module.__spec__.loader_state
        source = (
            self._code.files[file] if file in self._code.files else (self._root / file).read_bytes()
        )
        lines = decode_source(source).splitlines(keepends=True)
        linecache.cache[file] = (len(source), None, lines, file)
        exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)

    def _from_disk(self, name: str, found: ModuleSpec, file: str | None) -> ModuleSpec:
        if file is None or not file.endswith(".py"):
            return found
        if self._sealed and file not in self._code.files:
            # Not an ImportError, which `try: import` would swallow.
            raise RuntimeError(
                f"{file} is imported in a way that evh cannot see in the source, so the scorer's "
                f'id would miss it: add scorer_files = ["{file}"] to the goal file'
            )
        return self.spec(name, file)

    def _package(self, name: str, folder: str) -> ModuleSpec:
        spec = ModuleSpec(name, None, is_package=True)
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
