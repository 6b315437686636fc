"""The user's own `git`: for revisions, history and commits, so that their settings apply."""

import os
import posixpath
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from evh import findings
from evh.errors import EvhError
from evh.phrases import in_turn, shell_line
from evh.store import lfs
from evh.store.git_program import NOT_INSTALLED, OFFLINE, joined, last_line, run_git, split

_PATHS_IN_A_LINE = 200
_SUBMODULE_MODE = "160000"
_STEPS_BACK = re.compile(r"([~^:]|@\{).*", re.DOTALL)


class Commit(NamedTuple):
    id: str
    author: str
    subject: str


class Submodule(NamedTuple):
    path: str
    recorded: str
    """The commit that the outer repository's index has for it."""
    git: "Git"

    @property
    def is_checked_out(self) -> bool:
        return (self.git.root / ".git").exists()

    def overlaps(self, path: str) -> bool:
        """Whether it holds the path, or lies under it."""
        return is_under(path, self.path) or is_under(self.path, path)

    def inner(self, path: str) -> str:
        """An overlapping path, as the submodule's own Git knows it."""
        return posixpath.relpath(path, self.path) if is_under(path, self.path) else "."


class Git:
    """Paths, given and returned, are relative to `root`, which may lie below the repository's.

    They may lead into submodules.
    """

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

    @cached_property
    def lfs_storage(self) -> Path:
        named = self.settings("lfs.storage") or ["lfs"]
        return self.inner_path("objects").parent / named[-1]

    @cached_property
    def submodules(self) -> list[Submodule]:
        """Where the repository has none, Git is not started."""
        if not any((each / ".gitmodules").exists() for each in (self.root, *self.root.parents)):
            return []
        listed = self._run("ls-files", "-sz", "--", ":/").stdout
        entries = (each.partition("\t") for each in split(listed))
        return [
            Submodule(path, about.split()[1], Git(self.root / path))
            for about, _, path in entries
            if about.startswith(_SUBMODULE_MODE) and path != "./"
        ]

    def inner_path(self, name: str) -> Path:
        """Where Git keeps a part of its own folder, such as `objects`."""
        return self.root / os.fsdecode(self._output("rev-parse", "--git-path", name)).rstrip("\n")

    def remote(self) -> str:
        """The one to name in a fetch."""
        remotes = self._remotes()
        return "origin" if "origin" in remotes or not remotes else remotes[0]

    def has(self, commit_id: str) -> bool:
        return not run_git(self.root, "cat-file", "-e", commit_id, env=OFFLINE).returncode

    def builds_on(self, commit_id: str) -> bool:
        """Whether a commit is the one that is checked out, or one before it."""
        return not self._run("merge-base", "--is-ancestor", commit_id, "HEAD").returncode

    def require(self, needed_for: str) -> None:
        if self.prefix is not None:
            return
        said = self._run("rev-parse").stderr
        cause = said.decode(errors="replace").partition("\n")[0]
        fix = shell_line(["git", "init", str(self.root)])
        if said == NOT_INSTALLED:
            fix = "install Git"
        elif b"safe.directory" in said:  # Another user owns it, as in many containers.
            fix = last_line(said).strip()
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
        return split(self._run("config", "-z", "--get-all", key).stdout)

    def resolve(self, revision: str) -> str:
        if not revision.strip():
            fix = "name a branch, a tag or a commit; if a variable gives it, see that it is set"
            raise EvhError(findings.USAGE, "the revision is empty", fix)
        self.require(f"reading {revision!r}")
        if found := self._commit_id(revision):
            return found
        if self.head() is None:
            fix = in_turn([["git", "add", "--all"], ["git", "commit", "-m", "First commit"]])
            raise EvhError(findings.NO_COMMIT, "this repository has no commit yet", fix)
        clone = "this shallow clone" if self._is_shallow() else "this repository"
        message = f"{clone} has no revision {revision!r}"
        raise EvhError(findings.UNKNOWN_REVISION, message, self._fetch_of(revision))

    def _fetch_of(self, revision: str) -> str:
        """The fetch that brings a revision, where one can. A clone for CI follows one branch."""
        remotes = self._remotes()
        name = _STEPS_BACK.sub("", revision) or "HEAD"
        is_here = self._commit_id(name) is not None
        if not remotes or name.startswith("-") or (is_here and not self._is_shallow()):
            return "name a branch, a tag or a commit that `git log --all` shows"
        remote = next((each for each in remotes if name.startswith(f"{each}/")), self.remote())
        fetch = ["git", "fetch", *["--unshallow"] * self._is_shallow()]
        return shell_line(fetch if is_here else [*fetch, remote, *_refspec(name, remote)])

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
        own, inner = self._by_repository(paths)
        done = self._run("check-ignore", "--no-index", "-vz", "--stdin", stdin=joined(own))
        fields = split(done.stdout)
        rules = zip(fields[::4], fields[1::4], fields[2::4], fields[3::4], strict=True)
        return {
            path: f"`{pattern}` in {source} line {line}"
            for source, line, pattern, path in rules
            if not pattern.startswith("!")
        } | {
            f"{submodule.path}/{path}": f"{rule} of the submodule {submodule.path}"
            for submodule, its_paths in inner.items()
            for path, rule in submodule.git.ignored(its_paths).items()
        }

    def unkept(self, paths: Iterable[str]) -> set[str]:
        """Those of the files that no commit would hold, here or in a submodule."""
        own, inner = self._by_repository(paths)
        return (set(own) - self.kept(own)) | {
            f"{submodule.path}/{path}"
            for submodule, its_paths in inner.items()
            for path in submodule.git.unkept(its_paths)
        }

    def kept(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that are committed or could be: not ignored, nor in a submodule."""
        asked, found = sorted(paths), set()
        if not asked or self.prefix is None:
            return set(asked)
        listing = ("--literal-pathspecs", "ls-files", "-z", "-c", "-o", "--exclude-standard", "--")
        for start in range(0, len(asked), _PATHS_IN_A_LINE):
            found.update(split(self._output(*listing, *asked[start : start + _PATHS_IN_A_LINE])))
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
        found = {posixpath.relpath(f"/{entry[3:]}", f"/{self.prefix}") for entry in split(listed)}
        for submodule in self._submodules_at(folder):
            inner, git = submodule.inner(folder), submodule.git
            paths = git.uncommitted(inner, ignored=ignored)
            # A commit there counts once a commit here names it.
            recorded = self._run("rev-parse", "--verify", f"HEAD:./{submodule.path}").stdout
            paths.update(git._changed(recorded.decode().strip(), "HEAD", inner))
            found.update(f"{submodule.path}/{path}" for path in paths)
        return found

    def removed(self, before: str, after: str | None) -> list[str]:
        """All that the whole repository lost since a commit, by paths from its top.

        A submodule's ends in `/`. Without `after`, the work tree counts.
        """
        listing = ("diff", "--raw", "-z", "--no-renames", "--no-relative", "--diff-filter=D")
        fields = split(self._output(*listing, before, *filter(None, [after]), "--"))
        return [
            path + "/" * about.startswith(f":{_SUBMODULE_MODE}")
            for about, path in zip(fields[::2], fields[1::2], strict=True)
        ]

    def outside_sparse_checkout(self, folder: str) -> list[str]:
        """The committed files under a folder that a sparse checkout has left off the disk."""
        listed = self._run("--literal-pathspecs", "ls-files", "-tz", "--", folder).stdout
        paths = (entry[2:] for entry in split(listed) if entry.startswith("S "))
        return [path for path in paths if not (self.root / path).exists()]

    def additions(self, revision: str, folder: str) -> dict[str, Commit]:
        """For each file under a folder, the latest commit of this repository that added it."""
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
        for submodule in self._submodules_at(folder):
            for commit, before, after in self._moves_of(submodule, revision):
                for path in submodule.git._changed(before, after, submodule.inner(folder), "A"):
                    added.setdefault(f"{submodule.path}/{path}", commit)
        return added

    def _moves_of(self, submodule: Submodule, revision: str) -> Iterator[tuple[Commit, str, str]]:
        """The commits that pointed a submodule elsewhere, each with from where and to where."""
        listed = self._output(
            *("--literal-pathspecs", "log", "--format=%x00%H %aN%n%s", "--raw", "--no-abbrev"),
            *("--no-renames", "--no-show-signature", "--full-history", revision),
            *("--", submodule.path),
        )
        move = rf"\0(\w+) (.*)\n(.*)\n+:\d+ {_SUBMODULE_MODE} (\w+) (\w+) "
        for *commit, before, after in re.findall(move, os.fsdecode(listed)):
            yield Commit(*commit), before if before.strip("0") else "", after

    def _changed(self, before: str, after: str, folder: str, kinds: str = "ADMT") -> list[str]:
        """The files under a folder that differ between two commits. With no `before`, all."""
        listing = ["diff-tree", f"--diff-filter={kinds}", before] if before else ["ls-tree"]
        line = ("--literal-pathspecs", *listing, "-r", "-z", "--name-only", after, "--", folder)
        return split(self._run(*line).stdout)

    def shallow_ends(self) -> set[str]:
        """The commits at which a shallow clone's history is cut. They seem to add every file."""
        if not self._is_shallow():
            return set()
        return set(self._output("rev-list", "--max-parents=0", "--all").decode().split())

    def versions(self, path: str) -> Iterable[bytes]:
        """Every content that a file has had, on any branch, the latest first."""
        for submodule in self._submodules_at(path):
            yield from submodule.git.versions(submodule.inner(path))
        log = ("--literal-pathspecs", "rev-list", "--all", "--full-history", "--", path)
        for commit_id in self._run(*log).stdout.decode().split():
            shown = self._run("cat-file", "blob", f"{commit_id}:./{path}")
            if sha256 := lfs.pointed_at(shown.stdout):
                yield from filter(None, [lfs.fetched_content(self.lfs_storage, sha256)])
            elif shown.returncode == 0:
                yield shown.stdout

    def objects(self) -> Iterator[tuple[str, str | None]]:
        """The objects of all branches and reflogs, with paths from the top. Commits have none."""
        every = ("--all", "--reflog", "--indexed-objects", "--missing=allow-any")
        for line in os.fsdecode(self._output("rev-list", "--objects", *every)).split("\n")[:-1]:
            object_id, has_path, path = line.partition(" ")
            yield object_id, path if has_path else None

    def commit(self, paths: Sequence[str], message: str) -> str:
        """Commit just these paths, in a submodule first. Whatever else is staged stays staged."""
        own, inner = self._by_repository(paths)
        paths = [*own, *(submodule.path for submodule in inner)]
        for submodule, its_paths in inner.items():
            pending = submodule.git.uncommitted(".", ignored=False)
            if its_paths := [path for path in its_paths if path in pending]:
                submodule.git.commit(its_paths, message)
        just_these = ("--pathspec-from-file=-", "--pathspec-file-nul")
        # Hooks inherit `--literal-pathspecs`, which would break their own patterns.
        specs = joined(f":(literal){path}" for path in paths)
        for step in (("add",), ("commit", "--only", "--cleanup=whitespace", "-m", message)):
            done = self._run(*step, *just_these, stdin=specs)
            if done.returncode:
                said = done.stdout + done.stderr
                raise EvhError(
                    findings.COMMIT_FAILED,
                    f"the records are written, but `git {step[0]}` failed: {last_line(said)}",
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
        return in_turn([*git, *step, *paths] for step in steps)

    def _submodules_at(self, path: str) -> list[Submodule]:
        return [each for each in self.submodules if each.overlaps(path) and each.is_checked_out]

    def _by_repository(self, paths: Iterable[str]) -> tuple[list[str], dict[Submodule, list[str]]]:
        """This repository's own files, and each submodule's."""
        own: list[str] = []
        inner: dict[Submodule, list[str]] = {}
        for path in paths:
            if holders := self._submodules_at(path):
                inner.setdefault(holders[0], []).append(holders[0].inner(path))
            else:
                own.append(path)
        return own, inner

    def _remotes(self) -> list[str]:
        return self._output("remote").decode(errors="replace").split()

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
                findings.GIT_FAILED, f"git failed: {last_line(done.stderr)}", "git status"
            )
        return done.stdout

    def _run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return run_git(self.root, *arguments, stdin=stdin)


def is_under(path: str, folder: str) -> bool:
    """A folder is under itself, and everything is under the root and the folders above it."""
    return not folder.strip("./") or f"{path}/".startswith(f"{folder}/")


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
