"""A piece of the project's code with all that it imports, as bytes, and its id."""

import posixpath
import sys
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from evh import findings
from evh.errors import EvhError
from evh.records.ids import hash_bytes, hash_value
from evh.store.tree import Tree, join, project_path
from evh.usercode import syntax

# These came to the standard library, or left it, after Python 3.11. A project's own chunk.py
# must count, and be the one that runs, under every version.
_COME_OR_GONE = """
    aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression crypt distutils imghdr
    imp lib2to3 mailcap msilib nis nntplib ossaudiodev pipes profiling smtpd sndhdr spwd sre_compile
    sre_constants sre_parse sunau telnetlib uu xdrlib _types
"""
_STANDARD = sys.stdlib_module_names.difference(_COME_OR_GONE.split())


class Code(Struct, frozen=True):
    entry: str
    files: dict[str, bytes]
    """The bytes that were hashed. These are what runs, whatever the disk holds by then."""
    digests: dict[str, str]
    outside: tuple[str, ...]
    """The dotted names that it imports from installed packages."""

    @property
    def id(self) -> str:
        helpers = {path: digest for path, digest in self.digests.items() if path != self.entry}
        return hash_value([self.digests[self.entry], helpers])


def import_roots(entry: str) -> list[str]:
    """Where an absolute import is looked for: beside the file, at the root, and in `src/`."""
    return list(dict.fromkeys([posixpath.dirname(entry), "", "src"]))


def is_installed_name(dotted: str) -> bool:
    """A project file never stands in for these: a scorer called math.py may import math."""
    top = dotted.partition(".")[0]
    return top == "evh" or top in _STANDARD


def gather(
    tree: Tree, entry: str, declared: Iterable[str] = (), leave_out: Collection[str] = ()
) -> Code:
    """`declared` are further files; `leave_out` are functions of the entry that do not count."""
    files: dict[str, bytes] = {}
    digests: dict[str, str] = {}
    outside: set[str] = set()
    pending = [*declared, entry]
    while pending:
        path = pending.pop()
        if path in files:
            continue
        files[path] = tree.read(path)
        if not path.endswith(".py"):
            digests[path] = file_digest(files[path])
            continue
        module = syntax.parse(files[path], path)
        if path == entry and leave_out:
            module = syntax.without(module, leave_out)
        digests[path] = syntax.syntax_digest(module)
        for level, dotted in syntax.imports(module):
            found = _imported_files(tree, path, entry, level, dotted)
            pending += found
            if not found and not level and dotted.partition(".")[0] not in sys.stdlib_module_names:
                outside.add(dotted)
    return Code(entry, files, dict(sorted(digests.items())), tuple(sorted(outside)))


def file_digest(data: bytes) -> str:
    return hash_bytes(data.replace(b"\r\n", b"\n"))


def existing_file(tree: Tree, path: str, place: str) -> str:
    plain = project_path(path, place)
    if not tree.has_exactly(plain):
        message = f"{place} names {plain}, which does not exist"
        raise EvhError(findings.MISSING_FILE, message, "give the path from the project's root")
    return plain


def declared_files(tree: Tree, patterns: Iterable[str], place: str) -> list[str]:
    found: list[str] = []
    for pattern in patterns:
        matches = tree.glob(project_path(pattern, place))
        if not matches or not tree.has_exactly(matches[0]):
            message = f"{place} names {pattern!r}, which matches no file"
            raise EvhError(findings.MISSING_FILE, message, "give the path from the project's root")
        found += matches
    return found


def _imported_files(tree: Tree, importer: str, entry: str, level: int, dotted: str) -> list[str]:
    if level:
        folders = importer.split("/")[:-1]
        if level > len(folders) + 1:  # It climbs out of the project.
            return []
        package = folders[: len(folders) - level + 1]
        return list(_module_files(tree, "", [*package, *dotted.split(".")]))
    if is_installed_name(dotted):
        return []
    parts = dotted.split(".")
    return [path for root in import_roots(entry) for path in _module_files(tree, root, parts)]


def _module_files(tree: Tree, root: str, parts: list[str]) -> Iterator[str]:
    """Importing a.b.c runs the files of a and of a.b too."""
    place = root
    for part in parts:
        if part == "*":  # Its `__all__` may name any module of the package.
            yield from (
                join(place, name) for name in tree.listing(place).files if name[-3:] == ".py"
            )
            return
        place = join(place, part)
        yield from filter(tree.has_exactly, (f"{place}/__init__.py", f"{place}.py"))
