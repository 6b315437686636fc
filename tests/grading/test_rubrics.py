import pytest
from arms import rows
from sandbox import codes

from evh.errors import EvhError
from evh.project.rubrics import read_rubric

CHECKS = "def given(item, output, key='v'):\n    return output.get(key)"
TWO = """
criteria:
  - {name: one, grader: "checks.py:given", options: {key: one}}
  - {name: two, grader: "checks.py:given", options: {key: two}%s}
"""


def scored(box, rubric, *outputs, name="rubric.yaml"):
    box.goal(len(outputs))
    box.write("checks.py", CHECKS)
    box.write(name, rubric)
    box.write("data/goals/g.toml", f'dataset = "g"\nscorer = "{name}"')
    box.answer("a", outputs)
    return list(rows(box, "scores").values())


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("policy", "total", "passed", "flags"),
    [
        ("unavailable", None, None, {"missing_criteria"}),
        ("zero", 0.5, 0, {"missing_criteria"}),
        ("renormalize", 1, 1, {"missing_criteria", "renormalized"}),
    ],
)
def test_a_missing_criterion_under_each_policy_and_the_gate_refuses_all(
    box, policy, total, passed, flags
):
    (row,) = scored(
        box, TWO % "" + f"missing: {policy}", {"one": 1, "weighted_score": 1, "score": 1}
    )
    assert (row["measures"].get("weighted_score"), row["measures"].get("passed")) == (total, passed)
    assert (row["measures"]["one"], row["gaps"]["two"]["code"]) == (1, "unscored")
    if total is None:
        assert "two could not be scored" in row["gaps"]["passed"]["reason"]
    assert box.view()["arms"][0]["flags"].keys() == flags
    box.evh("promote", "--arm", "a")
    assert "missing-criteria" in codes(
        box.json("gate", "--arm", "a", code=2)["checks"][0]["refusals"]
    )


@pytest.mark.parametrize("policy", ["unavailable", "zero", "renormalize"])
def test_a_hard_gate_that_failed_or_could_not_run_never_passes(box, policy):
    rubric = TWO % ", weight: 0, hard_gate: true" + f"missing: {policy}"
    found = scored(box, rubric, {"one": 1, "two": 1}, {"one": 1, "two": 0}, {"one": 1})
    assert [row["measures"].get("passed") for row in found] == [1, 0, None]
    assert [row["measures"]["weighted_score"] for row in found] == [1, 1, 1]


def test_only_weighted_criteria_need_evidence(box):
    (row,) = scored(box, TWO % ", weight: 0", {"one": 0.8})
    assert row["measures"] == {"weighted_score": 0.8, "passed": 1, "one": 0.8}
    assert "missing_criteria" not in row["diagnostics"]


def test_ranges_weights_grades_and_clamping(box):
    rubric = (
        TWO % ", weight: 3, range: [1, 5]" + "thresholds: {pass: 0.7, warning: 0.5, excellent: 0.9}"
    )
    found = scored(box, rubric, *({"one": 1, "two": two} for two in (9, 4, 3, 1)))
    assert [row["measures"]["weighted_score"] for row in found] == [1, 0.8125, 0.625, 0.25]
    assert [row["diagnostics"]["grade"] for row in found] == [
        "excellent",
        "pass",
        "warning",
        "fail",
    ]
    assert (found[0]["measures"]["two"], found[0]["diagnostics"]["clamped"]) == (5, True)
    assert box.view()["arms"][0]["flags"] == {"clamped": 1}


def test_toml_with_builtins_and_what_moves_the_id(box):
    rubric = (
        '[[criteria]]\nname = "same"\ngrader = "builtin:exact"\n[[criteria]]\nname = '
        '"has"\ngrader = "contains"\nweight = 1\n'
    )
    (row,) = scored(box, rubric, "yes!", name="rubric.toml")
    assert row["measures"] == {"weighted_score": 0.5, "passed": 0, "same": 0, "has": 1}
    box.write("rubric.toml", f"# Why\n{rubric}[metadata]\nowner = 'search'")
    assert box.json("rescore")["written"] == []
    box.edit("rubric.toml", "weight = 1", "weight = 3")
    assert box.json("rescore")["moved"][0]["after"]["mean"] == 0.75


def test_a_criterions_function_is_in_the_id(box):
    scored(box, TWO % "", {"one": 1, "two": 1})
    box.edit("checks.py", "output.get(key)", "0")
    assert box.view()["arms"][0]["stale"] == ["scorer"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO % ", weight: .nan", "weight"),
        (TWO % ", weight: .inf", "not finite"),
        (TWO % ", weight: -1", "weight"),
        (TWO % ", weight: heavy", "weight"),
        (TWO % ", weight: true", "weight"),
        (TWO % ", range: [5, 1]", "low to high"),
        (TWO % ", levels: {3: good}", "from 0 to 1"),
        (TWO % ", wieght: 1", "nearest valid key is `weight`"),
        (TWO % ", weight: 1, weight: 2", "line 4"),
        (TWO % "" + "thresholds: {pass: 70}", "pass"),
        (TWO % "" + "thresholds: {pass: .nan}", "pass"),
        (TWO.replace("name: two", "name: one") % "", "`one` names two measures"),
        ("criteria: [{name: a, grader: exact, weight: 0}]", "weight above 0"),
        ("criteria: [{name: a, grader: output_present}]", "unknown grader"),
        ("criteria: [{name: a, grader: judge}]", "description"),
        ("criteria:\n\t- name: a", "line 2"),
        ("", "Expected `object`"),
        (
            "a0: &a0 [1]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "over 100,000",
        ),
    ],
)
def test_a_malformed_rubric_is_an_error(text, cause):
    with pytest.raises(EvhError) as caught:
        read_rubric(text.encode(), "rubric.yaml")
    assert caught.value.finding.message.startswith("rubric.yaml")
    assert cause in caught.value.finding.message


def test_yaml_reads_exponents_as_people_mean_them():
    assert read_rubric((TWO % ", weight: 1e-3").encode(), "r.yml").criteria[1].weight == 0.001
