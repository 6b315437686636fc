"""What the views say, and how they are set."""

import subprocess

import pytest
from sandbox import arms_of, codes, right
from stories import CORRECT, LENIENT, passes, two_arms

from evh.render import words
from evh.render.doc import Doc, Row
from evh.render.terminal import terminal

VIEWS = ["goals", "rounds", "runs", "scorers", (
"show --item i7"
), "compare a b", "log", "score-preview", "diff HEAD"]  # fmt: skip


@pytest.fixture
def busy(box):
    """Repeats, a baseline limit, a round, and an arm on a scorer of its own."""
    two_arms(box).edit("data/goals/g.toml", CORRECT, f'{CORRECT}limit = "baseline"\n')
    passes(box, "a-model-with-a-long-name-2025-01-01", right(3, 10), right(1, 10))
    box.evh("round-open", "--adopt")
    box.evh("promote", "--arm", "a", "--commit")
    box.write("scorers/g.py", LENIENT)
    box.evh("rescore", "--arm", "a")
    return box


def test_the_promised_keys_are_there(busy):
    view = busy.view()
    assert {"goal", "dataset", "decides", "baseline", "notes", "arms", "decision"} <= view.keys()
    assert {"leader", "contenders", "recommendation", "provisional"} <= view["decision"].keys()
    arm = view["arms"][1]
    assert {"arm", "run", "scorer", "read_from", "eligible", "within_limits"} <= arm.keys()
    assert {"value", "n", "unscored", "ci"} <= arm["measures"]["correct"].keys()
    assert {"wins", "losses", "p", "p_holm"} <= arm["vs_leader"].keys()
    assert view["notes"][0].keys() == {"code", "message", "fix"}


@pytest.mark.slow
def test_every_view_fits_80_columns_and_keeps_notes_off_standard_output(busy, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    busy.evh("rescore")
    busy.write("scorers/g.py", f"{LENIENT}\nMOVED_ON = True\n")
    for view in VIEWS:
        assert max(map(len, busy.evh(*view.split()).out.splitlines())) <= 80, view
    done = busy.evh("goals")
    assert "note [stale]" in done.err and "note" not in done.out and "(stale)" in done.out


def test_a_mixed_view_says_who_scored_whom(busy):
    arms = arms_of(busy.view())
    said = busy.evh("goals").out
    assert f"Scored by {arms['a']['scorer'][:12]}: a.\n" in said
    assert f"Scored by {arms['b']['scorer'][:12]}: b, a-model" in said


@pytest.mark.slow
def test_a_reader_that_leaves_early_gets_no_traceback(busy):
    process = busy.spawn("runs", stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)
    process.stderr.close()


def test_columns_that_do_not_fit_come_again_for_the_rows_that_have_them():
    rows = [Row(["one", "0.5", ""]), Row(["語語", "0.25", "3, 35% differ"])]
    doc = Doc().table(["arm", ">value", "passes"], rows)
    assert (
        terminal(doc, None, False)
        == "arm   value  passes\none     0.5\n語語   0.25  3, 35% differ\n"
    )
    assert terminal(doc, 20, False).split("\n\n") == [
        "arm   value\none     0.5\n語語   0.25",
        "arm   passes\n語語  3, 35% differ\n",
    ]


@pytest.mark.parametrize(
    ("value", "beside", "shown"),
    [
        (0.004, 0.8, "0.004"),
        (0.004, 0, "0.0040"),
        (0.00002, 0.8, "0.000020"),
        (0.0014, 0.012, "0.0014"),
        (0.00124, 0.00124, "0.00124"),
        (0.0116, 0.0116, "0.0116"),
        (0.02, 0.02, "0.020"),
        (1234.5, 0, "1,234"),
        (None, 1, "-"),
    ],
)
def test_a_number_is_as_short_as_its_neighbours_but_never_shown_as_zero(value, beside, shown):
    assert words.number(value, beside) == shown


@pytest.mark.slow
def test_runs_lists_earlier_runs_and_repeats(busy):
    busy.answer("a", right(2, 10))
    rows = busy.json("runs", "--arm", "a")["runs"]
    assert [(r["current"], r["is_baseline"], r["rescores"], r["tally"]["mean"]) for r in rows] == [
        (False, True, 1, 0.8),
        (True, False, 0, 0.2),
    ]
    assert busy.evh("runs").out.count("repeat") == 1


def test_scorers_says_what_each_judged_and_which_files_differ(busy):
    old, new = busy.json("scorers")["scorers"]
    assert (old["measured"], old["rescored"], old["differs"]) == (4, 0, ["scorers/g.py"])
    assert (new["arms"], new["in_working_tree"], new["differs"]) == (["a"], True, [])


def test_show_gives_a_record_an_item_under_each_scorer_or_the_misses(busy):
    run = arms_of(busy.view())["a"]["run"]
    assert busy.json("show", run[:6])["record"] == busy.json("show", "a")["record"]
    (item,) = busy.json("show", "a", "--item", "i7")["items"]
    (answer,) = item["answers"]
    assert (item["input"], item["expected"], answer["output"]) == ("q7", "yes", "YES")
    judged = [(each["scores"]["measures"], each["is_read"]) for each in answer["judgements"]]
    assert judged == [({"correct": 0}, False), ({"correct": 1}, True)]
    assert [item["id"] for item in busy.json("show", "a", "--wrong")["items"]] == ["i8", "i9"]
    assert busy.error("show", "--item", "i77")["fix"] == "did you mean 'i7'?"


def test_where_lower_is_better_the_misses_are_the_high_values(box):
    two_arms(box).edit("data/goals/g.toml", CORRECT, f'{CORRECT}better = "lower"\n')
    assert [item["id"] for item in box.json("show", "b", "--wrong")["items"]] == [
        "i0",
        "i1",
        "i2",
        "i3",
    ]
    assert box.json("compare", "a", "b")["b_better"] == ["i4", "i5"]


def test_a_comparison_across_scorers_is_provisional(busy):
    reply = busy.json("compare", "a", "b")
    assert (reply["provisional"], codes(reply["notes"])) == (True, ["mixed-scorers", "stale"])


def test_an_unreadable_goal_gives_2_and_hides_no_other(box):
    two_arms(box).write("data/goals/broken.toml", "dataset = \n")
    reply = box.json("goals", code=2)
    assert ([view["goal"] for view in reply["goals"]], codes(reply["errors"])) == (
        ["g"],
        ["bad-toml"],
    )


@pytest.mark.slow
def test_two_axes_of_one_measure_go_by_their_names_in_every_view(box, tmp_path):
    axes = '[[axis]]\nmeasure = "correct"\naggregate = "pass^2"\nname = "reliable"\n'
    box.goal(4, axes + '[[axis]]\nmeasure = "correct"\n')
    passes(box, "a", right(3, 4), ["YES", "yes", "no", "no"])
    box.evh("round-open", "--adopt")
    box.commit()
    box.write("scorers/g.py", LENIENT)
    assert "a 0.250" in " ".join(box.evh("score-preview").out.split())
    assert [flip["id"] for flip in box.json("score-preview")["changed"]["a"]] == ["i0"]
    box.evh("rescore", "--round", "r1", "--why", "Any case")
    values = {"reliable": 0.5, "correct": 0.625}
    (arm,) = box.json("diff", "HEAD")["goals"][0]["arms"]
    assert {name: each["after"]["value"] for name, each in arm["measures"].items()} == values
    assert {r["measure"]: r["value"] for r in box.json("export", "--summary")["rows"]} == values
    assert "a leads on reliable, with 0.500" in box.evh("goals").out
    assert list(box.json("log", "--arm", "a")["scorings"][0]["measures"]) == list(values)
    box.evh("report", "--out", tmp_path / "pages")
    assert "reliable, higher is better" in (tmp_path / "pages/g/round-r1.html").read_text()
