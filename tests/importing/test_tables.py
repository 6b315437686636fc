"""`evh import` of tables: what each flag means."""

import json

import pytest
from sandbox import EXACT, SHARED_DATA, arms_of, codes, needs_shared_data, values_of

from evh.records.ids import digest

WIDE = """
    key,question,answer,topic,small,large
    007,1+1,2,sums,2,2
    8,2+2,4,sums,5,4
    9,none,NA,words,NA,NA
    10,3*3,9,products,6,8
"""
FIELDS = ("--id", "key", "--input", "question", "--expected", "answer")
GSM8K_FIELDS = {"output": "solution", "score": "is_correct"}
LONG = """
    model,seed,split,id,ok
    a,1,test,x,1
    a,2,test,x,0
    a,10,test,x,0
    a,1,test,y,1
    a,2,test,y,1
    a,10,test,y,1
    b,1,test,x,0
    b,1,test,y,1
    b,1,train,z,1
"""


def items_of(box, name="g"):
    lines = (box.root / f"data/datasets/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def take(box, text, *flags, name="t.csv"):
    box.write(name, text)
    return box.json("import", name, "--goal", "g", *flags)


def test_a_wide_table_makes_the_dataset_the_goal_and_an_arm_for_each_output(box):
    box.write("exact.py", EXACT)
    outputs = ("--output", "small", "--output", "big=large")
    reply = take(box, WIDE, *FIELDS, "--meta", "topic", *outputs, "--scorer", "exact.py")
    assert reply["goals"][0]["created"] == ["data/datasets/g.jsonl", "data/goals/g.toml"]
    assert reply["notes"] == []
    assert sorted(reply["written"]) == list(box.files("data/runs/g/*.json"))
    assert items_of(box)[0] == {
        "id": "007",
        "input": "1+1",
        "expected": "2",
        "meta": {"topic": "sums"},
    }
    view = box.view()
    assert (view["decides"], values_of(view)) == ("correct", {"big": 0.75, "small": 0.5})
    assert view["notes"] == []


def test_dots_reach_inside_objects_and_several_inputs_make_an_object(box):
    row = {"q": {"n": 7, "text": "a", "lang": "en"}, "gold": ["x"], "docs": {"top": "d"}}
    box.write_rows("t.jsonl", [row | {"reply": {"choices": [{"text": "x"}], "ok": True}}])
    flags = ("--id", "q.n", "--input", "q.text", "--input", "q.lang", "--expected", "gold.0")
    flags += ("--context", "docs.top", "--output", "m=reply.choices.0.text", "--score", "reply.ok")
    box.evh("import", "t.jsonl", "--goal", "g", *flags)
    assert items_of(box) == [
        {"id": "7", "input": {"q.text": "a", "q.lang": "en"}, "expected": "x", "context": "d"}
    ]
    (row,) = box.json("export")["rows"]
    assert (row["arm"], row["output"], row["ok"]) == ("m", "x", 1)


def test_usual_names_need_no_flags_and_the_file_names_the_goal_and_the_arm(box):
    row = {"id": 1, "input": "q", "expected": "a", "context": "c", "meta": {"k": 1}}
    box.write_rows("My Run.jsonl", [row | {"output": {"any": ["JSON"]}}])
    box.evh("import", "My Run.jsonl")
    assert items_of(box, "my-run") == [row | {"id": "1"}]
    (exported,) = box.json("export")["rows"]
    assert (exported["arm"], exported["status"]) == ("My Run", "unevaluated")
    assert exported["output"] == {"any": ["JSON"]}


def test_a_long_table_has_arms_repeats_and_rows_to_leave_out(box):
    flags = ("--arm-field", "model", "--repeat-field", "seed", "--where", "split=test")
    take(box, LONG, *flags, "--score", "ok")
    view = box.view()
    assert values_of(view) == pytest.approx({"a": 2 / 3, "b": 0.5})
    assert [(arm["passes"], arm["measures"]["ok"]["n"]) for arm in view["arms"]] == [(3, 2), (1, 2)]
    assert len(box.files("data/runs-repeats/g/*.json")) == 2
    rows = box.json("export", "--arm", "a", "--each-pass")["rows"]
    assert [(row["pass_number"], row["ok"]) for row in rows if row["id"] == "x"] == [
        (1, 1),
        (2, 0),
        (3, 0),
    ]


def test_an_item_that_the_first_pass_lacks_still_counts(box):
    take(box, "id,run,ok\nx,a,1\ny,b,0\nx,c,1\ny,c,1\n", "--repeat-field=run", "--score=ok")
    (arm,) = box.view()["arms"]
    assert (arm["passes"], arm["measures"]["ok"]["n"], arm["measures"]["ok"]["value"]) == (
        2,
        2,
        0.75,
    )


@pytest.mark.parametrize("slip", ["CAFÉ", "café.", "\uff43afé"])
def test_a_name_that_is_spelled_in_two_ways_does_not_pass_unnoticed(box, slip):
    box.write("t.csv", f"id,arm,ok\nx,café,1\ny,{slip},0\n")
    error = box.error("import", "t.csv", "--arm-field", "arm", "--score", "ok")
    assert (error["code"], "t.csv line 3" in error["message"]) == ("ambiguous-arm", True)
    reply = box.json("import", "t.csv", "--where", "arm=café", "--score", "ok")
    assert codes(reply["notes"]) == ["near-miss"]
    reply = take(box, f"id,arm,ok\nx,café,1\nx,{slip},0\n", "--arm-field=arm", "--score=ok")
    assert reply["goals"][0]["arms"] == ["café", slip]


def test_line_ends_that_git_converted_inside_a_cell_change_no_input(box):
    table = 'id,input,ok\nx,"two\nlines",1\n'
    take(box, table, "--score", "ok")
    (box.root / "t.csv").write_bytes(table.replace("\n", "\r\n").encode())
    assert box.json("import", "t.csv", "--goal", "g", "--score", "ok")["written"] == []


def test_conditions_on_one_field_are_alternatives_and_all_fields_must_be_met(box):
    where = ("--where", "seed=1", "--where", "split=test", "--where", "split=train")
    take(box, LONG, *where, "--where", "model=b", "--arm", "mine", "--score", "ok")
    assert values_of(box.view()) == pytest.approx({"mine": 2 / 3})


@pytest.mark.parametrize(
    ("header", "flags", "measures"),
    [
        ("a,b", "a=a b=b", ["score"]),
        ("first,second", "a=first b=second", ["score"]),
        ("a_ok,b_ok", "a=a_ok b=b_ok", ["ok"]),
        ("A.ok,B.ok", "a=A.ok b=B.ok", ["ok"]),
        ("f1(a),f1(b),a_em,b_em", "a=f1(a) b=f1(b) a=a_em b=b_em", ["f1", "em"]),
    ],
)
def test_the_arms_columns_of_scores_become_the_same_measures(box, header, flags, measures):
    cells = ",".join(["1,0"] * len(measures))
    take(box, f"id,{header}\nx,{cells}\n", *(f"--score={each}" for each in flags.split()))
    view = box.view()
    assert (view["decides"], view["notes"]) == (measures[0], [])
    for measure in measures:
        assert values_of(view, measure) == {"a": 1, "b": 0}


def test_columns_imported_one_at_a_time_are_still_compared(box):
    for arm in "ab":
        take(box, "id,a_ok,b_ok\nx,1,0\n", "--score", f"{arm}={arm}_ok")
    assert (values_of(box.view()), box.view()["notes"]) == ({"a": 1, "b": 0}, [])


def test_the_first_score_decides_and_a_missing_one_is_a_gap(box):
    table = "id,ok,len,cost_usd,tokens\nx,,3,0.5,10\ny,TRUE,NA,,20\nz,fail,5,1.5,30\n"
    take(box, table, *(f"--score={name}" for name in ("cost_usd", "ok", "len", "tokens")))
    view = box.view()
    assert view["decides"] == "ok"
    found = {k: (m["value"], m["n"], m["unscored"]) for k, m in view["arms"][0]["measures"].items()}
    assert found == {
        "ok": (0.5, 2, 1),
        "len": (4, 2, 1),
        "cost_usd": (1, 2, 1),
        "tokens": (20, 3, 0),
    }


def test_a_missing_output_is_a_gap_and_empty_text_is_an_answer(box):
    box.goal(items=3)
    box.answer("a", ["yes", None, ""])
    measure = box.view()["arms"][0]["measures"]["correct"]
    assert (measure["value"], measure["n"], measure["unscored"]) == (0.5, 2, 1)


def test_the_direction_of_a_new_goal_is_printed_and_can_be_set(box):
    box.write("t.csv", "id,a,b\nx,1,2\n")
    scores = ("--score", "a=a", "--score", "b=b")
    assert "higher is better" in box.evh("import", "t.csv", "--goal", "up", *scores).out
    done = box.evh("import", "t.csv", "--goal", "down", "--better", "lower", *scores)
    assert "lower is better" in done.out
    assert [box.view(goal=goal)["decision"]["leader"] for goal in ("up", "down")] == ["b", "a"]
    before = box.files("data/goals/*")
    reply = box.json("import", "t.csv", "--goal", "up", "--better", "lower", *scores)
    assert (codes(reply["notes"]), box.files("data/goals/*")) == (["goal-unchanged"], before)


def test_without_an_id_field_ids_come_from_the_input(box):
    reply = take(box, "input,output\nsame,1\nother,2\nsame,3\n")
    assert [item["id"] for item in items_of(box)] == [
        digest("same"),
        digest("other"),
        f"{digest('same')}-2",
    ]
    assert len(digest("same")) == 16
    assert "same-input" in codes(reply["notes"])


def test_without_an_input_field_rows_join_by_id_in_any_order(box):
    box.goal(items=3)
    take(box, "id,output\ni2,no\ni0,yes\n")
    rows = box.json("export")["rows"]
    assert [(row["input"], row["correct"]) for row in rows] == [("q0", 1), ("q2", 0)]


def test_without_an_id_field_rows_find_a_datasets_items_by_input(box):
    box.goal(items=2)
    take(box, "input,output\nq1,yes\nq0,no\n")
    assert [(r["id"], r["correct"]) for r in box.json("export")["rows"]] == [("i0", 0), ("i1", 1)]


def test_a_number_and_its_text_are_one_id_and_one_label(box):
    box.write_rows("a.jsonl", [{"id": 7, "input": "q", "expected": True, "ok": 1}])
    box.evh("import", "a.jsonl", "--goal", "g", "--score", "ok")
    reply = take(box, "id,input,expected,ok\n7,q,TRUE,0\n", "--score", "ok")
    assert (reply["notes"], values_of(box.view())) == ([], {"a": 1, "t": 0})


@pytest.mark.parametrize(
    ("files", "flags", "arms"),
    [
        (["a.csv", "b.csv"], [], ["a", "b"]),
        (["a/out.csv", "b/out.csv"], [], ["a", "b"]),
        (["a.csv", "b.csv"], ["--arm", "shards"], ["shards"]),
        (["a.csv", "b.csv"], ["--arm-prefix", "v2 "], ["v2 a", "v2 b"]),
    ],
)
def test_several_files_are_several_arms_unless_one_is_named(box, files, flags, arms):
    for number, name in enumerate(files):
        box.write(name, f"id,ok\n{number},1\n")
    box.evh("import", *files, files[0], "--goal", "g", "--score", "ok", *flags)
    assert sorted(arms_of(box.view())) == arms


def test_ready_scores_stay_the_measured_ones_under_a_scorer(box):
    box.write("scorers/s.py", "def score(item, output):\n    return {'z': 1, 'a': 0}\n")
    table = "id,input,expected,output,theirs\nx,q,a,a,0\n"
    take(box, table, "--score", "theirs", "--scorer", "scorers/s.py")
    view = box.view()
    assert (view["decides"], view["arms"][0]["read_from"]) == ("z", "rescored")
    (run,) = box.files("data/runs/g/*.json").values()
    assert json.loads(run)["summary"]["measures"]["theirs"]["mean"] == 0


def test_a_rescore_names_and_skips_the_arms_that_have_no_outputs(box):
    box.goal(items=1)
    box.answer("full", ["yes"])
    assert "no-outputs" in codes(take(box, "id,correct\ni0,1\n", "--score=bare=correct")["notes"])
    box.edit("scorers/g.py", "==", "!=")
    reply = box.json("rescore")
    assert (reply["skipped"], len(reply["written"])) == (["bare"], 1)
    assert values_of(box.view()) == {"bare": 1, "full": 0}


def test_a_new_dataset_without_inputs_or_labels_is_pointed_out(box):
    box.write("exact.py", EXACT)
    reply = take(box, WIDE, "--id", "key", "--output", "small", "--scorer", "exact.py")
    assert codes(reply["notes"])[:2] == ["no-input", "no-expected"]


def test_a_built_in_scorer_decides_on_score(box):
    take(box, WIDE, *FIELDS, "--output", "large", "--scorer", "builtin:exact")
    assert (box.view()["decides"], values_of(box.view())) == ("score", {"large": 0.75})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.yaml", "criteria: [{name: a, grader: exact}, {name: b, grader: contains, weight: 3}]"),
        ("r.toml", (
'criteria = [{name="a", grader="exact"}, {name="b", grader="contains", weight=3}]'
)),
    ],
)  # fmt: skip
def test_a_rubric_decides_on_its_weighted_score(box, name, text):
    box.write(name, text)
    take(box, "input,expected,output\nq1,yes,yes\nq2,yes,oh yes\n", "--scorer", name)
    assert (box.view()["decides"], values_of(box.view())) == ("weighted_score", {"t": 0.875})


def test_paths_are_taken_from_the_folder_that_the_command_runs_in(box):
    box.write("work/t.csv", WIDE)
    box.write("work/exact.py", EXACT)
    inside = type(box)(box.root / "work")
    inside.evh("import", "t.csv", *FIELDS, "--output", "small", "--scorer", "exact.py", "--commit")
    assert 'scorer = "work/exact.py"' in box.git("show", "HEAD:data/goals/t.toml")
    assert values_of(box.view("--at", "HEAD", goal="t")) == {"small": 0.5}


@needs_shared_data
@pytest.mark.slow
def test_gsm8k_has_nested_scores_and_no_ids(box):
    right = {"6b_finetuning": 286, "6b_verification": 515, "175b_finetuning": 458}
    flags = [f"--{f}={a}={a}.{k}" for a in right for f, k in GSM8K_FIELDS.items()]
    table = SHARED_DATA / "gsm8k/example_model_solutions.jsonl"
    box.evh("import", table, "--goal", "g", "--input=question", "--expected=ground_truth", *flags)
    arms = arms_of(box.view())
    assert {name: arm["measures"]["is_correct"]["hits"] for name, arm in arms.items()} == right
    test = arms["175b_finetuning"]["vs_leader"]
    assert (test["wins"], test["losses"], round(test["p"], 6)) == (152, 209, 0.003151)


@needs_shared_data
def test_questions_that_occur_twice_stay_two_items(box):
    table = SHARED_DATA / "bbh/sports_understanding.jsonl"
    rows = [json.loads(line) for line in table.read_text(encoding="utf-8").splitlines()]
    box.write_rows("t.jsonl", ({"input": row["question"], "output": row["cot"]} for row in rows))
    assert box.json("import", "t.jsonl")["goals"][0]["items"] == 250
    assert sum(item["id"].endswith("-2") for item in items_of(box, "t")) == 2
