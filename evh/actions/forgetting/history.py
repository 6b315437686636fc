"""Finding erased text in Git's history, and the commands that take it out of there."""

import posixpath
from collections.abc import Callable, Iterator
from functools import partial

from dulwich.objects import Blob, Commit, ObjectID
from dulwich.repo import Repo

from evh import findings
from evh.findings import Finding
from evh.phrases import counted, in_turn, listed
from evh.records.ids import short
from evh.store import atomic
from evh.store.git import Git

IsErased = Callable[[str, Callable[[], bytes]], bool]
"""Takes a path from the project's root, and a way to one version's content."""


def history_notes(
    git: Git, is_erased: IsErased, said: Callable[[bytes], bool]
) -> Iterator[Finding]:
    """`said` tells whether a commit message has erased text."""
    if git.prefix is not None:
        yield from _notes_on(git, lambda path: _from_root(git, path), is_erased, said)
    for each in git.submodules:
        if each.is_checked_out:
            yield from _notes_on(each.git, f"{each.path}/".__add__, is_erased, said)


def _notes_on(
    git: Git, from_root: Callable[[str], str], is_erased: IsErased, said: Callable[[bytes], bool]
) -> Iterator[Finding]:
    blobs, commits = [], []
    with Repo.discover(git.root) as repository:
        store = repository.object_store

        def content(object_id: str) -> bytes:
            found = store[ObjectID(object_id.encode())]
            if isinstance(found, Commit):
                return bytes(found.message)
            return found.as_raw_string() if isinstance(found, Blob) else b""

        for object_id, path in git.objects():
            if path is None:
                commits += [object_id] if said(content(object_id)) else []
            elif path and is_erased(from_root(path), partial(content, object_id)):
                blobs.append(object_id)
    run = ["git", "-C", str(git.top)]
    if blobs:
        assert git.own_folder
        listing = git.own_folder / "evh" / "erased-objects"
        atomic.make_folder(listing.parent)
        atomic.write_file(listing, "".join(f"{each}\n" for each in blobs).encode(), listing.parent)
        # The rewrite resets the work tree, so it must not start with anything uncommitted.
        steps = (
            [*run, "diff", "--stat", "--exit-code", "HEAD"],
            [*run, "filter-repo", "--force", "--strip-blobs-with-ids", str(listing)],
        )
        message = f"Git's history still has the text, in {counted(len(blobs), 'file')}"
        fix = f"commit, `pip install git-filter-repo`, then: {in_turn(steps)}"
        yield Finding(findings.TEXT_IN_HISTORY, message, fix)
    if commits:
        message = f"the text is in the message of commit {listed(map(short, commits))}"
        fix = "reword it, as with git filter-repo --replace-message FILE"
        yield Finding(findings.TEXT_IN_HISTORY, message, fix)


def _from_root(git: Git, path: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{git.prefix}")
