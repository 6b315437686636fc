"""What an arm is now, and how that differs from what a run was measured with."""

import sys
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.project.arms import Arm
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.ids import canonical, digest
from evh.records.runs import Instrument, Run
from evh.usercode.code import Code, declared_files, existing_file, file_digest, gather
from evh.version import VERSION

SCORING_FUNCTIONS = ("score", "score_error")
PYTHON = "{}.{}.{}".format(*sys.version_info)


class ArmState(NamedTuple):
    instrument: Instrument
    config: dict[str, Any]
    """As a record holds it: redacted, and through JSON."""
    code: Code | None

    @property
    def files(self) -> list[str]:
        return [*(self.code.files if self.code else ()), *self.instrument.files]

    def changes_since(self, run: Run) -> list[str]:
        """Which of `config`, `files`, `version`, `adapter` and `code` differ."""
        now, then = self.instrument, run.instrument
        only_renamed = now.kind == "python" and now.code == then.code
        differs = {
            "config": canonical([self.config, now.settings])
            != canonical([run.config, then.settings]),
            "files": now.files != then.files,
            "version": now.version != then.version,
            "adapter": now.kind != then.kind or (now.adapter != then.adapter and not only_renamed),
            "code": now.code != then.code,
        }
        return [part for part, changed in differs.items() if changed]


class Instruments:
    """A goal's arms as a tree has them. An adapter that many arms share is read once."""

    def __init__(self, project: Project, goal: Goal) -> None:
        self._tree = project.tree
        self._goal = goal
        self._redactor = project.redactor(goal)
        self._code: dict[tuple[str, ...], Code] = {}

    def of(self, name: str) -> ArmState:
        arm, tree = self._goal.arms[name], self._tree
        place = f"arm {name!r} in {self._goal.path}"
        files = declared_files(tree, arm.files, place)
        files += [existing_file(tree, arm.prompt_file, place)] if arm.prompt_file else []
        code = self._code_of(arm, place)
        instrument = Instrument(
            kind=arm.kind,
            adapter=code.entry if arm.adapter and code else _name_of(arm),
            code=code.id if code else None,
            settings=self._as_stored(_settings_of(arm)),
            files={file: file_digest(tree.read(file)) for file in files},
            version=None if arm.version is None else str(arm.version),
            evh=VERSION,
            python=PYTHON,
        )
        return ArmState(instrument, self._as_stored(arm.config), code)

    def _code_of(self, arm: Arm, place: str) -> Code | None:
        """A command's code is those of its words that are files of the project."""
        paths: tuple[str, ...]
        if arm.adapter:
            paths = (existing_file(self._tree, arm.adapter, place),)
            if not paths[0].endswith(".py"):
                message = f"{place} has the adapter {arm.adapter}, which is not a Python file"
                raise EvhError(
                    findings.BAD_ADAPTER, message, 'for another program, write command = ["..."]'
                )
        else:
            paths = tuple(filter(None, map(self._project_file, arm.command or ())))
        if paths and paths not in self._code:
            self._code[paths] = gather(self._tree, paths[0], paths[1:], SCORING_FUNCTIONS)
        return self._code.get(paths)

    def _project_file(self, word: str) -> str | None:
        # An interpreter in a virtual environment differs between checkouts, and is no project file.
        if PureWindowsPath(word).anchor or {"bin", "Scripts"} & set(word.split("/")[1:-1]):
            return None
        return self._tree.real_path(word) if self._tree.is_file(word) else None

    def _as_stored(self, table: dict[str, Any]) -> dict[str, Any]:
        stored: dict[str, Any] = self._redactor.value(
            msgspec.json.decode(msgspec.json.encode(table))
        )
        return stored


def _name_of(arm: Arm) -> str:
    return PureWindowsPath(arm.command[0]).name if arm.command else arm.model or "http"


def _settings_of(arm: Arm) -> dict[str, Any]:
    """Addresses and command lines name hosts and paths, so a record holds only their digests."""
    hidden = {"command": arm.command, "url": arm.url, "base_url": arm.base_url}
    shown = {"prompt": arm.prompt, "system": arm.system, "keep_truncated": arm.keep_truncated}
    digests = {f"{key}_digest": digest(value) for key, value in hidden.items() if value}
    return digests | {key: value for key, value in shown.items() if value}
