"""What each command, and the Python API, does with a suite."""

import pytest
from pytest import approx
from sandbox import EXACT, arms_of, codes, right, values_of
from suite_project import hits, part, scores, suite

import evh

ADAPTER = """
    def run(item, config):
        return "yes" if int(item.id[1:]) < config["right"] else "no"
"""
LENIENT = "def score(item, output):\n    return {'correct': output in ('yes', 'no')}\n"


@pytest.fixture
def scored(box):
    part(box, "x", a=hits(30), b=hits(20))
    part(box, "y", axis='better = "lower"', a=hits(2, 10), b=hits(6, 10))
    suite(box, "x", "y", x="weight = 3")
    box.commit()
    return box


@pytest.fixture
def live(box):
    """The goals x and y, of 10 and 20 items, with two arms that have not been run."""
    box.write("system.py", ADAPTER)
    arms = "".join(
        f'[arms.{arm}]\nadapter = "system.py"\nconfig = {{ right = {count} }}\n'
        for arm, count in (("a", 8), ("b", 2))
    )
    for name, items in (("x", 10), ("y", 20)):
        box.goal(items, f'[[axis]]\nmeasure = "correct"\n{arms}', name=name)
    suite(box, "x", "y")
    return box


def score_change(box, arm="a"):
    whole = box.json("diff", "main", "--goal", "s")["goals"][-1]
    found = arms_of(whole)[arm]
    return whole, found, found["measures"]["score"]


def test_run_preview_and_rescore_do_each_part(live):
    assert live.json("run", "--dry-run")["written"] == []
    assert values_of(live.json("run")["view"]) == approx({"a": 0.6, "b": 0.15})
    live.write("scorers/y.py", LENIENT)
    stale = arms_of(live.view(goal="s"))["a"]["measures"]["score"]["warnings"]
    assert [each["label"] for each in stale] == ["stale in y"]
    after = approx({"a": 0.9, "b": 0.6})
    assert values_of(live.json("score-preview", "--goal", "s")["after"]) == after
    assert len(live.json("rescore", "--goal", "s")["written"]) == 2
    assert values_of(live.view(goal="s")) == after


@pytest.mark.slow
def test_an_arm_that_a_race_dropped_is_not_ranked_or_compared_as_whole(box):
    box.write("system.py", ADAPTER)
    arms = "".join(
        f'[arms.{arm}]\nadapter = "system.py"\nconfig = {{ right = {count} }}\n'
        for arm, count in (("a", 58), ("b", 2))
    )
    for name in "xy":
        box.goal(60, f'[[axis]]\nmeasure = "correct"\n{arms}', name=name)
    suite(box, "x", "y")
    b = arms_of(box.json("run", "--goal", "s", "--race")["view"])["b"]
    assert (b["standing"], b["rank"], b["eligible"]) == ("dropped", None, False)
    assert b["dropped"]["items"] < b["dropped"]["of"] == 120
    assert box.error("promote", "--goal", "s", "--arm", "b")["code"] == "dropped"
    box.evh("report", "--out", "site")
    finished = box.json("run", "--goal", "s", "--arm", "b")["view"]
    assert values_of(finished)["b"] == approx(2 / 60)


@pytest.mark.slow
def test_the_python_api_takes_a_suite(live):
    project = evh.open_project(live.root)
    assert project.run("s").view.decision.leader == "a"
    live.commit()
    assert project.goals() == ["x", "y"]
    assert project.view().arms[0].parts["y"].value == 0.4
    assert project.rows("s") == live.json("export", "--goal", "s")["rows"]
    assert project.summary("s", arm="a")[0]["value"] == approx(0.6)
    live.write("scorers/y.py", LENIENT)
    assert project.preview("s").after.arms[0].measures["score"].value == approx(0.9)
    assert len(project.rescore("s").written) == 2
    assert project.gate("s", base="main")
    with pytest.raises(evh.EvhError, match="is a suite"):
        project.record("s", "a", [{"id": "i0", "output": "yes"}])


def test_export_stacks_the_parts_rows(scored):
    scored.import_rows(
        ({"id": f"i{n}", "correct": 1, "extra": 5} for n in range(10)),
        *("--goal", "y", "--arm", "c", "--score", "correct", "--score", "extra"),
    )
    reply = scored.json("export", "--goal", "s")
    assert reply["count"] == 2 * 40 + 3 * 10
    assert reply["columns"][:7] == ["goal", "arm", "id", "passes", "correct", "extra", "status"]
    assert all(list(row) == reply["columns"] for row in reply["rows"])
    only = scored.json("export", "--goal", "s", "--arm", "c")["rows"]
    assert {(row["goal"], row["arm"], row["extra"]) for row in only} == {("y", "c", 5)}
    assert scored.error("export", "--goal", "s", "--arm", "d")["code"] == "unknown-arm"
    runs = scored.json("export", "--goal", "s", "--all-runs", "--arm", "a")["rows"]
    assert [(row["goal"], row["value"]) for row in runs] == [("x", 0.75), ("y", 0.2)]


def test_the_summary_has_the_score_and_each_parts_measures(scored):
    rows = scored.json("export", "--summary", "--arm", "a")["rows"]
    assert [(r["goal"], r["measure"], r["value"], r["decides"]) for r in rows] == [
        ("s", "score", approx(0.7625), True),
        ("s", "x/correct", 0.75, False),
        ("s", "y/correct", 0.2, False),
    ]
    assert [bool(row["run"]) for row in rows] == [False, True, True]


def test_a_diff_gives_the_scores_change_and_then_the_parts(scored):
    part(scored, "other", a=hits(1))
    scores(scored, "y", a=hits(6, 10))
    goals = scored.json("diff", "main", "--goal", "s")["goals"]
    assert [(each["goal"], each["status"]) for each in goals] == [
        ("x", "unchanged"),
        ("y", "changed"),
        ("s", "changed"),
    ]
    whole, arm, score = score_change(scored)
    assert arms_of(whole)["b"]["status"] == "unchanged"
    assert (score["test"]["difference"], score["test"]["p"]) == approx((-0.1, 2 / 16))
    assert score["movement"]["direction"] == "worse"
    assert score["parts"] == approx({"scoring": 0, "outputs": -0.1, "items": 0})
    assert [flip["id"] for flip in arm["flipped"]] == [f"y/i{n}" for n in range(2, 6)]
    for form in ("text", "markdown", "html"):
        assert "0.662" in scored.evh("diff", "main", "--format", form).out


def test_a_diff_tells_scoring_from_outputs_in_a_suite(box):
    for name in "xy":
        box.goal(10, name=name, scorer=EXACT)
        box.answer("a", right(5, 10), goal=name)
    suite(box, "x", "y")
    box.commit()
    box.write("scorers/x.py", LENIENT)
    box.evh("rescore", "--goal", "s")
    box.answer("a", right(3, 10), goal="y")
    assert score_change(box)[2]["parts"] == approx({"scoring": 0.25, "outputs": -0.1, "items": 0})


def test_a_changed_weight_is_a_rule_change_and_no_moved_number(scored):
    suite(scored, "x", "y")
    whole, arm, score = score_change(scored)
    assert whole["rule_changes"] == [{"rule": "x.weight", "before": 3, "after": 1}]
    assert (arm["status"], score["movement"]["direction"]) == ("unchanged", "same")


def test_an_easy_new_part_is_not_called_a_gain(scored):
    part(scored, "z", a=hits(40), b=hits(40))
    suite(scored, "x", "y", "z", x="weight = 3")
    score = score_change(scored)[2]
    assert score["movement"]["direction"] == "unclear"
    assert score["parts"] == approx({"scoring": 0, "outputs": 0, "items": 0.81 - 0.7625})


def test_a_diff_shows_an_arm_that_left_a_part_and_suites_that_came_or_went(scored):
    scored.evh("retire", "--goal", "y", "--arm", "a", "--why", "Slow")
    score = score_change(scored)[2]
    assert (score["after"]["value"], score["test"], score["movement"]) == (None, None, None)
    (scored.root / "data/goals/s.toml").rename(scored.root / "data/goals/t.toml")
    statuses = {each["goal"]: each["status"] for each in scored.json("diff", "main")["goals"]}
    assert (statuses["s"], statuses["t"]) == ("removed", "new")
    assert "t (new suite)" in scored.evh("diff", "main").out
    scored.evh("diff", "main", "--format", "html")


def test_promote_and_retire_reach_every_part_or_none(scored):
    scores(scored, "x", c=hits(40))
    assert scored.error("promote", "--goal", "s", "--arm", "c")["code"] == "unknown-arm"
    assert scored.view(goal="x")["baseline"] is None
    assert len(scored.json("promote", "--goal", "s", "--arm", "b")["written"]) == 2
    assert scored.view(goal="s")["baseline"] == "b"
    assert len(scored.json("retire", "--goal", "s", "--arm", "c", "--why", "Old")["written"]) == 1
    assert scored.view(goal="s")["retired"] == ["c"]
    scored.evh("retire", "--goal", "s", "--arm", "c", "--undo")
    assert "c" in arms_of(scored.view(goal="s"))


@pytest.mark.sweep
@pytest.mark.parametrize(
    "words",
    [
        "show --arm a",
        "rounds",
        "log",
        "runs",
        "judge",
        "review --sample 2 --to sheet.csv",
        "goals --by topic",
        "compare a b --by topic",
        "export --round r",
    ],
)
def test_a_command_that_takes_one_goal_says_so_with_a_fix(scored, words):
    error = scored.error(*words.split(), "--goal", "s")
    assert (error["code"], error["fix"]) == ("is-a-suite", "name a part: --goal x")


def test_a_report_of_a_suite_has_its_parts_and_loses_the_page_with_the_suite(scored):
    part(scored, "other", a=hits(1))
    reply = scored.json("report", "--goal", "s", "--out", "site")
    assert reply["index"] == "site/s/index.html" and codes(reply["errors"]) == []
    assert {path.split("/")[1] for path in reply["written"]} == {"index.html", "s", "x", "y"}
    (scored.root / "data/goals/s.toml").unlink()
    scored.evh("report", "--out", "site")
    assert not (scored.root / "site/s").exists()


@pytest.mark.sweep
@pytest.mark.parametrize("words", ["run", "rescore", "promote --arm a"])
def test_a_commit_takes_the_suites_file(live, words):
    if words != "run":
        live.evh("run")
        live.write("scorers/y.py", LENIENT)
    live.evh(*words.split(), "--goal", "s", "--commit")
    committed = live.git("ls-files", "data/goals").split()
    assert committed == [f"data/goals/{name}.toml" for name in "sxy"]


def test_a_commit_message_says_which_part_each_number_is_of(live):
    live.evh("run", "--commit")
    assert "- y, a: mean correct 0.400" in live.git("log", "-1", "--format=%b")


@pytest.mark.slow
def test_a_suite_that_the_last_commit_lacks_is_previewed_and_gated(live):
    live.evh("run", "--commit")
    suite(live, "x", "y", name="new")
    assert live.json("score-preview", "--goal", "new")["rule_changes"] == []
    live.edit("data/goals/y.toml", "right = 8", "right = 1")
    live.evh("run", "--goal", "y")
    checks = live.json("gate", "--base", "HEAD", code=1)["checks"]
    assert {c["goal"] for c in checks if c["verdict"] == "regression"} == {"y", "s", "new"}
