"""Making a project that runs as it is. Nothing that exists is overwritten."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from msgspec import Struct

from evh import findings
from evh.actions.ci.files import Host, Workflow
from evh.actions.transaction import Options, Transaction
from evh.errors import EvhError
from evh.findings import Finding
from evh.integrity.audit import ignored_store
from evh.project.checkout import require_submodules
from evh.project.config import toml_string
from evh.project.project import Project
from evh.project.settings import Settings, read_settings, settings_file
from evh.store import layout
from evh.store.tree import WorkTree


@dataclass(kw_only=True)
class InitOptions(Options):
    store: str | None = None
    hosts: Sequence[Host] = ()
    """Those that are to check each proposed merge."""


class InitResult(Struct, kw_only=True):
    written: list[str]
    kept: list[str]
    """Files that were there already."""
    notes: list[Finding]
    commit: str | None = None


def init(folder: Path, options: InitOptions) -> InitResult:
    project = _project_in(folder, options.store)
    require_submodules(project)
    transaction = Transaction(project, options)
    store, tree = project.store, project.tree
    files = {}
    if settings_file(tree) is None:
        files["evh.toml"] = _template("evh.toml").replace('"data"', toml_string(store.folder))
    if set(project.goal_names()) <= {"starter"}:
        files |= {
            "adapters/starter.py": _template("adapter.py.txt"),
            "scorers/starter.py": _template("scorer.py.txt"),
            f"{store.folder}/datasets/starter.jsonl": _template("dataset.jsonl"),
            f"{store.folder}/goals/starter.toml": _template("goal.toml"),
        }
    workflows = [Workflow(project, host) for host in options.hosts]
    for workflow in workflows:
        files |= workflow.files()
    kept = [path for path in files if (project.root / path).exists()]
    for path, text in files.items():
        if path not in kept:
            store.write(path, text.encode())
    ignore = [f"{store.folder}/{prefix}*/" for prefix in layout.UNKEPT_PREFIXES]
    _append_missing(project, ".gitignore", ignore)
    _append_missing(project, f"{store.folder}/.gitattributes", layout.GITATTRIBUTES.splitlines())
    store.protect_records()
    notes = list(filter(None, [ignored_store(project, [])]))
    notes += (note for workflow in workflows for note in workflow.notes())
    result = InitResult(written=list(dict.fromkeys(store.touched)), kept=kept, notes=notes)
    return transaction.finish(result, "Set up evh")


def _project_in(folder: Path, store: str | None) -> Project:
    tree = WorkTree(folder)
    settings = read_settings(tree) or Settings(store=store or "data", format=2)
    if store not in (None, settings.store):
        file = settings_file(tree)
        message = f"{file} already puts the store in {settings.store}"
        raise EvhError(findings.USAGE, message, f"drop --store, or edit `store` in {file}")
    return Project(tree.root, tree, settings)


def _append_missing(project: Project, path: str, lines: list[str]) -> None:
    present = project.tree.read(path) if project.tree.is_file(path) else b""
    known = {line.strip().lstrip(b"/") for line in present.splitlines()}
    end = b"\r\n" if b"\r\n" in present else b"\n"
    if missing := [line.encode() + end for line in lines if line.encode() not in known]:
        joint = end if present and not present.endswith(b"\n") else b""
        project.store.write(path, present + joint + b"".join(missing))


def _template(name: str) -> str:
    return resources.files("evh.actions").joinpath("starter", name).read_text(encoding="utf-8")
