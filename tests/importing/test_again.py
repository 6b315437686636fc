"""Importing into a goal that has runs already, and imports that must leave nothing behind."""

import errno

import pytest
from sandbox import EXACT, arms_of, codes, values_of

from evh.store.store import Store

TABLE = "id,input,expected,output,ok,cost_usd\nx,q1,a,a,1,0.5\ny,q2,b,c,0,0.25\n"


def take(box, text, *flags, code=0):
    box.write("t.csv", text)
    return box.json("import", "t.csv", "--goal", "g", *flags, code=code)


def stored(box):
    return {path: data for path, data in box.files("data/**/*").items() if ".cache" not in path}


@pytest.mark.parametrize("flags", [(), ("--score", "ok"), ("--score=ok", "--scorer=exact.py")])
def test_importing_twice_adds_nothing(box, flags):
    box.write("exact.py", EXACT)
    take(box, TABLE, *flags)
    before = stored(box)
    for more in ((), ("--replace",)):
        reply = take(box, TABLE, *flags, *more)
        assert (reply["written"], reply["goals"][0]["unchanged"]) == ([], ["t"])
    assert stored(box) == before


def test_a_dataset_with_keys_in_another_case_keeps_its_labels_as_it_grows(box):
    box.goal()
    box.write_rows("data/datasets/g.jsonl", [{"ID": "x", "Input": "q0", "Expected": "yes"}])
    take(box, "input,expected,output\nq0,yes,yes\nq1,no,no\n")
    rows = box.json("export")["rows"]
    assert [(row["expected"], row["correct"]) for row in rows] == [("yes", 1), ("no", 1)]


def test_the_order_of_rows_and_of_the_dataset_is_no_change(box):
    take(box, TABLE, "--score", "ok")
    dataset = box.root / "data/datasets/g.jsonl"
    dataset.write_text("".join(reversed(dataset.read_text().splitlines(keepends=True))))
    header, *rows = TABLE.splitlines()
    assert take(box, "\n".join([header, *reversed(rows)]), "--score", "ok")["written"] == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("table", "flags", "measure", "value"),
    [
        (TABLE.replace("b,c,0", "b,d,0"), (), "ok", 0.5),
        (TABLE.replace("b,c,0", "b,c,1"), (), "ok", 1),
        (TABLE.rpartition("y,")[0], (), "ok", 1),
        (TABLE, ("--score", "cost_usd"), "cost_usd", 0.375),
    ],
    ids=["output", "score", "fewer", "cost"],
)
def test_other_content_under_an_arms_name_needs_replace(box, table, flags, measure, value):
    take(box, TABLE, "--score", "ok")
    before = stored(box)
    error = take(box, table, "--score", "ok", *flags, code=2)["error"]
    assert (error["code"], stored(box)) == ("arm-exists", before)
    assert "--replace" in error["fix"]
    assert len(take(box, table, "--score", "ok", *flags, "--replace")["written"]) == 1
    assert values_of(box.view(), measure) == {"t": value}
    assert before.items() <= stored(box).items()


def test_further_repeats_are_added_to_those_that_are_there(box):
    flags = ("--repeat-field", "try", "--score", "ok")
    take(box, "id,try,ok\nx,1,1\n", *flags)
    (path,) = take(box, "id,try,ok\nx,1,1\nx,2,0\n", *flags)["written"]
    assert path.startswith("data/runs-repeats/")
    assert values_of(box.view()) == {"t": 0.5}


def test_importing_again_with_a_scorer_scores_what_was_unevaluated(box):
    box.write("score.py", "def score(item, output):\n    return output == item.expected\n")
    take(box, TABLE)
    reply = take(box, TABLE, "--scorer", "score.py")
    assert reply["goals"][0]["rescored"] == ["t"]
    assert "goal-unchanged" in codes(reply["notes"])
    assert values_of(box.view()) == {"t": 0.5}


def test_an_arm_that_views_will_not_show_is_pointed_out(box):
    take(box, TABLE, "--score", "ok")
    box.evh("round-open", "--keep", "none")
    assert codes(take(box, TABLE, "--score", "ok")["notes"]) == ["not-in-round"]
    take(box, TABLE, "--score", "ok", "--replace")
    assert list(arms_of(box.json("rounds")["rounds"][0]["evidence"])) == ["t"]
    box.evh("retire", "--arm", "t")
    assert codes(take(box, TABLE, "--score", "ok")["notes"]) == ["arm-retired"]


def test_new_items_are_added_and_are_gaps_of_the_earlier_arms(box):
    take(box, TABLE, "--score", "ok")
    before = box.files("data/datasets/*")["data/datasets/g.jsonl"]
    reply = take(box, TABLE + "z,q3,c,c,1,0\n", "--score", "ok", "--arm", "later")
    assert "dataset-grew" in codes(reply["notes"])
    assert box.files("data/datasets/*")["data/datasets/g.jsonl"].startswith(before)
    assert arms_of(box.view())["t"]["measures"]["ok"]["unscored"] == 1


@pytest.mark.parametrize(
    "table", ["id,expected,output\ni0,no,no\n", "input,expected,output\nq0,no,no\n"]
)
def test_the_datasets_labels_stand_against_the_tables(box, table):
    box.goal(items=1)
    assert codes(take(box, table)["notes"]) == ["labels-differ"]
    assert values_of(box.view()) == {"t": 0}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "id,input,expected\nx,q0,yes\n"),
        ("g.jsonl", '{"input": "q0", "expected": "yes"}\n'),
        ("g.jsonl", '[{"id": "x", "input": "q0", "expected": "yes"}]\n'),
    ],
)
def test_a_dataset_that_evhs_rows_would_not_fit_is_left_alone(box, name, text):
    box.goal(items=1)
    (box.root / "data/datasets/g.jsonl").unlink()
    box.write(f"data/datasets/{name}", text)
    before = stored(box)
    error = take(box, "input,expected,output\nq0,yes,yes\nq1,yes,no\n", code=2)["error"]
    assert (error["code"], stored(box)) == ("unknown-item", before)


@pytest.mark.parametrize(
    ("table", "code", "words"),
    [
        ("id,output\ni0,yes\ni9,yes\n", "unknown-item", "t.csv line 3"),
        ("id,input,output\ni0,q0,yes\ni1,changed,yes\n", "other-input", '"changed"'),
        ("id,input,output\ni0,q0,yes\nnew,q,yes\n", "unknown-item", "without the expected value"),
        ("id,input,expected,output\n0,q0,yes,yes\n", "no-shared-items", "g.jsonl"),
    ],
)
def test_rows_that_do_not_belong_to_the_dataset_are_refused(box, table, code, words):
    box.goal(items=2)
    before = stored(box)
    error = take(box, table, code=2)["error"]
    assert (error["code"], stored(box)) == (code, before)
    assert words in error["message"]


GOOD = "id,arm,input,output,ok\nx,a,q1,o,1\ny,a,q2,o,0\n"


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("table", "flags", "code", "words"),
    [
        (GOOD + "x,a,q1,o,1\n", "", "duplicate-id", (
"line 4 has item 'x' of t again, after t.csv line 2"
)),
        (GOOD + "x,b,q9,o,1\n", "--arm-field arm", "other-input", (
"line 4: item 'x' has another input than in t.csv line 2"
)),
        (GOOD + "z,a,q3,o\n", "", "ragged-row", "t.csv line 4"),
        (GOOD + "z,a,q3,o,good\n", "--score ok", "bad-number", "t.csv line 4"),
        (GOOD + ",a,q3,o,1\n", "", "bad-cell", "t.csv line 4"),
        (GOOD + "z,a,,o,1\n", "", "no-input", "t.csv line 4"),
        (GOOD + "z,,q3,o,1\n", "--arm-field arm", "bad-cell", "t.csv line 4"),
        (GOOD, "--output outptu", "no-field", "did you mean 'output'"),
        (GOOD, "--where arm=a --where arm=aa", "no-rows", "did you mean 'a'"),
        (GOOD, "--where id=x --where ok=0", "no-rows", "every --where"),
        (GOOD, "--where arm", "usage", "FIELD=VALUE"),
        (GOOD, "--arm n --arm-field arm", "usage", "both"),
        (GOOD, "--arm n --output output --output ok", "usage", "--arm names one arm"),
        (GOOD, "--output output --output arm --score ok", "usage", "ARM=ok"),
        (GOOD, "--output a=output --output a=ok", "usage", "two --output"),
        (GOOD, "--scorer absent.py", "missing-file", "absent.py"),
        (GOOD, "--scorer ../outside.py", "outside-project", "outside.py"),
        (GOOD, "--scorer fails.py", "scorer-failed", "item y"),
        (GOOD, "--score ok --scorer fails.py", "scorer-failed", "item y"),
        (GOOD, "--dataset ../up", "bad-name", "../up"),
        (GOOD, "--round r1", "unknown-round", "r1"),
        ("id,reply\nx,o\n", "", "no-field", "it has id, reply"),
        ("key,output\nx,o\n", "", "no-field", "it has key, output"),
        ("id,output\n", "", "no-rows", "t.csv"),
        ("", "", "no-rows", "t.csv"),
    ],
)  # fmt: skip
def test_a_refused_import_names_its_cause_and_writes_nothing(box, table, flags, code, words):
    box.write("fails.py", "def score(item, output):\n    return 1 / (item.id == 'x')\n")
    error = take(box, table, *flags.split(), code=2)["error"]
    assert (error["code"], stored(box)) == (code, {})
    assert words in f"{error['message']} {error['fix']}"


def test_a_fault_in_the_last_file_keeps_the_first_out_too(box):
    box.write("a.csv", GOOD)
    box.write("b.jsonl", '{"id": "x", "input": "q1", "output": "o"}\n{"id": "y", \n')
    error = box.error("import", "a.csv", "b.jsonl", "--goal", "g")
    assert (error["code"], stored(box)) == ("bad-json", {})
    assert "b.jsonl line 2" in error["message"]


def test_keep_going_records_the_scorers_failures_as_gaps(box):
    box.write("fails.py", "def score(item, output):\n    return 1 / (item.id == 'x')\n")
    take(box, GOOD, "--scorer", "fails.py", "--keep-going")
    measure = box.view()["arms"][0]["measures"]["score"]
    assert (measure["value"], measure["n"], measure["unscored"]) == (1, 1, 1)


@pytest.mark.sweep
@pytest.mark.parametrize("writes", range(1, 15, 2))
def test_an_import_that_stops_part_way_is_completed_by_the_next(box, monkeypatch, writes):
    box.write("exact.py", EXACT)
    table = "id,try,input,expected,output,ok\nx,1,q,a,a,0\nx,2,q,a,b,0\n"
    flags = ("--repeat-field=try", "--score=ok", "--scorer=exact.py")
    write, left = Store.write, iter(range(writes))

    def until_the_disk_is_full(*arguments):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "write", until_the_disk_is_full)
        assert take(box, table, *flags, code=2)["error"]["code"] == "file-error"
    take(box, table, *flags)
    view = box.view()
    assert (view["decides"], values_of(view), view["notes"]) == ("correct", {"t": 0.5}, [])
