"""Filling in the templates beside this file. Both hosts run the same `check.sh`."""

from collections.abc import Iterator
from itertools import count
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from evh import findings
from evh.actions.ci.requirement import own_requirement, package
from evh.errors import EvhError
from evh.findings import Finding
from evh.project.config import toml_string
from evh.project.project import Project
from evh.project.workflows import GITHUB_FOLDER, is_for, old_workflows

Host = Literal["github", "gitlab"]

_FOLDERS = {"github": GITHUB_FOLDER, "gitlab": ".gitlab"}
_PIPELINE = ".gitlab-ci.yml"
_MAY_USE_LFS = (
    "git grep -qE 'filter=lfs|^\\[submodule' HEAD \"$BASE\" -- ':/*.gitattributes' :/.gitmodules"
)
# Jinja's own braces and comments would clash with those of GitHub and of the shell.
_TEMPLATES = Environment(
    loader=PackageLoader("evh.actions.ci", ""),
    variable_start_string="<%",
    variable_end_string="%>",
    block_start_string="<%%",
    comment_start_string="<%#",
    undefined=StrictUndefined,
)


class Workflow:
    """One project's check on one host. Its files lie at the repository's top."""

    def __init__(self, project: Project, host: Host) -> None:
        project.git.require(f"--{host}")
        self._project, self._host, self._top = project, host, project.git.top
        self._folder = (project.git.prefix or "").rstrip("/") or "."
        if "$" in self._folder or not self._folder.isprintable():
            message = f"CI would misread the name of the folder {self._folder!r}"
            raise EvhError(findings.BAD_NAME, message, "rename it, with no $ or control character")
        self._name = self._own_name()
        self._path = self._path_of(self._name)
        datasets = project.tree.listing(project.dataset_roots[0]).files
        self._extras = ["parquet"] * any(name.lower().endswith(".parquet") for name in datasets)
        self._requirement = own_requirement(self._extras)

    def files(self) -> dict[str, str]:
        """By their paths from the project's root."""
        values = {
            "name": self._name,
            "suffix": self._name.removeprefix("evh"),
            "path": self._path,
            "folder": toml_string(self._folder),
            "requirement": toml_string(self._requirement or ""),
            "may_use_lfs": _MAY_USE_LFS,
        }
        values |= {part: _filled(f"{part}.sh", values) for part in ("install", "check")}
        templates = {self._path: f"{self._host}.yml"}
        if self._host == "gitlab":
            templates[_PIPELINE] = "gitlab-ci.yml"
        up = "../" * (self._project.git.prefix or "").count("/")
        return {up + path: _filled(name, values) + "\n" for path, name in templates.items()}

    def notes(self) -> Iterator[Finding]:
        """What is left to do, once the files are written."""
        text = self._text_of(self._path)
        if self._host == "github":
            yield from old_workflows(self._project)
        elif self._path not in self._text_of(_PIPELINE):
            message = f"{_PIPELINE} was there already, and does not run {self._path} yet"
            fix = f"under `include:` in {_PIPELINE}, add: - local: {self._path}"
            yield Finding(findings.INCLUDE_JOB, message, fix)
        example = f"{package(self._extras)} @ git+https://HOST/PATH/evh.git@COMMIT"
        fix = f'in {self._path}, write EVH_REQUIREMENT: "{example}"'
        if 'EVH_REQUIREMENT: ""' in text:
            message = "this evh came from no address that CI can reach, so the check will fail"
            yield Finding(findings.SET_VARIABLE, message, fix)
        elif "git+ssh://" in text:
            message = "this evh was installed over SSH, for which CI needs a key"
            yield Finding(findings.SET_VARIABLE, message, f"give it one, or {fix}")

    def _own_name(self) -> str:
        """Several projects of one repository have a file each."""
        names = (f"evh-{number}" if number > 1 else "evh" for number in count(1))
        texts = ((name, self._text_of(self._path_of(name))) for name in names)
        return next(name for name, text in texts if not text or is_for(text, self._folder))

    def _path_of(self, name: str) -> str:
        return f"{_FOLDERS[self._host]}/{name}.yml"

    def _text_of(self, path: str) -> str:
        file = self._top / path
        return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def _filled(template: str, values: dict[str, str]) -> str:
    return _TEMPLATES.get_template(template).render(values)
