"""`evh forget --older-than`: old runs lose all their text, and keep their numbers."""

import pytest
from customers import ADD_A_MEASURE, days_later, kinds_left, numbers, support, write_items
from sandbox import codes, values_of

FORMATS = pytest.mark.parametrize("store", ["format-2", "format-1", "folder"])


@pytest.mark.sweep
@FORMATS
def test_old_runs_lose_their_text_and_the_dataset_stays(box, calls, monkeypatch, store):
    before = numbers(support(box, store))
    days_later(monkeypatch, 89)
    assert box.json("forget", "--older-than", "90d")["written"] == []
    days_later(monkeypatch, 2)
    calls()
    done = box.json("forget", "--older-than", "90d", "--commit")
    assert (len(done["expired"]), done["left"]) == (2, [])
    assert "text-erased" in codes(done["notes"])
    assert (kinds_left(box, 1), numbers(box)) == ({"asked"}, before)
    assert not any(b"asked" in data for data in box.files("data/r*/**/*").values())
    for words in (["run"], ["judge"], ["rescore"], ["forget", "--older-than", "90d"]):
        assert box.json(*words)["written"] == []
    assert calls() == []
    box.evh("validate", "--strict", "--recompute", "--base", "HEAD~")
    assert box.json("gate", "--base", "HEAD~")["verdict"] == "pass"


@pytest.mark.sweep
@FORMATS
def test_a_newer_run_keeps_the_text_that_it_shares_with_an_old_one(box, monkeypatch, store):
    support(box, store)
    days_later(monkeypatch, 100)
    box.evh("run", "--arm", "b", "--again")
    box.evh("forget", "--older-than", "90d")
    rows = box.json("export")["rows"]
    assert {row["arm"] for row in rows if row["output"]} == {"b"}
    box.edit("scorers/g.py", *ADD_A_MEASURE)
    assert box.json("rescore")["skipped"] == ["a"]
    assert values_of(box.view()) == {"a": 4 / 6, "b": 3 / 6}


@pytest.mark.sweep
@FORMATS
def test_an_erased_run_is_stale_rather_than_bought_again_unasked(box, calls, monkeypatch, store):
    support(box, store)
    days_later(monkeypatch, 100)
    box.evh("forget", "--older-than", "90d", "--commit")
    write_items(box, range(7))
    calls()
    box.evh("run")
    assert calls() == []
    (stale,) = [note for note in box.view()["notes"] if note["code"] == "stale"]
    assert "--again" in stale["fix"]
    assert box.json("gate", "--base", "HEAD", code=2)["verdict"] == "undecided"
    box.evh("run", "--again")
    assert values_of(box.view()) == {"a": 4 / 7, "b": 3 / 7}
    assert "answered" in kinds_left(box, 1)
    box.evh("validate", "--strict", "--recompute", "--base", "HEAD")


@pytest.mark.sweep
@FORMATS
def test_the_very_same_outputs_can_be_stored_again(box, monkeypatch, store):
    support(box, store)
    days_later(monkeypatch, 100)
    box.evh("forget", "--older-than", "90d", "--commit")
    box.evh("run", "--again", "--commit")
    box.evh("forget", "--older-than", "90d")
    assert all(row["output"] for row in box.json("export")["rows"])
    box.evh("validate", "--strict", "--recompute", "--base", "HEAD~2")
