"""Records that `--out` sets aside, where no view reads them."""

from pathlib import Path

from evh import findings
from evh.errors import EvhError
from evh.project.project import Project
from evh.records.runs import Scored
from evh.store import layout
from evh.store.entry import Entry, load
from evh.store.tree import Tree, WorkTree


def aside_folder(project: Project, out: Path) -> str:
    """`--out`, from the project's root. Inside the store it must be a runs directory of its own."""
    folder, store = project.relative(out), project.store.folder
    if folder == store or folder.startswith(f"{store}/"):
        name = folder.removeprefix(f"{store}/")
        if "/" in name or not name.startswith("runs-") or name in layout.RESULT_FOLDERS:
            message = f"--out {folder} lies in the store, where its own folders are not for this"
            raise EvhError(
                findings.BAD_OUT, message, f"use a folder such as --out {store}/runs-trial"
            )
    elif project.store.private and project.git.would_commit(out.resolve() / "g/blobs/text.jsonl"):
        message = f"--out {folder} would hold text where Git commits it, and blob_store is set"
        raise EvhError(findings.TEXT_IN_GIT, message, f"use --out {store}/runs-trial")
    return folder


def set_aside_in(project: Project, folder: str) -> list[Entry[Scored]]:
    tree: Tree = project.store.files
    if not folder.startswith(f"{project.store.folder}/"):
        tree, folder = WorkTree(project.root / folder), ""
    # The folder is the user's, and may hold other JSON files too.
    entries = [load(tree, path) for path in tree.walk(folder) if layout.short_id_in(path)]
    found = [
        Entry(each.id, each.path, project.store.names.as_read(each.record), tree)
        for each in entries
        if isinstance(each.record, Scored) and each.record.role == "aside"
    ]
    return sorted(found, key=lambda each: (each.record.at, each.id))
