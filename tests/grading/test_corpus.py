"""A built-in's results do not change unless its version rises."""

import json

import pytest
from grader_corpus import RECORDED, changed_inputs, results_of

from evh.graders import context, judged
from evh.project import goldens
from evh.project.builtins import BUILTINS

RESULTS = json.loads(RECORDED.read_text("utf-8"))
RECORD = "then run: python tests/grader_corpus.py"


NEEDS = {"evalkit": "agentic_evalkit", "math": "math_verify"}


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.slow] * (each == "math")) for each in BUILTINS]
)
def test_results_are_those_of_the_declared_version(name):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name], reason=f"the extra `{name}` is absent")
    assert RESULTS.get(name, {}).get("version") == BUILTINS[name].version, RECORD
    assert results_of(name) == RESULTS[name]["results"], f"raise the version of {name}, {RECORD}"


@pytest.mark.parametrize(
    ("module", "helper", "edited", "name"),
    [
        (goldens, "_without_nulls", lambda value: value, "output_text"),
        (goldens, "_without_nulls", lambda value: value, "exact"),
        (context, "reach", lambda value, name: value.get(name), "number"),
        (judged, "_PROMPT", judged._PROMPT.replace(",", "", 1), "relevance"),
    ],
    ids=["output_text", "a golden", "reach", "a comma in a prompt"],
)
def test_the_corpus_sees_an_edit_of_a_helper(monkeypatch, module, helper, edited, name):
    monkeypatch.setattr(module, helper, edited)
    assert changed_inputs(RESULTS[name]["results"], results_of(name))
