"""What an arm is now, and how that differs from what a run was measured with."""

import sys
from typing import Any, NamedTuple

import msgspec

from evh.project.code import Code, declared_files, existing_file, file_digest, gather
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.ids import canonical
from evh.records.runs import Instrument, Run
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
        differs = {
            "config": canonical([self.config, now.settings])
            != canonical([run.config, then.settings]),
            "files": now.files != then.files,
            "version": now.version != then.version,
            "adapter": now.kind != then.kind
            or (now.adapter != then.adapter and not self._same(then)),
            "code": not self._same(then) and now.code != then.code,
        }
        return [part for part, changed in differs.items() if changed]

    def _same(self, then: Instrument) -> bool:
        """A file that was only renamed is the same adapter."""
        return self.instrument.code is not None and self.instrument.code == then.code


class Instruments:
    """A goal's arms as a tree has them. An adapter that many arms share is read once."""

    def __init__(self, project: Project, goal: Goal) -> None:
        self._project = project
        self._goal = goal
        self._redactor = project.redactor(goal)
        self._code: dict[str, Code] = {}

    def of(self, name: str) -> ArmState:
        arm, tree = self._goal.arms[name], self._project.tree
        place = f"arm {name!r} in {self._goal.path}"
        path = existing_file(tree, arm.adapter, place)
        if path not in self._code:
            self._code[path] = gather(tree, path, leave_out=SCORING_FUNCTIONS)
        files = declared_files(tree, arm.files, place)
        instrument = Instrument(
            kind="python",
            adapter=path,
            code=self._code[path].id,
            files={file: file_digest(tree.read(file)) for file in files},
            version=None if arm.version is None else str(arm.version),
            evh=VERSION,
            python=PYTHON,
        )
        config = self._redactor.value(msgspec.json.decode(msgspec.json.encode(arm.config)))
        return ArmState(instrument, config, self._code[path])
