"""What an arm is now, and how that differs from what a run was measured with."""

import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from evh import findings
from evh.errors import EvhError
from evh.findings import Finding
from evh.identity.origins import SourceFiles, origins_of
from evh.phrases import listed
from evh.project.arms import KINDS, Arm
from evh.project.goals import Goal
from evh.project.project import Project
from evh.records.ids import canonical, digest
from evh.records.rows import Origin
from evh.records.runs import Instrument, Run
from evh.store.entry import Entry
from evh.store.journal import Attempt
from evh.usercode.code import Code, declared_files, existing_file, file_digest, gather
from evh.version import VERSION

SCORING_FUNCTIONS = ("score", "score_error")
PYTHON = "{}.{}.{}".format(*sys.version_info)


@dataclass(frozen=True)
class ArmState:
    """An arm as the project's files describe it now."""

    instrument: Instrument
    config: dict[str, Any]
    """As a record holds it: redacted, and through JSON."""
    code: Code | None
    sources: SourceFiles
    code_without: Callable[[Collection[str]], str | None]
    """The code id with some files left out."""

    @property
    def files(self) -> list[str]:
        return [*(self.code.files if self.code else ()), *self.instrument.files]

    @cached_property
    def setup(self) -> str:
        return setup_digest(self.instrument, self.config)

    def changes_since(self, run: Entry[Run]) -> list[str]:
        """Which of `config`, `files`, `version`, `adapter` and `code` differ."""
        now, then = self.instrument, run.record.instrument
        only_renamed = now.kind == "python" and now.code == then.code
        differs = {
            "config": canonical([self.config, now.settings])
            != canonical([run.record.config, then.settings]),
            "files": now.files != then.files,
            "version": now.version != then.version,
            "adapter": now.kind != then.kind or (now.adapter != then.adapter and not only_renamed),
            "code": not all(map(self.has_code_of, origins_of(run))),
        }
        return [part for part, changed in differs.items() if changed]

    def repeat_is_stale(self, repeat: Entry[Run]) -> bool:
        """A repeat has its first pass's settings, but may have used other files."""
        return any(o.files is not None and not self.has_code_of(o) for o in origins_of(repeat))

    def has_code_of(self, origin: Origin) -> bool:
        code = self.code_without(origin.written) if origin.written else self.instrument.code
        return origin.code == code and not self.sources.changed(origin.files)

    def is_tried_by(self, attempt: Attempt) -> bool:
        return (attempt.setup, attempt.code) == (self.setup, self.instrument.code)


def setup_digest(instrument: Instrument, config: dict[str, Any]) -> str:
    """Of all that says how an arm is called, apart from its code."""
    parts = instrument.kind, instrument.adapter, instrument.settings, instrument.files
    return digest([*parts, instrument.version, config])


def rests_on_no_file(run: Entry[Run]) -> bool:
    """Whether the system behind a command or an address could change with nothing to show it."""
    used = run.record.instrument
    kind = KINDS.get(used.kind)  # An import has none.
    if kind is None or kind.label_is_whole or used.code or used.files or used.version:
        return False
    return not any(origin.files for origin in origins_of(run))


def no_file_note(goal: Goal, arms: Iterable[str]) -> Finding:
    message = (
        f"{goal.name}: evh knows no file of the system behind {listed(arms)}, so a change to it "
        "will not show as stale"
    )
    fix = f'in {goal.path}, give the arm files = ["..."], or a `version` to raise with each change'
    return Finding(findings.UNTRACKED_ARM, message, fix)


class Instruments:
    """A goal's arms as a tree has them. An adapter that many arms share is read once."""

    def __init__(self, project: Project, goal: Goal) -> None:
        self._tree = project.tree
        self._goal = goal
        self._redactor = project.redactor(goal)
        self._code: dict[tuple[str, ...], Code] = {}
        self._sources = SourceFiles(project.tree)

    def of(self, name: str) -> ArmState:
        arm, tree = self._goal.arms[name], self._tree
        place = f"arm {name!r} in {self._goal.path}"
        files = declared_files(tree, arm.files, place)
        named = (getattr(arm, key) for key in KINDS[arm.kind].file_keys)
        files += [existing_file(tree, path, place) for path in named if path]
        code = self._code_of(arm, place)
        instrument = Instrument(
            kind=arm.kind,
            adapter=code.entry if arm.adapter and code else arm.label,
            code=code.id if code else None,
            settings=self._as_stored(_settings_of(arm)),
            files={file: file_digest(tree.read(file)) for file in files},
            version=None if arm.version is None else str(arm.version),
            evh=VERSION,
            python=PYTHON,
        )

        def code_without(written: Collection[str]) -> str | None:
            rest = self._code_of(arm, place, written)
            return rest.id if rest else None

        return ArmState(instrument, self._as_stored(arm.config), code, self._sources, code_without)

    def _code_of(self, arm: Arm, place: str, written: Collection[str] = ()) -> Code | None:
        """A command's code is those of its words that are files of the project.

        Stored runs are compared with this id, so the rule is fixed. What else a command names is
        in its outputs' origin.
        """
        paths: tuple[str, ...]
        if arm.adapter:
            paths = (existing_file(self._tree, arm.adapter, place),)
            if not paths[0].endswith(".py"):
                message = f"{place} has the adapter {arm.adapter}, which is not a Python file"
                raise EvhError(
                    findings.BAD_ADAPTER, message, 'for another program, write command = ["..."]'
                )
        else:
            named = map(self._project_file, arm.command or ())
            paths = tuple(path for path in named if path and path not in written)
        if paths and paths not in self._code:
            self._code[paths] = gather(self._tree, paths[0], paths[1:], SCORING_FUNCTIONS)
        return self._code.get(paths)

    def _project_file(self, word: str) -> str | None:
        # An interpreter in a virtual environment differs between checkouts, and is no project file.
        if PureWindowsPath(word).anchor or {"bin", "Scripts"} & set(word.split("/")[1:-1]):
            return None
        return self._tree.real_path(word) if self._tree.has_exactly(word) else None

    def _as_stored(self, table: dict[str, Any]) -> dict[str, Any]:
        stored: dict[str, Any] = self._redactor.value(
            msgspec.json.decode(msgspec.json.encode(table))
        )
        return stored


def _settings_of(arm: Arm) -> dict[str, Any]:
    """Addresses and command lines name hosts and paths, so a record holds only their digests."""
    kind = KINDS[arm.kind]
    hidden = [*([] if kind.label_is_whole else [kind.key]), *kind.hidden_keys]
    shown = [key for key in (*kind.own_keys, "messages") if key not in (*hidden, *kind.file_keys)]
    digests = {f"{key}_digest": digest(value) for key in hidden if (value := getattr(arm, key))}
    return digests | {key: value for key in shown if (value := getattr(arm, key))}
