"""`evh import` of logs that the tools themselves wrote, as `evh goals` then shows them."""

import json
import shutil

import pytest
from sandbox import SHARED_DATA, arms_of, codes, needs_shared_data, values_of

pytestmark = needs_shared_data

INSPECT, LM_EVAL, PROMPTFOO = (SHARED_DATA / name for name in ("inspect", "lm-eval", "promptfoo"))
STRICT, FLEXIBLE = "exact_match,strict-match", "exact_match,flexible-extract"
PUBLISHED = """
    def score(item, output):
        answer = output.rpartition("the answer is ")[2].strip().removesuffix(".")
        return {"correct": answer == item.expected}
"""


def hits_of(view):
    return {arm["arm"]: arm["measures"][view["decides"]]["hits"] for arm in view["arms"]}


def stored(box):
    return {path: data for path, data in box.files("data/**/*").items() if ".cache" not in path}


def copy(box, source, target):
    (box.root / target).parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(source, box.root / target)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "items", "passes", "means", "notes"),
    [
        ((
"inspect/snarks30-direct-epochs1.eval"
), 30, 1, {"pattern": 22 / 30, "includes": 22 / 30}, []),
        ("inspect/snarks30-cot-epochs1.eval", 30, 1, {"pattern": 19 / 30, "includes": 1}, []),
        ("inspect/snarks4-cot-epochs2.json", 4, 2, {"pattern": 0.25, "includes": 1}, []),
        ("inspect/log_formats.eval", 1, 1, {"match": 0}, []),
        ("inspect/log_formats.json", 1, 1, {"match": 0}, []),
        ("inspect/log_streaming.eval", 2, 2, {"match": 0.75}, []),
        ("inspect/model-graded.eval", 1, 1, {"model_graded_fact": 1}, []),
        ("inspect/popularity-scored.eval", 10, 1, {"match": 0.8}, []),
        ("inspect/popularity-cancelled.json", 3, 1, {"match": 2 / 3}, ["log-cancelled"]),
        ("inspect/arc_qwen.json", 3, 1, {"choice": 1 / 3}, []),
        ("lm-eval/direct", 178, 1, {STRICT: 109 / 178, FLEXIBLE: 109 / 178}, []),
        ("lm-eval/cot", 178, 1, {STRICT: 106 / 178, FLEXIBLE: 120 / 178}, []),
        ("lm-eval/truncated", 3, 1, {STRICT: 1 / 3}, ["totals-differ"] * 2),
    ],
)  # fmt: skip
def test_a_log_gives_its_tools_figures(box, name, items, passes, means, notes):
    assert codes(box.json("import", SHARED_DATA / name, "--goal", "g")["notes"]) == notes
    view = box.view()
    (arm,) = view["arms"]
    assert (view["decides"], arm["passes"]) == (next(iter(means)), passes)
    assert codes(view["notes"]) == notes
    for measure, mean in means.items():
        found = arm["measures"][measure]
        assert (found["value"], found["n"], found["unscored"]) == (pytest.approx(mean), items, 0)
    before = stored(box)
    assert box.json("import", SHARED_DATA / name, "--goal", "g")["written"] == []
    assert stored(box) == before


def test_promptfoo_has_an_arm_for_each_prompt(box):
    box.evh("import", PROMPTFOO / "snarks30.json", "--goal", "g")
    view = box.view()
    assert (view["decides"], hits_of(view), view["notes"]) == (
        "pass",
        {"direct": 22, "cot": 19},
        [],
    )


def test_promptfoos_errors_are_gaps_and_its_failed_assertions_are_not(box):
    box.evh("import", PROMPTFOO / "snarks4-repeat2-error.json", "--goal", "g")
    arms = arms_of(box.view())
    assert [(arm["passes"], arm["gaps"]) for arm in arms.values()] == [
        (2, {}),
        (2, {"adapter_error": 2}),
    ]
    passed = [row["pass"] for row in box.json("export", "--each-pass")["rows"]]
    assert [passed.count(value) for value in (1, 0, None)] == [6, 8, 2]


def test_an_unscored_log_brings_outputs_that_a_scorer_can_score(box):
    box.evh("import", INSPECT / "popularity-unscored.eval", "--goal", "g")
    measure = box.view()["arms"][0]["measures"]["score"]
    assert (measure["value"], measure["n"], measure["unscored"]) == (None, 0, 10)
    box.write("scorers/g.py", "def score(item, output):\n    return bool(output)\n")
    box.edit("data/goals/g.toml", "# scorer =", "scorer =")
    box.evh("rescore")
    assert list(hits_of(box.view()).values()) == [10]


def test_a_log_with_no_samples_is_named_as_such(box):
    assert box.error("import", INSPECT / "no-samples.json")["code"] == "no-samples"
    assert stored(box) == {}


def test_lm_eval_runs_rescored_by_the_published_rule(box):
    box.evh("import", LM_EVAL / "direct", LM_EVAL / "cot", "--goal", "g")
    box.write("scorers/g.py", PUBLISHED)
    box.edit("data/goals/g.toml", "# scorer =", "scorer =")
    box.edit("data/goals/g.toml", f'measure = "{STRICT}"', 'measure = "correct"')
    box.evh("rescore")
    view = box.view()
    assert (hits_of(view), view["notes"]) == ({"direct": 109, "cot": 106}, [])
    assert {arm["read_from"] for arm in view["arms"]} == {"rescored"}
    assert round(arms_of(view)["cot"]["vs_leader"]["p"], 4) == 0.8072


def test_a_scorer_given_on_import_does_the_same_in_one_step(box):
    box.write("published.py", PUBLISHED)
    box.evh("import", LM_EVAL / "direct", LM_EVAL / "cot", "--goal=g", "--scorer=published.py")
    assert hits_of(box.view()) == {"direct": 109, "cot": 106}


def test_the_items_of_three_tools_pair_in_one_goal(box):
    for prefix, log, field in (
        ("inspect ", INSPECT / "snarks30-cot-epochs1.eval", "input"),
        ("promptfoo ", PROMPTFOO / "snarks30.json", "question"),
        ("lm-eval ", LM_EVAL / "cot", "question"),
    ):
        box.evh("import", log, "--goal=g", "--id=id", "--input", field, "--arm-prefix", prefix)
    assert "mixed-scorers" in codes(box.view()["notes"])
    box.write("scorers/g.py", PUBLISHED)
    box.write(
        "data/goals/g.toml",
        'dataset = "g"\nscorer = "scorers/g.py"\n[[axis]]\nmeasure = "correct"\n',
    )
    box.evh("rescore")
    view = box.view()
    assert not view["decision"]["provisional"]
    assert hits_of(view) == {
        "inspect mockllm/cot": 19,
        "promptfoo cot": 19,
        "promptfoo direct": 22,
        "lm-eval cot": 106,
    }
    for other in ("promptfoo cot", "lm-eval cot"):
        test = box.json("compare", "inspect mockllm/cot", other)["measures"][0]["test"]
        assert (test["n"], test["wins"], test["losses"]) == (30, 0, 0)


def test_two_tools_own_ids_do_not_pair_and_the_message_says_how(box):
    box.evh("import", INSPECT / "snarks30-cot-epochs1.eval", "--goal", "g")
    before = stored(box)
    error = box.error("import", PROMPTFOO / "snarks30.json", "--goal", "g")
    assert (error["code"], stored(box)) == ("no-shared-items", before)
    assert "--id and --input" in error["fix"]


@pytest.mark.sweep
@pytest.mark.parametrize(("flags", "prefix"), [((), ""), (("--goal", "all"), "all-")])
def test_several_tasks_in_a_folder_become_several_goals(box, flags, prefix):
    reply = box.json("import", INSPECT, *flags)
    arms = {view["goal"]: len(view["arms"]) for view in box.json("goals")["goals"]}
    expected = {"arc_easy": 1, "input_task": 1, "popularity": 5, "snarks": 3}
    assert arms == {prefix + goal: count for goal, count in expected.items()}
    assert {"no-samples", "log-cancelled"} <= set(codes(reply["notes"]))
    assert box.json("import", INSPECT, *flags)["written"] == []


def test_several_tasks_cannot_share_one_new_dataset(box):
    assert box.error("import", LM_EVAL, "--dataset", "one")["code"] == "usage"
    assert stored(box) == {}


def test_long_names_that_differ_at_the_end_stay_separate_goals(box):
    log = json.loads((INSPECT / "log_formats.json").read_text(encoding="utf-8"))
    for end in ("easy", "hard"):
        log["eval"]["task"] = f"a_suite_of_tasks_whose_names_all_begin_in_the_same_way_{end}"
        box.write(f"{end}.json", json.dumps(log))
        box.evh("import", f"{end}.json")
    assert len(box.json("goals")["goals"]) == 2


def test_a_folder_that_gains_a_log_of_the_same_model_adds_just_that(box):
    copy(box, INSPECT / "snarks30-cot-epochs1.eval", "logs/first.eval")
    box.evh("import", "logs")
    copy(box, INSPECT / "snarks4-cot-epochs2.json", "logs/second.json")
    (goal,) = box.json("import", "logs")["goals"]
    assert (goal["unchanged"], goal["arms"]) == (["mockllm/cot"], ["mockllm/cot second"])
    assert box.json("import", "logs/second.json")["written"] == []
    assert box.json("import", "logs/second.json", "--arm", "again")["goals"][0]["arms"] == ["again"]


def test_one_log_in_both_formats_is_one_arm(box):
    box.evh("import", INSPECT / "log_formats.eval")
    assert box.json("import", INSPECT / "log_formats.json")["written"] == []


def test_a_damaged_log_keeps_the_whole_folder_out(box):
    copy(box, INSPECT / "arc_qwen.json", "logs/a.json")
    (box.root / "logs/z.eval").write_bytes((INSPECT / "log_streaming.eval").read_bytes()[:5000])
    assert "z.eval" in box.error("import", "logs")["message"]
    assert stored(box) == {}


def test_a_clash_in_the_last_goal_keeps_the_first_out_too(box):
    box.write("t.csv", "id,input,ok\nsnarks-000,another question,1\n")
    box.evh("import", "t.csv", "--goal", "snarks", "--score", "ok")
    before = stored(box)
    assert box.error("import", INSPECT)["code"] == "other-input"
    assert (stored(box), values_of(box.view(goal="snarks"))) == (before, {"t": 1})


@pytest.mark.parametrize("flags", [("--output", "x"), ("--arm", "one")])
def test_flags_that_cannot_apply_to_a_log_are_refused(box, flags):
    assert box.error("import", PROMPTFOO / "snarks30.json", *flags)["code"] == "usage"


def test_a_folder_of_tables_says_to_name_the_files(box):
    box.write("results/a.csv", "id,ok\nx,1\n")
    assert "name the files" in box.error("import", "results", "--score", "ok")["fix"]
