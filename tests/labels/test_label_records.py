from datetime import UTC, datetime

import pytest
from labelling import calls_of, label, store, stored
from sandbox import codes, right

from evh.analysis.labels import GoalLabels
from evh.errors import EvhError
from evh.records import base
from evh.records.labels import Label, labelled_digest
from evh.records.text import StoredOutput

SECRET = "sk-ant-api03-" + "aB3dE6gH9j" * 6


@pytest.fixture
def box(box):
    box.goal(4)
    box.answer("a", right(2, 4))
    box.commit()
    return box


def said(box):
    return sorted((each.who, each.id, each.value) for each in stored(box))


def test_a_label_follows_its_output_into_another_arm_and_format_and_lapses_with_it(box):
    label(box, "a", {"i0": True, "i2": 0.5, "i3": "rude"})
    box.write("evh.toml", "format = 2")
    box.answer("b", ["yes", "yes", "yes", "no"])
    found = GoalLabels(stored(box)).on(calls_of(box, "b"), "correct")
    assert {item: labels[0].value for item, labels in found.items()} == {"i0": True, "i3": "rude"}


def test_the_same_words_after_another_transcript_are_another_output():
    rows = [StoredOutput("i", "d", output_digest="o", messages_digest=m) for m in (None, "1", "2")]
    assert len(set(map(labelled_digest, rows))) == 3


def test_a_correction_and_a_withdrawal_win_whatever_the_clock_says(box, monkeypatch):
    label(box, "a", {"i0": True, "i1": True, "i2": True}, random=True)
    label(box, "a", {"i0": True}, who="Bo")
    monkeypatch.setattr(base, "now", lambda: datetime(2001, 1, 1, tzinfo=UTC))
    label(box, "a", {"i0": False, "i1": None})
    assert said(box) == [("Ada", "i0", False), ("Ada", "i2", True), ("Bo", "i0", True)]
    assert all(each.random for each in stored(box) if each.who == "Ada")


def test_what_is_stored_already_adds_no_record(box):
    assert label(box, "a", {"i0": True, "i1": 2.0}, note="so").stored == 2
    assert label(box, "a", {"i0": True, "i1": 2, "i2": None}, note="so").written == []


def test_branches_merge_and_keep_what_one_person_said_on_each(box):
    label(box, "a", {"i3": True}, commit=True)
    box.git("checkout", "-qb", "other")
    label(box, "a", {"i0": True, "i1": True, "i3": False}, commit=True)
    box.git("checkout", "-q", "-")
    label(box, "a", {"i0": False, "i1": True}, commit=True)
    box.git("merge", "--no-edit", "other")
    assert [each[1:] for each in said(box)] == [
        ("i0", False),
        ("i0", True),
        ("i1", True),
        ("i3", False),
    ]
    assert box.json("validate", "--strict")["uncommitted"] == []
    label(box, "a", {"i0": True})
    assert [each.value for each in stored(box) if each.id == "i0"] == [True]


def test_notes_are_redacted_and_lie_apart(box):
    label(box, "a", {"i0": True}, note=f"it leaks {SECRET}")
    assert stored(box)[0].note == "it leaks [REDACTED]"
    (holder,) = [path for path, data in box.files("data/labels/**/*").items() if b"leaks" in data]
    assert "text-notes-" in holder


def test_a_pair_is_one_label_in_either_order(box):
    pair = Label(
        id="i0", input_digest="d", about="pair", output_digest="b", other_digest="a", value=1
    )
    store(box, [pair], who="Ada")
    assert store(box, [pair.turned()], who="Ada").written == []
    assert [(each.output_digest, each.value) for each in stored(box)] == [("a", 0)]


def test_git_names_the_person(box, monkeypatch):
    box.git("config", "user.name", "Cy")
    label(box, "a", {"i0": True}, who=None)
    assert said(box) == [("Cy", "i0", True)]
    monkeypatch.setattr("evh.store.git.Git.user_name", lambda _: "")
    with pytest.raises(EvhError, match=r"user\.name"):
        label(box, "a", {"i1": True}, who=None)


def test_commit_log_and_diff_tell_of_labels(box):
    start = box.git("rev-parse", "HEAD")
    label(box, "a", {"i0": True, "i1": False}, commit=True)
    summary = "g: label 2 outputs for correct (Ada)"
    assert box.git("log", "-1", "--format=%s") == summary
    assert box.git("status", "--porcelain") == ""
    assert [event["summary"] for event in box.json("log")["events"]] == [summary]
    assert "label 2 outputs" in box.evh("diff", start).out


@pytest.mark.slow
def test_validate_finds_and_restores_damaged_and_deleted_labels(box):
    label(box, "a", {"i0": True}, note="fine", commit=True)
    start, whole = box.git("rev-parse", "HEAD"), box.files("data/labels/**/*")
    for path in whole:
        (box.root / path).write_text("{}\n")
        assert box.json("validate", code=1)["errors"]
        assert box.json("validate", "--fix")["restored"] == [path]
    box.git("rm", "-rq", "data/labels")
    box.commit()
    assert set(codes(box.json("validate", "--base", start, code=1)["errors"])) == {"deleted"}
    box.evh("validate", "--fix", "--base", start)
    assert box.files("data/labels/**/*") == whole
