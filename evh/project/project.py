"""A project in the work tree or at a revision: the way to its goals, datasets and store."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.phrases import hint, listed
from evh.project.checkout import require_submodules
from evh.project.config import parse_toml
from evh.project.datasets import Dataset, cached_dataset
from evh.project.goals import Fields, Goal, read_goal
from evh.project.renames import WantedRenames
from evh.project.settings import Settings, find_root, read_settings
from evh.project.where import narrowed
from evh.redaction.redactor import Redactor
from evh.store.git import Git
from evh.store.names import Names
from evh.store.store import Store
from evh.store.tree import Tree, WorkTree, project_path
from evh.tables import SUFFIXES

if TYPE_CHECKING:
    from evh.project.outlines import OutlinedDataset
    from evh.project.suites import Suite


class Project:
    def __init__(
        self,
        root: Path,
        tree: Tree,
        settings: Settings,
        *,
        revision: str | None = None,
        keeps_index: bool = True,
    ) -> None:
        self.root = root
        self.tree = tree
        self.settings = settings
        self.revision = revision
        """The commit that is read; None for the work tree."""
        self.git = Git(root)
        folder = project_path(settings.store, "the setting `store`")
        if folder == ".":
            raise EvhError(
                findings.BAD_VALUE, "the store cannot be the project's root", 'store = "data"'
            )
        self.store = Store(
            root,
            folder,
            tree,
            format=2 if settings.blob_store else settings.format,
            blob_store=settings.blob_store,
            keeps_index=keeps_index,
            naming=self._names,
        )
        self._goals: dict[str, Goal] = {}
        self._are_suites: dict[str, bool] = {}
        self._datasets: dict[tuple[str, Fields], Dataset] = {}
        self._outlines: dict[tuple[str, str, str], OutlinedDataset | None] = {}

    @classmethod
    def open(
        cls, start: Path, *, revision: str | None = None, keeps_index: bool = True
    ) -> "Project":
        root = find_root(start)
        tree = WorkTree(root)
        project = cls(root, tree, read_settings(tree) or Settings(), keeps_index=keeps_index)
        if revision is not None:
            return project.at(revision)
        require_submodules(project)
        return project

    def at(self, revision: str) -> "Project":
        """The project as a commit has it. From before the project began, it is empty."""
        from evh.store.git_tree import GitTree

        commit_id = self.git.resolve(revision)
        tree = GitTree(self.git, commit_id)
        settings = read_settings(tree) or self.settings
        # Text lies where the project keeps it now, wherever it lay then.
        settings = replace(settings, blob_store=self.settings.blob_store or settings.blob_store)
        then = Project(
            self.root, tree, settings, revision=commit_id, keeps_index=self.store.keeps_index
        )
        then.store.present = self.store.present or self.store
        return then

    def at_merge_base(self, base: str) -> "Project":
        """The project where this branch left a revision, under today's names."""
        return self.before(self.git.merge_base(base, self.revision or "HEAD"))

    def before(self, revision: str) -> "Project":
        """A commit to compare with. Its goals and arms have the names that they have here."""
        then = self.at(revision)
        if set(self.store.names.keys) <= set(then.store.names.keys):
            return then
        from evh.project.renamed_project import RenamedProject

        return RenamedProject(then, self.store.names)

    def goal_path(self, name: str) -> str:
        return f"{self.store.folder}/goals/{name}.toml"

    def goal_names(self) -> list[str]:
        """The goals that have records of their own, so no suite."""
        return [name for name in self._goal_files() if not self._reads_as_suite(name)]

    def suite_names(self) -> list[str]:
        return [name for name in self._goal_files() if self._reads_as_suite(name)]

    def has_goal(self, name: str) -> bool:
        return name in self._goal_files() and not self._reads_as_suite(name)

    def is_suite(self, name: str) -> bool:
        return name in self._goal_files() and self._reads_as_suite(name)

    def goal(self, name: str) -> Goal:
        if name not in self._goals:
            if name not in (names := self._goal_files()):
                message = f"there is no goal {name!r}: {self.goal_path(name)} does not exist"
                new = self.store.names.goal_today(name)
                fix = f"it is now called {new!r}" if new in names else hint(name, names)
                raise EvhError(findings.UNKNOWN_GOAL, message, fix)
            if self._reads_as_suite(name):
                parts = self.suite(name).goal_names
                message = f"{name} is a suite of {listed(parts)}, and this takes one goal"
                raise EvhError(findings.IS_A_SUITE, message, f"name a part: --goal {parts[0]}")
            path = self.goal_path(name)
            goal = read_goal(name, path, self.tree.read(path))
            for fault in self.store.names.faults.get(name, ()) if goal.has_was else ():
                if fault.code != findings.UNKNOWN_WAS:
                    raise EvhError.of(fault)
            self._goals[name] = goal
        return self._goals[name]

    def readable_goals(self) -> Iterator[Goal]:
        for name in self.goal_names():
            with suppress(EvhError):
                yield self.goal(name)

    def suite(self, name: str) -> "Suite":
        from evh.project.suites import read_suite

        if not self.is_suite(name):
            message = f"there is no suite {name!r}"
            raise EvhError(findings.UNKNOWN_GOAL, message, hint(name, self.suite_names()))
        path = self.goal_path(name)
        suite = read_suite(name, path, self.tree.read(path))
        return suite.with_parts_named(self._part_today)

    def parts(self, suite: "Suite") -> list[Goal]:
        names = self._goal_files()
        for name in suite.goal_names:
            if name not in names:
                message = f"{suite.path} has the part {name!r}, and there is no such goal"
                raise EvhError(findings.UNKNOWN_GOAL, message, hint(name, self.goal_names()))
            if self._reads_as_suite(name):
                what = "itself" if name == suite.name else f"the suite {name}"
                fix = "delete that [[part]], and give each goal that is meant one of its own"
                raise EvhError(findings.BAD_SUITE, f"{suite.path} has {what} as a part", fix)
        return [self.goal(name) for name in suite.goal_names]

    def readable_suites(self) -> Iterator["Suite"]:
        for name in self.suite_names():
            with suppress(EvhError):
                yield self.suite(name)

    def dataset_names(self) -> list[str]:
        return [file.rpartition(".")[0] for file in self._dataset_files()]

    def dataset_path(self, name: str) -> str | None:
        folder = f"{self.store.folder}/datasets"
        found = [file for file in self._dataset_files() if file.rpartition(".")[0] == name]
        if len(found) > 1:
            message = f"the dataset {name!r} could be {listed(found)} in {folder}"
            raise EvhError(
                findings.AMBIGUOUS_DATASET, message, "keep one of them, or rename the others"
            )
        return f"{folder}/{found[0]}" if found else None

    def dataset(self, goal: Goal, name: str | None = None) -> Dataset:
        """The goal's dataset, or another that is read with its field names and its `where`."""
        name = name or goal.dataset
        if (name, goal.fields) not in self._datasets:
            path = self.dataset_path(name)
            if path is None and self.store.private and (outline := self._outline(goal, name)):
                raise outline.lacks_text()
            if path is None:
                expected = f"{self.store.folder}/datasets/{name}.jsonl"
                message = f"goal {goal.name} has no dataset {name!r}: add {expected} or .csv"
                raise EvhError(findings.UNKNOWN_DATASET, message, hint(name, self.dataset_names()))
            dataset = cached_dataset(name, path, self.store, goal.fields, self.dataset_roots)
            self._datasets[name, goal.fields] = dataset.without(self.store.forgotten())
        return narrowed(self._datasets[name, goal.fields], goal)

    def dataset_or_outline(self, goal: Goal, name: str | None = None) -> Dataset:
        """For what needs no item's text, and so works where Git lacks the dataset."""
        name = name or goal.dataset
        outline = self._outline(goal, name) if self.store.private else None
        return outline.narrowed if outline else self.dataset(goal, name)

    def forget(self) -> None:
        """Drop what was read of goals and datasets, after one of them was written."""
        self._goals.clear()
        self._are_suites.clear()
        self._datasets.clear()
        self._outlines.clear()

    @cached_property
    def dataset_roots(self) -> list[str]:
        more = (project_path(root, "`dataset_roots`") for root in self.settings.dataset_roots)
        return [f"{self.store.folder}/datasets", *more]

    def redactor(self, *goals: Goal) -> Redactor:
        """It knows the project's secrets, and the keys that these goals name."""
        redact = self.settings.redact
        names = [*redact.env, *(name for goal in goals for name in goal.secret_variables)]
        secrets = [os.environ[name] for name in names if name in os.environ]
        return Redactor(secrets, redact.patterns, redact.emails)

    def without_places(self, text: str) -> str:
        """An error's text for a record, which names neither the checkout's place nor the user."""
        home = str(Path.home())
        text = text.replace(str(self.root), ".")
        text = text.replace(f"{home}{os.sep}", f"~{os.sep}") if len(home) > 1 else text
        return text.encode(errors="backslashreplace").decode()

    def relative(self, path: Path) -> str:
        """A path that was typed in a shell, as seen from the root."""
        try:
            return Path(os.path.relpath(path.resolve(), self.root)).as_posix()
        except ValueError:  # Windows has no path from one drive to another.
            message, fix = f"{path} is on another drive", f"use a place on {self.root.drive}"
            raise EvhError(findings.OUTSIDE_PROJECT, message, fix) from None

    def _outline(self, goal: Goal, name: str) -> "OutlinedDataset | None":
        """None where the dataset itself is here."""
        from evh.project.outlines import outlined_dataset

        key = goal.name, name, repr((goal.fields, goal.where, goal.cluster, goal.axis))
        if key not in self._outlines:
            is_absent = self.dataset_path(name) is None
            self._outlines[key] = outlined_dataset(self.store, goal, name) if is_absent else None
        return self._outlines[key]

    def _goal_files(self) -> list[str]:
        files = self.tree.listing(f"{self.store.folder}/goals").files
        return [name[:-5] for name in files if name.endswith(".toml") and name[0] != "."]

    def _reads_as_suite(self, name: str) -> bool:
        """A file that cannot be read counts as a goal's, and `goal` says what is wrong with it."""
        if name not in self._are_suites:
            self._are_suites[name], path = False, self.goal_path(name)
            with suppress(EvhError, OSError):
                data = self.tree.read(path)
                self._are_suites[name] = b"part" in data and "part" in parse_toml(data, path)
        return self._are_suites[name]

    def _part_today(self, goal: str) -> str:
        """A suite's part follows a renamed goal, until a new goal takes the old name."""
        return goal if goal in self._goal_files() else self.store.names.goal_today(goal)

    def _names(self) -> Names:
        """A goal file that cannot be read renames nothing."""
        files, goals = self._goal_files(), []
        for name in files:
            with suppress(EvhError, OSError):
                if b"was" in (data := self.tree.read(path := self.goal_path(name))):
                    goals.append(read_goal(name, path, data))
        return WantedRenames(self.store, goals, files).names()

    def _dataset_files(self) -> list[str]:
        files = self.tree.listing(f"{self.store.folder}/datasets").files
        return [name for name in files if name.lower().endswith(SUFFIXES)]
