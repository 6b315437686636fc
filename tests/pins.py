"""The public surface as files: JSON Schemas, and every command's help. Run it to rewrite them."""

import ast
import inspect
import json
import re
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

import msgspec
import typer.main

from evh import findings
from evh.cli.commands import COMMANDS, build
from evh.findings import Finding
from evh.records import codec

REPOSITORY = Path(__file__).resolve().parent.parent
ROWS = {
    "inputs": "records.rows:InputRow",
    "outputs": "records.rows:OutputRow",
    "scores": "records.rows:ScoreRow",
    "replies": "records.rows:ReplyRow",
}
FORMAT_2_ROWS = {
    "format-2-inputs": "records.text:StoredInput",
    "format-2-outputs": "records.text:StoredOutput",
    "format-2-scores": "records.text:StoredScore",
    "format-2-replies": "records.text:StoredReply",
    "format-2-text": "records.text:TextRow",
    "labels": "records.labels:Label",
    "outline": "records.outlines:OutlineRow",
}
FILES = {
    "goal": "project.goals:GoalFile",
    "rubric": "project.rubrics:Rubric",
    "settings": "project.settings:Settings",
    "suite": "project.suites:SuiteFile",
}
REPLIES = {
    "calibrate": "actions.calibrate:CalibrateResult",
    "compare": "analysis.compare:Comparison",
    "diff": "changes.diff:Diff",
    "export": "cli.export:Exported",
    "forget": "actions.forgetting.forget:ForgetResult",
    "gate": "gate.result:Gate",
    "goals": "analysis.overview:Goals",
    "import": "actions.importing.files:ImportResult",
    "init": "actions.init:InitResult",
    "judge": "actions.judge:JudgeResult",
    "log": "changes.log:Log",
    "place": "actions.choices:ChoiceResult",
    "promote": "actions.choices:ChoiceResult",
    "replay": "actions.replay:ReplayResult",
    "report": "cli.report:Reported",
    "rescore": "actions.rescore_plan:RescoreResult",
    "resolve": "actions.choices:ChoiceResult",
    "retire": "actions.choices:ChoiceResult",
    "review": "actions.review.session:ReviewResult",
    "review-sheet": "actions.review.sheets:DrawnSheet",
    "round-close": "actions.rounds:RoundResult",
    "round-open": "actions.rounds:RoundResult",
    "rounds": "analysis.overview:Rounds",
    "run": "actions.run:RunResult",
    "runs": "analysis.listings:Runs",
    "score-preview": "actions.preview:Preview",
    "scorers": "analysis.listings:ScorerList",
    "show": "analysis.show:ShownRecord",
    "show-items": "analysis.show:ShownItems",
    "validate": "integrity.validate:Validation",
}
FINDINGS_INTRODUCTION = """\
Each error and note has a `code` that programs may branch on, a message that names the cause and the
place, and a `fix`. This page lists the codes; `scripts/pin` writes it from `evh/findings.py`.

Some notes on a view also change what is done with its numbers:"""
SHARED_BY = 4
"""A flag that so many commands describe alike is described once."""


class Failure(msgspec.Struct):
    """The reply of any command that could not be done."""

    error: Finding


def pinned():
    """What each pinned file must hold, by its path."""
    types = {f"records/{kind.__struct_config__.tag}": kind for kind in get_args(codec.AnyRecord)}
    for folder, homes in {"rows": ROWS | FORMAT_2_ROWS, "files": FILES, "replies": REPLIES}.items():
        types |= {f"{folder}/{name}": resolve_name(f"evh.{home}") for name, home in homes.items()}
    types["replies/error"] = Failure
    files = {f"schemas/{name}.json": schema_text(kind) for name, kind in types.items()}
    introduction, heading, _ = (REPOSITORY / "docs/commands.md").read_text().partition("## Flags")
    return files | {
        "docs/commands.md": introduction + heading + "\n".join(reference()),
        "docs/findings.md": "\n".join(findings_page()) + "\n",
    }


def findings_page():
    yield from ("# Errors and notes", "", FINDINGS_INTRODUCTION, "")
    yield from ("| effect | meaning |", "|---|---|")
    yield from (f"| {each.name} | {each.description} |" for each in findings.EFFECTS)
    _, *sections = inspect.getsource(findings).split("\n# ")
    for section in sections:
        codes = [getattr(findings, name) for name in re.findall(r"^(\w+) = ", section, re.M)]
        rows = [(code, *findings.DECLARED[code]) for code in codes]
        yield from ("", f"## {section.splitlines()[0]}", "", "| code | meaning |", "|---|---|")
        for code, meaning, effects in rows:
            named = ", ".join(effect.name for effect in effects)
            yield f"| `{code}` | {meaning}{f' *Effects: {named}.*' if effects else ''} |"


def schema_text(kind):
    schema = json.loads(json.dumps(msgspec.json.schema(kind)), object_hook=alike_in_every_version)
    for struct in structs_in(msgspec.inspect.type_info(kind), {}).values():
        if properties := schema["$defs"].get(struct.cls.__name__, {}).get("properties"):
            said = field_docstrings(struct.cls)
            for field in (field for field in struct.fields if field.name in said):
                properties[field.encode_name]["description"] = said[field.name]
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(head | schema, indent=1) + "\n"


def alike_in_every_version(node):
    """Versions of msgspec differ in how they order a union and indent a docstring."""
    if isinstance(node.get("description"), str):
        node["description"] = inspect.cleandoc(node["description"])
    if isinstance(node.get("anyOf"), list):
        node["anyOf"].sort(key=lambda each: each == {"type": "null"})
    return node


def structs_in(info, found):
    if isinstance(info, msgspec.inspect.StructType):
        if info.cls in found:
            return found
        found[info.cls] = info
    if isinstance(info, msgspec.inspect.Type | msgspec.inspect.Field | tuple):
        for inner in info if isinstance(info, tuple) else msgspec.structs.astuple(info):
            structs_in(inner, found)
    return found


def field_docstrings(struct):
    """Python drops the string under a field, so it is read from the source."""
    own = (base for base in reversed(struct.__mro__) if base.__module__.startswith("evh."))
    return {
        field.target.id: " ".join(below.value.value.split())
        for base in own
        for field, below in pairwise(ast.parse(inspect.getsource(base)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def reference():
    """Made from the parser, since the layout of `--help` varies with Typer and the terminal."""
    commands = typer.main.get_command(build()).commands
    rows = {name: [(usage(p), p.help) for p in each.params] for name, each in commands.items()}
    every = [row for each in rows.values() for row in each]
    shared = sorted({row for row in every if every.count(row) >= SHARED_BY})
    yield from (" that several commands share", *table(shared))
    for panel, names in COMMANDS.items():
        yield from (f"## {panel}", "")
        for name in names:
            also = ", ".join(f"`{row[0].split()[0]}`" for row in rows[name] if row in shared)
            yield from (f"### evh {name}", "", commands[name].help, f"Takes {also}.")
            yield from table([row for row in rows[name] if row not in shared])


def usage(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar
    kind = parameter.type_descriptor
    value = parameter.metavar or ("|".join(kind.choices) if kind.is_choice else "")
    return f"{parameter.opts[0]} {value}".strip()


def table(rows):
    head = "| flag or argument | meaning |", "|---|---|"
    lines = [
        f"| `{flag}` | {said} |" for flag, said in ((f.replace("|", r"\|"), s) for f, s in rows)
    ]
    return ["", *head, *lines, ""] if rows else [""]


if __name__ == "__main__":
    files = pinned()
    for stale in REPOSITORY.glob("schemas/*/*.json"):
        stale.unlink()
    for path, text in files.items():
        (REPOSITORY / path).parent.mkdir(parents=True, exist_ok=True)
        (REPOSITORY / path).write_text(text)
