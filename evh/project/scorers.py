"""Which scorer would judge an arm now, and what its id is."""

from collections.abc import Iterable

from msgspec import Struct

from evh.errors import EvhError
from evh.project import syntax
from evh.project.code import Code, declared_files, existing_file, gather
from evh.project.goals import Goal
from evh.records.runs import Run, Scorer
from evh.store.tree import Tree


class ScorerSource(Struct, frozen=True):
    """All that a worker needs in order to score, with no access to the project's files."""

    id: str
    name: str
    code: Code
    timeout: float

    def describe(self) -> Scorer:
        """What a record keeps of the scorer."""
        packages = _package_versions(self.code.outside)
        return Scorer(id=self.id, source=self.name, files=self.code.digests, packages=packages)


class Scorers:
    """A goal's scorers in one tree, each read once."""

    def __init__(self, tree: Tree, goal: Goal) -> None:
        self._tree = tree
        self._goal = goal
        self._read: dict[str, ScorerSource | None] = {}

    def name_for(self, arm: str, run: Run | None = None) -> str | None:
        """The file that would score the arm now: the goal's scorer, else the arm's adapter."""
        if self._goal.scorer:
            return self._goal.scorer
        if arm in self._goal.arms:
            return self._goal.arms[arm].adapter
        return run.instrument.adapter if run and run.instrument.kind == "python" else None

    def for_arm(self, arm: str, run: Run | None = None) -> ScorerSource | None:
        name = self.name_for(arm, run)
        if name is not None and name not in self._read:
            self._read[name] = self._source(name)
        return None if name is None else self._read[name]

    def for_goal(self) -> ScorerSource | None:
        return self.for_arm("") if self._goal.scorer else None

    def _source(self, name: str) -> ScorerSource | None:
        goal, tree = self._goal, self._tree
        path = existing_file(tree, name, goal.path)
        if not path.endswith(".py"):
            message = f"{goal.path} names the scorer {name}, which is not a Python file"
            raise EvhError("bad-scorer", message, "name a .py file that has score(item, output)")
        if not goal.scorer and not syntax.defines(syntax.parse(tree.read(path), path), "score"):
            return None
        declared = declared_files(tree, goal.scorer_files, f"`scorer_files` in {goal.path}")
        code = gather(tree, path, declared)
        return ScorerSource(code.id, path, code, goal.scorer_timeout)


def _package_versions(imported: Iterable[str]) -> dict[str, str]:
    tops = {dotted.partition(".")[0] for dotted in imported} - {"evh"}
    if not tops:
        return {}
    from importlib import metadata

    owners = metadata.packages_distributions()
    return {name: metadata.version(name) for top in tops for name in owners.get(top, ())}
