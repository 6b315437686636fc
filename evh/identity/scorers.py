"""Which scorer would judge an arm now, and what its id is."""

import ast
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.identity.builtin_use import called_builtins, imported_builtins
from evh.identity.grading import NO_BASELINE, Grading, grading_for
from evh.phrases import hint
from evh.project import rubrics
from evh.project.builtins import BUILTINS, GRADERS, RUBRIC, settings_used
from evh.project.goals import Goal
from evh.project.rubrics import Rubric
from evh.records.ids import hash_value
from evh.records.runs import Run, Scorer
from evh.records.steps import Promotion
from evh.records.subjects import BASELINE
from evh.store.store import Store
from evh.store.tree import Tree
from evh.usercode import syntax
from evh.usercode.code import Code, declared_files, existing_file, gather

BUILTIN = "builtin:"


class ScorerSource(Struct, frozen=True, dict=True):
    """All that a worker needs in order to score, with no access to the project's files."""

    name: str
    code: Code
    grading: Grading
    timeout: float
    rubric: Rubric | None = None
    extras: dict[str, str] = {}
    """The extras that its built-ins need, each with its package."""
    reads_messages: bool = False
    """Whether it may ask for transcripts. No other scorer waits for them to be read."""

    @cached_property
    def id(self) -> str:
        settings = self.grading.settings()
        return hash_value([self.code.id, settings]) if settings else self.code.id

    @property
    def builtin(self) -> str | None:
        return self.name.removeprefix(BUILTIN) if self.name.startswith(BUILTIN) else None

    @property
    def digests(self) -> dict[str, str]:
        """Of the project's files that the id covers."""
        codes = filter(None, (self.code, self.grading.judge_code))
        return {path: code.digests[path] for code in codes for path in sorted(code.files)}

    def corrected_since(self, stored: Scorer | None) -> list[str]:
        """The built-ins whose versions have risen, where nothing else differs from `stored`."""
        then, now = stored.settings.get("versions", {}) if stored else {}, self.grading.versions
        as_then = replace(self, grading=replace(self.grading, versions=then))
        is_newer = any(version > now.get(name, 1) for name, version in then.items())
        if stored is None or is_newer or as_then.id != stored.id:
            return []
        return [name for name, version in now.items() if version > then.get(name, 1)]

    def describe(self) -> Scorer:
        """What a record keeps of the scorer."""
        return Scorer(
            id=self.id,
            source=self.name,
            files=self.digests,
            settings=self.grading.settings(),
            packages=_package_versions([*self.code.outside, *self.extras.values()]),
            uses_judge=self.grading.uses_judge,
            warnings=self.grading.warnings,
        )


class Scorers:
    """A goal's scorers in one tree, each read once."""

    def __init__(self, tree: Tree, goal: Goal, store: Store | None = None) -> None:
        """`store` says which run is the baseline."""
        self._tree = tree
        self._store = store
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
        if name.startswith(BUILTIN):
            return self._builtin(name)
        if goal.scorer_options:
            message = f"{goal.path} has `scorer_options`, which only a built-in scorer takes"
            raise EvhError(findings.BAD_SCORER, message, "remove them")
        path = existing_file(tree, name, goal.path)
        declared = declared_files(tree, goal.scorer_files, f"`scorer_files` in {goal.path}")
        if path.endswith(rubrics.SUFFIXES):
            return self._rubric(path, declared)
        if not path.endswith(".py"):
            message = f"{goal.path} names the scorer {name}, which is neither Python nor a rubric"
            raise EvhError(
                findings.BAD_SCORER, message, "name a .py, .yaml or .toml file, or builtin:NAME"
            )
        module = syntax.parse(tree.read(path), path)
        if not goal.scorer and not syntax.defines(module, "score"):
            return None
        code = gather(tree, path, declared)
        source = self._finished(path, code, set(), self._takes_judge(module, "score"))
        source = self._against_baseline(source, _needs(module, "score", "baseline"))
        return replace(source, reads_messages=_may_take(module, "score", "messages"))

    def _builtin(self, name: str) -> ScorerSource:
        grader = name.removeprefix(BUILTIN)
        if grader not in GRADERS:
            message = f"{self._goal.path} names {name}, and there is no such built-in"
            raise EvhError(findings.UNKNOWN_GRADER, message, hint(grader, GRADERS))
        code = Code(name, {}, {name: hash_value(name)}, ())
        source = self._finished(name, code, {grader}, "judge" in GRADERS[grader].settings)
        return self._against_baseline(source, GRADERS[grader].reads_baseline)

    def _rubric(self, path: str, declared: list[str]) -> ScorerSource:
        tree = self._tree
        rubric = rubrics.read_rubric(tree.read(path), path)
        named = filter(None, (each.function for each in rubric.criteria))
        functions = [(existing_file(tree, file, path), function) for file, function in named]
        code = gather(tree, path, [*declared, *(file for file, _ in functions)])
        # Its comments, layout, title and metadata change no score.
        meaning = hash_value(to_builtins([rubric.criteria, rubric.thresholds, rubric.missing]))
        code = replace(code, digests=code.digests | {path: meaning})
        builtins = {each.builtin for each in rubric.criteria if each.builtin}
        own = [(syntax.parse(code.files[file], file), function) for file, function in functions]
        uses_judge = "judge" in settings_used(builtins) or any(self._takes_judge(*e) for e in own)
        source = self._finished(path, code, {*builtins, RUBRIC}, uses_judge, rubric)
        written = zip((each for each in rubric.criteria if each.function), own, strict=True)
        compares = any(BUILTINS[each].reads_baseline for each in builtins) or any(
            _needs(*where, "baseline") and "baseline" not in each.options for each, where in written
        )
        source = self._against_baseline(source, compares)
        reads = source.reads_messages or any(_may_take(*each, "messages") for each in own)
        return replace(source, reads_messages=reads)

    def _finished(
        self,
        name: str,
        code: Code,
        builtins: set[str],
        uses_judge: bool,
        rubric: Rubric | None = None,
    ) -> ScorerSource:
        imported, called = builtins | imported_builtins(code), builtins | called_builtins(code)
        grading = grading_for(self._tree, self._goal, imported, called, uses_judge=uses_judge)
        extras = dict(filter(None, (BUILTINS[each].extra for each in builtins)))
        reads = any(BUILTINS[each].reads_messages for each in builtins)
        return ScorerSource(name, code, grading, self._goal.scorer_timeout, rubric, extras, reads)

    def _against_baseline(self, source: ScorerSource, compares: bool) -> ScorerSource:
        """The promoted run is part of the id of a scorer that sees its outputs."""
        if not compares:
            return source
        ledger = self._store.ledger(self._goal.name) if self._store else None
        promotion = ledger.current(BASELINE, Promotion) if ledger else None
        run = promotion.record.run if promotion else NO_BASELINE
        return replace(source, grading=replace(source.grading, baseline=run))

    def _takes_judge(self, module: ast.Module, function: str) -> bool:
        """Where the source does not show the function's parameters, a `[judge]` table decides."""
        for node in reversed(module.body):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == function:
                return any(each.arg == "judge" for each in (*node.args.args, *node.args.kwonlyargs))
        return self._goal.judge is not None


def _needs(module: ast.Module, function: str, parameter: str) -> bool:
    """Whether the function's `def` has the parameter, after the first two and with no default."""
    for node in reversed(module.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == function:
            given = node.args
            positional = [*given.posonlyargs, *given.args]
            required = positional[2 : len(positional) - len(given.defaults)]
            keywords = zip(given.kwonlyargs, given.kw_defaults, strict=True)
            required += [each for each, default in keywords if default is None]
            return any(each.arg == parameter for each in required)
    return False


def _may_take(module: ast.Module, function: str, parameter: str) -> bool:
    """False only where a plain `def` is the last word on the function, and lacks the parameter."""
    for node in reversed(module.body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name == function:
                names = [each.arg for each in (*node.args.args, *node.args.kwonlyargs)]
                return parameter in names or bool(node.decorator_list)
        elif syntax.defines(ast.Module([node], []), function):
            break
    return True


def _package_versions(imported: Iterable[str]) -> dict[str, str]:
    tops = {dotted.partition(".")[0] for dotted in imported} - {"evh"}
    if not tops:
        return {}
    from importlib import metadata

    owners = metadata.packages_distributions()
    return {name: metadata.version(name) for top in tops for name in owners.get(top, ())}
