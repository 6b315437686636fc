"""The user's own `git`: for revisions, history and commits, so that their settings apply."""

import os
import posixpath
import re
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evh import findings
from evh.errors import EvhError

_PATHS_IN_A_LINE = 200
_NOT_INSTALLED = b"git is not installed"
_STEPS_BACK = re.compile(r"([~^:]|@\{).*", re.DOTALL)


class Commit(NamedTuple):
    id: str
    author: str
    subject: str


class Git:
    """Paths, given and returned, are relative to `root`, which may lie below the repository's."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def prefix(self) -> str | None:
        """The way from the repository's top to the root; None outside a repository."""
        return self._place("--show-prefix")

    @cached_property
    def top(self) -> Path:
        """The top of the work tree. Outside a repository, the root."""
        return [self.root, *self.root.parents][(self.prefix or "").count("/")]

    @cached_property
    def own_folder(self) -> Path | None:
        """`.git`, or the folder in it that belongs to a linked work tree."""
        folder = self._place("--absolute-git-dir")
        return Path(folder) if folder else None

    def require(self, needed_for: str) -> None:
        if self.prefix is not None:
            return
        said = self._run("rev-parse").stderr
        cause = said.decode(errors="replace").partition("\n")[0]
        fix = shlex.join(["git", "init", str(self.root)])
        if said == _NOT_INSTALLED:
            fix = "install Git"
        elif b"safe.directory" in said:  # Another user owns it, as in many containers.
            fix = _last_line(said).strip()
        message = f"{needed_for} needs a Git repository ({cause})"
        raise EvhError(findings.NO_REPOSITORY, message, fix)

    def head(self) -> str | None:
        return self._commit_id("HEAD")

    def user_name(self) -> str:
        """Empty where none is set."""
        name = self._run("config", "user.name").stdout.decode(errors="replace").strip()
        return name or os.environ.get("GIT_AUTHOR_NAME", "").strip()

    def settings(self, key: str) -> list[str]:
        """Every value of a key of Git's configuration, which no branch can write to."""
        return _split(self._run("config", "-z", "--get-all", key).stdout)

    def resolve(self, revision: str) -> str:
        self.require(f"reading {revision!r}")
        if found := self._commit_id(revision):
            return found
        if self.head() is None:
            fix = "git add --all && git commit -m 'First commit'"
            raise EvhError(findings.NO_COMMIT, "this repository has no commit yet", fix)
        clone = "this shallow clone" if self._is_shallow() else "this repository"
        message = f"{clone} has no revision {revision!r}"
        raise EvhError(findings.UNKNOWN_REVISION, message, self._fetch_of(revision))

    def _fetch_of(self, revision: str) -> str:
        """The fetch that brings a revision, where one can. A clone for CI follows one branch."""
        remotes = self._output("remote").decode(errors="replace").split()
        name = _STEPS_BACK.sub("", revision) or "HEAD"
        is_here = self._commit_id(name) is not None
        if not remotes or name.startswith("-") or (is_here and not self._is_shallow()):
            return "name a branch, a tag or a commit that `git log --all` shows"
        usual = "origin" if "origin" in remotes else remotes[0]
        remote = next((each for each in remotes if name.startswith(f"{each}/")), usual)
        fetch = ["git", "fetch", *["--unshallow"] * self._is_shallow()]
        return shlex.join(fetch if is_here else [*fetch, remote, *_refspec(name, remote)])

    def merge_base(self, base: str, head: str) -> str:
        done = self._run("merge-base", self.resolve(base), self.resolve(head))
        if done.returncode == 0:
            return done.stdout.decode().strip()
        if self._is_shallow():
            message = f"this shallow clone ends before {base} and {head} meet"
            raise EvhError(findings.NO_MERGE_BASE, message, "git fetch --unshallow")
        message = f"{base} and {head} share no history"
        raise EvhError(
            findings.NO_MERGE_BASE, message, "name a revision that this branch grew from"
        )

    def ignored(self, paths: Iterable[str]) -> dict[str, str]:
        """Those of the paths that Git would not keep, each with the rule that says so."""
        done = self._run("check-ignore", "--no-index", "-vz", "--stdin", stdin=_joined(paths))
        fields = _split(done.stdout)
        rules = zip(fields[::4], fields[1::4], fields[2::4], fields[3::4], strict=True)
        return {
            path: f"`{pattern}` in {source} line {line}"
            for source, line, pattern, path in rules
            if not pattern.startswith("!")
        }

    def kept(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that are committed or could be: not ignored, nor in a submodule."""
        asked, found = sorted(paths), set()
        if not asked or self.prefix is None:
            return set(asked)
        listing = ("--literal-pathspecs", "ls-files", "-z", "-c", "-o", "--exclude-standard", "--")
        for start in range(0, len(asked), _PATHS_IN_A_LINE):
            found.update(_split(self._output(*listing, *asked[start : start + _PATHS_IN_A_LINE])))
        return found.intersection(asked)

    def would_commit(self, file: Path) -> bool:
        """Whether `git add --all` would take a file at this absolute place."""
        if self.prefix is None or not file.is_relative_to(self.top):
            return False
        return not Git(self.top).ignored([file.relative_to(self.top).as_posix()])

    def holds(self, path: str) -> bool:
        """Whether a path lies inside the repository."""
        return not posixpath.normpath(f"{self.prefix}{path}").startswith("../")

    def uncommitted(self, folder: str, *, ignored: bool = True) -> set[str]:
        """The files under a folder that differ from the last commit, or were never in one."""
        listed = self._output(
            *("--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames"),
            *("--untracked-files=all", f"--ignored={'traditional' if ignored else 'no'}"),
            *("--", folder),
        )
        return {posixpath.relpath(f"/{entry[3:]}", f"/{self.prefix}") for entry in _split(listed)}

    def outside_sparse_checkout(self, folder: str) -> list[str]:
        """The committed files under a folder that a sparse checkout has left off the disk."""
        listed = self._run("--literal-pathspecs", "ls-files", "-tz", "--", folder).stdout
        paths = (entry[2:] for entry in _split(listed) if entry.startswith("S "))
        return [path for path in paths if not (self.root / path).exists()]

    def additions(self, revision: str, folder: str) -> dict[str, Commit]:
        """For each file under a folder, the latest commit that added it."""
        listed = self._output(
            *("--literal-pathspecs", "log", "-z", "--format=%x00%H %aN%n%s", "--name-only"),
            *("--diff-filter=A", "--no-renames", "--relative", "--no-show-signature"),
            *("--full-history", revision, "--", folder),
        )
        added: dict[str, Commit] = {}
        for block in os.fsdecode(listed).strip("\0").split("\0\0"):
            header, *paths = block.split("\0")
            who, _, subject = header.partition("\n")
            commit_id, _, author = who.partition(" ")
            for path in paths:
                added.setdefault(path.lstrip("\n"), Commit(commit_id, author, subject))
        return added

    def shallow_ends(self) -> set[str]:
        """The commits at which a shallow clone's history is cut. They seem to add every file."""
        if not self._is_shallow():
            return set()
        return set(self._output("rev-list", "--max-parents=0", "--all").decode().split())

    def versions(self, path: str) -> Iterable[bytes]:
        """Every content that a file has had, on any branch, the latest first."""
        log = ("--literal-pathspecs", "rev-list", "--all", "--full-history", "--", path)
        for commit_id in self._run(*log).stdout.decode().split():
            shown = self._run("cat-file", "blob", f"{commit_id}:./{path}")
            if shown.returncode == 0:
                yield shown.stdout

    def commit(self, paths: Sequence[str], message: str) -> str:
        """Commit just these paths. Whatever else is staged stays staged."""
        just_these = ("--pathspec-from-file=-", "--pathspec-file-nul")
        # Hooks inherit `--literal-pathspecs`, which would break their own patterns.
        specs = _joined(f":(literal){path}" for path in paths)
        for step in (("add",), ("commit", "--only", "--cleanup=whitespace", "-m", message)):
            done = self._run(*step, *just_these, stdin=specs)
            if done.returncode:
                said = done.stdout + done.stderr
                raise EvhError(
                    findings.COMMIT_FAILED,
                    f"the records are written, but `git {step[0]}` failed: {_last_line(said)}",
                    f"fix what Git names, then: {self._saved_commit(specs, message)}",
                    said.decode(errors="replace"),
                )
        return self.resolve("HEAD")

    def _saved_commit(self, specs: bytes, message: str) -> str:
        """The command line that makes the same commit, from files left in Git's own folder."""
        assert self.own_folder
        paths_file, message_file = self.own_folder / "EVH_PATHS", self.own_folder / "EVH_MESSAGE"
        paths_file.write_bytes(specs)
        message_file.write_bytes(message.encode())
        git = ["git", "-C", str(self.root)]
        paths = [f"--pathspec-from-file={paths_file}", "--pathspec-file-nul"]
        steps = (["add"], ["commit", "-F", str(message_file)])
        return " && ".join(shlex.join([*git, *step, *paths]) for step in steps)

    def _place(self, option: str) -> str | None:
        done = self._run("rev-parse", option)
        return None if done.returncode else os.fsdecode(done.stdout).rstrip("\n")

    def _commit_id(self, revision: str) -> str | None:
        done = self._run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return None if done.returncode else done.stdout.decode().strip()

    def _is_shallow(self) -> bool:
        return self._output("rev-parse", "--is-shallow-repository").strip() == b"true"

    def _output(self, *arguments: str) -> bytes:
        done = self._run(*arguments)
        if done.returncode:
            raise EvhError(
                findings.GIT_FAILED, f"git failed: {_last_line(done.stderr)}", "git status"
            )
        return done.stdout

    def _run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        line = ["git", "--no-optional-locks", *arguments]
        try:
            return subprocess.run(line, cwd=self.root, input=stdin, capture_output=True)
        except FileNotFoundError:
            return subprocess.CompletedProcess(line, 127, b"", _NOT_INSTALLED)


def _refspec(name: str, remote: str) -> list[str]:
    if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name):
        return [name]
    if re.fullmatch(r"[0-9a-f]{7,}", name):  # A server cannot be asked for a short id.
        return [f"+refs/heads/*:refs/remotes/{remote}/*"]
    if re.fullmatch(r"v?\d+(\.\d+)+\S*|v\d+", name):
        return ["tag", name]
    if name.startswith(f"{remote}/"):
        return [f"{name.removeprefix(f'{remote}/')}:refs/remotes/{name}"]
    return [f"{name}:{name if name.startswith('refs/') else f'refs/heads/{name}'}"]


def _joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _split(listed: bytes) -> list[str]:
    return os.fsdecode(listed).split("\0")[:-1]


def _last_line(said: bytes) -> str:
    return said.decode(errors="replace").strip().rpartition("\n")[2] or "it gave no reason"
