"""`evh forget --item`: the text goes from every place, and all else stays as it was."""

import pytest
from customers import (
    ADD_A_MEASURE,
    KINDS,
    STORES,
    kinds_left,
    mark,
    numbers,
    row,
    support,
    with_everything,
    write_items,
)
from labelling import label, label_sample, stored
from sandbox import codes, values_of
from stories import last_round


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-2", *(each for each in STORES if each != "format-2")])
def test_the_text_is_nowhere_and_the_numbers_stay(box, calls, store):
    with_everything(box, store)
    had = set(KINDS) - ({"chatted", "because"} if store in ("format-1", "mixed") else set())
    assert kinds_left(box, 1) == had
    before = numbers(box), last_round(box), kinds_left(box, 2)
    calls()

    done = box.json("forget", "--item", "i1", "--commit")

    assert (kinds_left(box, 1), done["left"]) == (set(), [])
    assert box.git("status", "--porcelain") == ""
    box.evh("validate", "--strict", "--base", "HEAD~")
    assert box.json("validate", "--fix", "--base", "HEAD~")["restored"] == []
    assert box.json("validate", "--recompute")["recomputed"] >= 4
    assert box.json("gate", "--base", "HEAD~")["verdict"] == "pass"
    for words in (["run", "--repeats", 2], ["judge"], ["rescore"], ["forget", "--item", "i1"]):
        assert box.json(*words)["written"] == []
    assert calls() == []
    assert before == (
        numbers(box),
        last_round(box),
        kinds_left(box, 2),
    )
    assert (kinds_left(box, 1), box.git("status", "--porcelain")) == (set(), "")


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-1", "url"])
def test_a_dry_run_lists_what_goes_and_changes_nothing(box, store):
    files = support(box, store).files("data/[!.]*/**/*")
    planned = box.json("forget", "--item", "i1", "--dry-run")
    assert box.files("data/[!.]*/**/*") == files and "answered" in kinds_left(box, 1)
    assert "Would erase the text of 1 item" in box.evh("forget", "--item", "i1", "--dry-run").out
    assert planned["files"] == box.json("forget", "--item", "i1")["files"]
    assert "data/datasets/g.jsonl" in planned["files"]


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-1", "format-2"])
def test_a_new_scorer_leaves_the_item_out_and_gives_it_no_zero(box, calls, tmp_path, store):
    support(box, store).evh("forget", "--item", "i1")
    box.edit("scorers/g.py", *ADD_A_MEASURE)
    calls()
    box.evh("rescore")
    assert values_of(box.view()) == {"a": 3 / 5, "b": 2 / 5}
    assert (calls(), box.view()["arms"][0]["stale"]) == ([], [])

    labels = box.write_rows("old.jsonl", map(row, range(6)))
    moved = box.json("rescore", "--reference", labels, "--out", "data/runs-other")["moved"]
    assert moved[0]["after"] == {"mean": 3 / 5, "n": 5, "unscored": 1}


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-1", "format-2"])
def test_later_work_pays_only_for_what_is_new(box, calls, store):
    support(box, store).evh("forget", "--item", "i1")
    write_items(box, [0, 2, 3, 4, 5, 6])
    calls()
    box.evh("run")
    assert calls() == ["arm i6", "judge", "arm i6"]
    assert values_of(box.view()) == {"a": 3 / 6, "b": 2 / 6}
    box.evh("validate", "--strict")


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-1", "format-2"])
def test_every_reader_of_text_goes_on(box, store, tmp_path):
    support(box, store).evh("forget", "--item", "i1", "--commit")
    assert "erased" in box.evh("show", "--item", "i1").out
    assert len(box.json("replay", "--arm", "a")["items"]) == 5
    box.evh("export", "--out", tmp_path / "rows.csv")
    box.evh("report", "--out", tmp_path / "site")
    box.evh("compare", "a", "b")
    box.evh("diff", "HEAD~")
    box.evh("score-preview")
    assert "forget 1 item" in box.evh("log").out
    box.evh("validate", "--strict")
    assert kinds_left(box, 1) == set()


def test_a_forgotten_item_is_not_offered_for_review_and_takes_no_note(box, tmp_path):
    support(box).evh("forget", "--item", "i1")
    box.evh("review", "--sample", 10, "--to", tmp_path / "sheet.csv")
    sheet = (tmp_path / "sheet.csv").read_text()
    assert mark(2) in sheet and "i1," not in sheet
    label(box, "a", {"i1": True}, note=f"From an old sheet: noted{mark(1)}")
    assert ([each.value for each in stored(box)], kinds_left(box, 1)) == ([True], set())


@pytest.mark.slow
def test_an_item_that_shares_its_judges_prompt_keeps_the_reply(box, calls):
    support(box).edit("scorers/g.py", "judge(output)", "judge('yes answered')")
    box.evh("judge")
    box.evh("forget", "--item", "i1")
    box.write_rows("data/datasets/g.jsonl", map(row, [0, 2, 3, 4, 5]))
    for number in range(2):
        box.edit("scorers/g.py", "import evh", f"import evh; EDIT{number} = 1")
        box.evh("rescore", "--jobs", 1)
    assert [each["gaps"] for each in box.view()["arms"]] == [{}, {}]


@pytest.mark.slow
def test_a_row_that_comes_back_is_passed_over(box, calls):
    support(box).evh("forget", "--item", "i1")
    write_items(box, range(6))
    calls()
    assert "unerased" in codes(box.json("run", "--again")["notes"])
    assert "arm i1" not in calls()
    assert codes(box.json("validate", code=1)["errors"]) == ["unerased"]
    box.evh("forget")
    assert kinds_left(box, 1) == set()


@pytest.mark.slow
def test_another_item_may_take_the_id(box, calls):
    support(box).evh("forget", "--item", "i1")
    box.write_rows("data/datasets/g.jsonl", [*map(row, [0, 2, 3, 4, 5]), row(9) | {"id": "i1"}])
    calls()
    box.evh("run")
    assert calls().count("arm i1") == 2
    assert mark(9) in box.evh("show", "--item", "i1").out
    assert values_of(box.view()) == {"a": 4 / 6, "b": 3 / 6}
    box.evh("validate", "--strict")


@pytest.mark.sweep
@pytest.mark.parametrize("has_ids", [True, False])
def test_an_old_export_does_not_bring_it_back(box, has_ids):
    rows = [row(n) | {"output": f"answered{mark(n)}", "ok": n % 2} for n in range(4)]
    rows = rows if has_ids else [{k: v for k, v in each.items() if k != "id"} for each in rows]
    flags = ("--goal", "g", "--score", "ok", "--arm")
    box.import_rows(rows, *flags, "a")
    item = box.json("export")["rows"][1]["id"]
    box.evh("forget", "--item", item)

    again = box.import_rows(rows, *flags, "a")
    assert again["goals"][0]["unchanged"] == ["a"] and "forgotten" in codes(again["notes"])
    box.import_rows(rows, *flags, "b")
    assert kinds_left(box, 1) == set()
    assert values_of(box.view()) == {"a": 1 / 3, "b": 1 / 3}
    box.evh("validate")


@pytest.mark.slow
def test_the_journal_loses_the_item_and_keeps_the_rest(box, calls):
    support(box)
    box.edit("adapter.py", 'config.get("fails") and item.id == "i1"', 'item.id == "i5"')
    box.edit("adapter.py", "answered{mark}", "again answered{mark}")
    assert box.json("run", "--arm", "a", code=None)["errors"][0]["code"] == "fewer-outputs"
    assert any("journal" in path for path in box.json("forget", "--item", "i0")["files"])
    assert kinds_left(box, 0) == set()
    calls()
    box.evh("run", "--arm", "a", "--replace")
    assert {line for line in calls() if line != "judge"} <= {"arm i5"}


def test_a_large_dataset_leaves_the_cache(box):
    box.goal()
    box.write_rows("data/datasets/g.jsonl", (row(n) | {"context": "x" * 9000} for n in range(30)))
    box.answer("a", ["yes"] * 30)
    assert any(mark(1).encode() in data for data in box.files("data/.cache/*").values())
    box.evh("forget", "--item", "i1")
    assert kinds_left(box, 1) == set()


def test_an_output_that_became_a_class_goes_too(box):
    scorer = "import evh\ndef score(item, output): return {'label': evh.Classes(output, 'yes')}\n"
    box.goal(4, '[[axis]]\nmeasure = "label"\naggregate = "macro_f1"\n', scorer)
    box.answer("a", ["yes", f"Well, answered{mark(1)}", "no", "yes"])
    before = values_of(box.view())
    box.commit()
    box.evh("forget", "--item", "i1")
    assert (kinds_left(box, 1), values_of(box.view())) == (set(), before)
    box.evh("validate", "--strict", "--base", "HEAD")


def test_clusters_groups_and_where_keep_their_numbers(box):
    settings = 'cluster = "user"\nwhere = { kept = true }\n[[axis]]\nmeasure = "correct"\n'
    box.goal(12, settings + 'average_over = "topic"\n')
    metas = ({"user": f"u{n // 2}", "topic": "ab"[n < 4], "kept": n != 11} for n in range(12))
    box.write_rows("data/datasets/g.jsonl", (row(n) | {"meta": m} for n, m in enumerate(metas)))
    box.answer("a", ["yes", "no", "no", "yes"] + ["yes", "yes", "no", "yes"] * 2)
    before = numbers(box)
    for items in (["i1", "i11"], ["i0"]):
        box.evh("forget", *(f"--item={item}" for item in items))
        assert numbers(box) == before


def test_a_corrected_axis_draws_its_sample_past_the_item(box, tmp_path):
    box.goal(60, '[[axis]]\nmeasure = "correct"\ncorrected = true\n')
    box.answer("a", ["yes", "no"] * 30)
    drawn = label_sample(box, "a", 40, lambda n: n % 2 == 0, skip=range(6))
    box.evh("forget", *(f"--item={item}" for item in drawn[:6]))
    assert box.view()["arms"][0]["measures"]["correct"]["corrected"]["labels"] == 34


def test_one_id_in_several_goals(box):
    for name in "ghk":
        box.goal(3, name=name)
    box.edit("data/goals/h.toml", 'dataset = "h"', 'dataset = "g"')
    write_items(box, range(3))
    for name, number in zip("ghk", (1, 1, 8), strict=True):
        box.answer("a", ["yes", f"answered{mark(number)}", "no"], goal=name)

    refusal = box.error("forget", "--item", "i1")
    assert refusal["code"] == "ambiguous-item" and "answered" in kinds_left(box, 1)
    assert len(box.json("forget", "--item", "i1", "--goal", "g")["written"]) == 2
    assert (kinds_left(box, 1), kinds_left(box, 8)) == (set(), {"answered"})
    box.evh("validate", "--strict")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("", "usage"),
        ("--item i0 --item nobody", "unknown-item"),
        ("--older-than 3months", "usage"),
        ("--older-than 1d --dataset g", "usage"),
        ("--item i0 --goal other", "unknown-goal"),
    ],
)
def test_a_mistake_erases_nothing(box, words, code):
    box.goal(2)
    box.answer("a", ["yes", "no"])
    files = box.files("data/[!.]*/**/*")
    assert box.error("forget", *words.split())["code"] == code
    assert box.files("data/[!.]*/**/*") == files


@pytest.mark.slow
def test_what_was_set_aside_before_cannot_be_placed(box):
    support(box).evh("run", "--arm", "a", "--out", "data/runs-trial")
    box.evh("forget", "--item", "i1")
    assert box.error("place", "data/runs-trial")["code"] == "text-erased"
    assert kinds_left(box, 1) == set()


@pytest.mark.sweep
@pytest.mark.parametrize("store", ["format-1", "format-2"])
def test_a_second_item_and_a_purge_follow(box, store):
    before = numbers(support(box, store))
    for item in ("i1", "i2"):
        box.evh("forget", "--item", item, "--commit")
    assert (kinds_left(box, 1) | kinds_left(box, 2), numbers(box)) == (set(), before)
    box.evh("retire", "--run", box.view()["arms"][0]["run"], "--purge")
    box.evh("validate", "--base", "HEAD~2")
