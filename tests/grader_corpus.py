"""Inputs for each built-in, whose results are recorded under its version.

After adding an input or raising a version, record them: `python tests/grader_corpus.py`.
"""

import asyncio
import json
import sys
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import replies

from evh import Call, Item, Unscored, evalkit, graders
from evh.graders.context import Context, activated
from evh.graders.rubric_total import judge_options, rubric_measures
from evh.identity.grading import Grading
from evh.project.builtins import BUILTINS, GRADERS
from evh.project.rubrics import Criterion, Rubric, Thresholds

FIXTURES = Path(__file__).parent / "fixtures"
RECORDED = FIXTURES / "grader-results.json"
CASES = list(map(json.loads, (FIXTURES / "cases/graders.jsonl").read_text("utf-8").splitlines()))

PAIRS = [
    ("Paris", "Paris"),
    ("New York", " new\u00a0york. "),
    (["NYC", "New York"], "It is **NYC**."),
    ("B", "(A) is tempting. The answer is (B)."),
    ("B", "The answer is B or C"),
    ("1,200", "3 boxes cost $1200.00."),
    (5, "It is -5"),
    (1, 1.0),
    ("4", "<think>3?</think>\nAnswer: 4"),
    ("4", "<think>It is 4"),
    ("4", ""),
    ("4", None),
    (None, "4"),
    ([" "], "4"),
    ("4", {"final_output": "4"}),
    ({"a": 1, "b": {"c": None}}, {"b": {}, "a": 1.0}),
    ({"a": 1, "b": 2}, 'So:\n```json\n{"a": 1, "b": 3}\n```'),
]
"""Each is an `expected` and an output. Every grader is given all of them."""
_A, _B = {"name": "a", "args": {"x": 1}}, {"name": "b", "arguments": "{}"}
OWN_PAIRS = {
    "number": [(value or "3", reply) for reply, value in replies.NUMBERS],
    "choice": [(letters or "B", reply) for reply, letters in replies.CHOICES],
    "json_fields": [({"a": 1}, reply) for reply in replies.OBJECTS],
    "math": [(label, reply) for label, reply, _ in replies.EXPRESSIONS],
    "tool_calls": [
        (expected, {"content": "", "tool_calls": made})
        for expected in ([], ["b"], [_A, _B], [_A, _A])
        for made in ([], [_A], [_B, _A], [_A, _B], [_A, _B, _A], [_A | {"args": {"x": True}}, _B])
    ],
    "retrieval": [
        (expected, ranked)
        for expected in (["a", 7], {"a": 1, "b": 3, "c": 0}, "a", {"c": 0})
        for ranked in ([], ["c", "a", "a", "b", "7"], {"a": 0.5, "b": 0.5}, [{"id": 7}])
    ],
}
FIELD_PAIRS = [
    ("4", {"said": {"text": "4"}, "found": ["one", {"two": 2, "none": None}]}),
    ("4", {"Said": {"Text": "4"}, "found": ""}),
    ("4", {"said.text": "</answer> 4"}),
    ("4", {"other": "4"}),
]
FIELDS = Grading(answer_field="said.text", context_field="found", band=(1, 5))
OPTIONS = {
    "contains": [{}, {"ignore_case": True, "whole_words": True}],
    "regex": [{}, {"pattern": r"(?P<answer>[\w ]+)\W*$"}],
    "json_fields": [{}, {"fields": ["a"]}],
    "tool_calls": [{}, {"order": "in_order"}, {"order": "exact", "arguments": False}],
    "retrieval": [{}, {"k": 2, "measure": "ndcg"}],
    "criterion": [{"description": "It is kind.", "levels": {"0": "rude", "1": "warm"}}],
}
REPLIES = [
    *(case["output"] for case in CASES if case["grader"] == "judge"),
    *(
        "0.8",
        "Score: 8/10",
        "80%",
        '{"score": 0.8}',
        "1.04",
        "<think>1</think>0,5",
        "Score: 0 to 1",
    ),
]
VERDICTS = ["A", "b.", "Tie", "[[B]]", "Verdict: A", "Output (a) is better", "A or B"]
VALUES = [None, " a\n", 1.0, [1, None], {"b": None, "a": {"é": 2.5}}, {"final_output": {"a": 1}}]


def results_of(name):
    """By input: the value, the diagnostics, and all that was sent to a model."""
    inputs = {"rating": _ratings, "output_text": _texts, "rubric": _rubrics, "evalkit": _bridged}
    results = {}
    for label, grading, grade in inputs[name]() if name in inputs else _graded(name):
        sent = []
        context = Context(grading, lambda *texts, sent=sent: sent.append(texts) or -0.25)
        with activated(context):
            value = grade(context, sent)
        results[json.dumps(label, ensure_ascii=False)] = [value, context.facts, sent]
    return json.loads(json.dumps(results, default=lambda gap: f"gap: {gap.code}"))


def changed_inputs(recorded, results):
    return [label for label, result in recorded.items() if results.get(label, result) != result]


def _graded(name):
    is_judged = "judge" in GRADERS[name].settings
    own = [(case["expected"], case["output"]) for case in CASES if case["grader"] == name]
    own += OWN_PAIRS.get(name, [])
    inputs = [*product([Grading()], PAIRS + own), *product([FIELDS], FIELD_PAIRS)]
    for (grading, (expected, output)), options in product(inputs, OPTIONS.get(name, [{}])):
        item = Item("i", "Why?", expected, "Because.")
        yield [expected, output, options], grading, _call(name, item, output, "0.5", options)
    options = OPTIONS.get(name, [{}])[0]
    golden = Item("i", {"q": 1}, golden_output_text='{"a":1}')
    yield "golden", Grading(), _call(name, golden, {"a": 1, "b": None}, "0.5", options)
    item = Item("i", "q", "1", "c")
    for reply in VERDICTS if name == "preference" else REPLIES if is_judged else ():
        yield reply, Grading(), _call(name, item, "a", reply, options)
    if is_judged:
        yield "scale", Grading(scale=(1, 5)), _call(name, item, "a", "4", options)
    for more in ({"tolerance": 0.1}, {"relative": 0.1}) if name == "number" else ():
        yield more, Grading(), _call(name, item, "1.1", "", more)


def _call(name, item, output, reply, options):
    def grade(context, sent):
        more = {"call": Call(seconds=len(str(output)) or None)} if name == "efficiency" else {}
        if "judge" in GRADERS[name].settings:
            more = {"judge": lambda prompt: sent.append(prompt) or reply}
        if GRADERS[name].reads_baseline:
            more["baseline"] = item.expected
        return getattr(graders, name)(item, output, **more, **options)

    return grade


def _ratings():
    for reply in [*REPLIES, *(reply for reply, _ in replies.RATINGS)]:
        yield reply, Grading(), lambda *_, reply=reply: graders.rating(lambda _: reply, "Rate.")


def _texts():
    for value in VALUES:
        yield value, Grading(), lambda *_, value=value: graders.output_text(value)


def _rubrics():
    criteria = (
        Criterion(name="a", grader="exact", weight=3, hard_gate=True),
        Criterion(name="b", grader="b.py", range=(1, 5), levels={"1": "rude", "4": "warm"}),
    )
    thresholds, gap = Thresholds(warning=0.5, excellent=0.9), Unscored("none")
    yield "levels", Grading(), lambda *_: judge_options(criteria[1])
    for missing, a, b in product(
        ("unavailable", "zero", "renormalize"), (0.6, 1, gap), (2, 7, gap)
    ):
        rubric = Rubric(criteria=criteria, thresholds=thresholds, missing=missing)

        def grade(context, sent, rubric=rubric, given={"a": a, "b": b}):  # noqa: B006
            return rubric_measures(context, rubric, Item("i", "q"), "out", given)

        yield [missing, *(None if each is gap else each for each in (a, b))], Grading(), grade


def _bridged():
    statuses = ("pass", "fail", "abstain")
    for missing, *pair in product(("unavailable", "zero", "renormalize"), statuses, statuses):
        children = [
            {"grader": name, "status": status, "score": int(status == "pass"), "evidence": {}}
            | {"weight": weight, "hard_gate": not weight}
            for name, status, weight in zip("ab", pair, (2, 0), strict=True)
        ]
        result = {"status": "pass", "score": 0.75, "evidence": {"children": children}}

        def grade(context, sent, missing=missing, result=result):
            async def composite(sample, execution):
                sent.append([sample.input, sample.reference, sample.metadata, execution.output])
                return SimpleNamespace(model_dump=lambda mode: result)

            score = evalkit.scorer(SimpleNamespace(grade=composite), missing=missing)
            return asyncio.run(score(Item("i", "q", {"a": None, "b": 1}, "c"), "out", Call()))

        yield [missing, *pair], Grading(), grade


def record():
    recorded, lines = json.loads(RECORDED.read_text("utf-8")), []
    for name, builtin in BUILTINS.items():
        results, before = results_of(name), recorded.get(name, {"version": 0, "results": {}})
        changed = changed_inputs(before["results"], results)
        if changed and builtin.version <= before["version"]:
            sys.exit(f"{name} gives another result for {changed[0]}: raise its version")
        if before["results"] and not changed and builtin.version != before["version"]:
            sys.exit(f"no recorded result of {name} changed: first record an input that shows it")
        rows = (json.dumps({key: each}, ensure_ascii=False)[1:-1] for key, each in results.items())
        head = f'"{name}": {{"version": {builtin.version}, "results": {{\n  '
        lines.append(head + ",\n  ".join(rows) + "\n}}")
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    record()
