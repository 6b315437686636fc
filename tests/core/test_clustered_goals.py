"""With `cluster`, every interval and test allows for items that vary together."""

from math import ceil

import pytest
from sandbox import arms_of, codes, right
from stories import CORRECT

DATASET = "data/datasets/g.jsonl"


def clustered(box, size, field="passage", items=60):
    """`good` solves all but the last 10 items, and `bad` all but the last 20."""
    box.goal(items, f'cluster = "{field}"\n{CORRECT}threshold = 0.5\n')
    box.write_rows(DATASET, rows(size, items))
    box.answer("good", right(items - 10, items))
    box.answer("bad", right(items - 20, items))
    return box


def rows(size, items=60):
    return [
        {"id": f"i{n}", "input": f"q{n}", "expected": "yes", "passage": n // size}
        | {"source": {"page": f"p{n // size}"}}
        for n in range(items)
    ]


@pytest.mark.parametrize("field", ["passage", "source.page"])
@pytest.mark.sweep
def test_views_comparisons_and_histories_all_count_clusters(box, field):
    view = clustered(box, 5, field).view()
    good, bad = view["arms"]
    assert (bad["standing"], bad["vs_leader"]["p"], bad["rank"]) == ("contender", 0.5, [1, 2])
    assert good["measures"]["correct"]["ci"] == pytest.approx([0.502, 0.961], abs=0.001)
    assert box.json("compare", "bad", "good")["measures"][0]["test"]["ci"] == bad["vs_leader"]["ci"]
    assert str(good["measures"]["correct"]["ci"]) in str(box.json("log", "--arm", "good"))
    assert view["notes"] == []

    box.edit("data/goals/g.toml", f'cluster = "{field}"', "")
    assert arms_of(box.view())["bad"]["standing"] == "not-contender"


@pytest.mark.sweep
@pytest.mark.parametrize(("size", "code"), [(5, 0), (1, 1)])
def test_the_gate_tests_clusters(box, size, code):
    clustered(box, size).evh("promote", "--arm", "good", "--commit")
    box.evh("gate", "--arm", "bad", code=code)
    box.answer("good", right(40, 60))
    box.evh("gate", "--base", "HEAD", code=code)


def test_too_few_clusters_are_said_beside_the_value(box):
    view = clustered(box, 12).view()
    assert (codes(view["notes"]), view["decision"]["smallest_gap"]) == (["too-few-clusters"], None)
    assert "60 items have 5 values of `passage`" in view["notes"][0]["message"]
    assert codes(view["arms"][0]["measures"]["correct"]["warnings"]) == ["too-few-clusters"]
    assert "too few clusters" in box.evh("compare", "good", "bad").out


def test_a_plan_counts_clusters(box):
    found = clustered(box, 5).json("compare", "good", "bad", "--detect", 0.1)["detect"]
    box.edit("data/goals/g.toml", 'cluster = "passage"', "")
    independent = box.json("compare", "good", "bad", "--detect", 0.1)["detect"]
    assert found["clusters"] == ceil(found["items"] / 5)
    assert found["items"] > 4 * independent["items"]


def test_an_unknown_field_is_refused(box):
    clustered(box, 5).edit("data/goals/g.toml", '"passage"', '"pasage"')
    error = box.error("compare", "good", "bad")
    assert (error["code"], error["fix"]) == ("unknown-field", "did you mean 'passage'?")
    assert error["message"].startswith("data/goals/g.toml: `cluster` is 'pasage'")
    assert error["message"] in box.evh("goals", code=2).err


@pytest.mark.parametrize("value", [None, "", " ", [1, 2], {"a": 1}])
@pytest.mark.sweep
def test_an_item_without_one_value_is_refused(box, value):
    items = rows(5)
    items[7]["passage"] = value
    clustered(box, 5).write_rows(DATASET, items)
    error = box.error("compare", "good", "bad")
    assert error["code"] == "bad-cluster"
    assert error["message"].startswith(f"{DATASET}: 1 item has no") and "i7" in error["message"]


def test_an_import_of_items_without_the_field_is_stored_and_says_what_they_lack(box):
    new = [{"id": f"i{n}", "input": f"q{n}", "expected": "yes", "output": "no"} for n in range(61)]
    reply = clustered(box, 5).import_rows(new, "--goal", "g", "--arm", "other", "--commit")
    assert reply["commit"] and "bad-cluster" in codes(reply["notes"])


def test_a_baseline_from_a_dataset_without_the_field_is_clustered_as_the_present_one(box):
    box.goal(60)
    box.answer("old", right(50, 60))
    box.evh("promote", "--arm", "old")
    box.write_rows("data/datasets/next.jsonl", rows(5))
    box.edit("data/goals/g.toml", 'dataset = "g"', 'dataset = "next"\ncluster = "passage"')
    box.answer("new", right(50, 60))
    view = box.view()
    assert view["baseline_run"]["measures"]["correct"]["ci"] == pytest.approx(
        view["arms"][0]["measures"]["correct"]["ci"]
    )
