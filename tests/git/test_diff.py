import random

import pytest
from markdown_it import MarkdownIt
from sandbox import codes, right
from stories import HOSTILE, LENIENT, paste, two_arms

from evh.render.doc import Doc, Row
from evh.render.markdown import LONGEST_COMMENT, markdown


def changes(box, *words):
    (goal,) = box.json("diff", *(words or ["HEAD"]))["goals"]
    return {arm["arm"]: arm for arm in goal["arms"]}


def parts(arm):
    found = arm["measures"]["correct"]["parts"]
    return pytest.approx((found["scoring"], found["outputs"], found["items"]))


@pytest.fixture
def based(box):
    two_arms(box).commit()
    return box


def test_new_changed_and_removed_arms_with_the_decision(based):
    based.answer("c", right(9, 10))
    based.answer("a", right(1, 10))
    based.evh("retire", "--arm", "b", "--why", "Too weak")
    based.edit("data/goals/g.toml", 'measure = "correct"', 'measure = "correct"\nlimit = 0.5')
    (goal,) = based.json("diff", "HEAD")["goals"]
    arms = {arm["arm"]: arm for arm in goal["arms"]}
    assert {name: arm["status"] for name, arm in arms.items()} == {
        "c": "new",
        "a": "changed",
        "b": "removed",
    }
    assert [goal[side]["decision"]["leader"] for side in ("before", "after")] == ["a", "c"]
    assert goal["rule_changes"] == [{"rule": "correct.limit", "before": None, "after": 0.5}]
    assert [event["reasons"] for event in goal["events"]] == [["Too weak"]]
    test = arms["a"]["measures"]["correct"]["test"]
    assert (test["wins"], test["losses"], test["p"]) == (0, 5, 2 / 32)
    assert arms["a"]["flipped"] == [{"id": f"i{n}", "before": 1, "after": 0} for n in range(1, 6)]
    assert parts(arms["a"]) == (0, -0.5, 0)


def test_a_new_scorer_or_label_is_all_scoring(based):
    based.write("scorers/g.py", LENIENT)
    based.edit("data/datasets/g.jsonl", '"q9", "expected": "yes"', '"q9", "expected": "no"')
    based.evh("rescore")
    assert parts(changes(based)["a"]) == (0.3, 0, 0)


def test_arms_that_did_not_move_share_one_line(based):
    based.answer("steady", right(5, 10), "--commit")
    based.write("scorers/g.py", LENIENT)
    based.evh("rescore")
    lines = [line for line in based.evh("diff", "HEAD").out.splitlines() if "steady" in line]
    assert lines[-1] == "The same on every item: steady."
    assert not any(line.startswith("steady") for line in lines)


def test_removed_items_are_all_items(based):
    based.goal(items=8)
    based.evh("rescore")
    assert parts(changes(based)["a"]) == (0, 0, 6 / 8 - 6 / 10)


@pytest.mark.slow
def test_a_part_that_needs_a_rescore_names_it_and_then_the_parts_add_up(based):
    based.goal(items=12, scorer=LENIENT)
    based.answer("a", right(9, 12))
    (goal,) = based.json("diff", "HEAD")["goals"]
    assert changes(based)["a"]["measures"]["correct"]["parts"]["scoring"] is None
    (note,) = [note for note in goal["notes"] if note["code"] == "needs-rescore"]
    paste(based, note["fix"])
    assert parts(changes(based)["a"]) == (0.8 - 0.6, 0.9 - 0.8, 9 / 12 - 0.9)


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(3))
def test_the_parts_add_up_whatever_changed(box, seed):
    chance = random.Random(seed)

    def answer(count):
        box.answer("a", chance.choices(["yes", "YES", "no", None], [4, 2, 3, 1], k=count))

    box.goal(items=20)
    answer(20)
    box.commit()
    count = chance.randint(14, 26)
    box.goal(items=count, scorer=LENIENT)
    box.edit("data/datasets/g.jsonl", '"q3"', '"another question"')
    answer(count)
    box.evh("rescore", "--base", "HEAD")
    measure = changes(box)["a"]["measures"]["correct"]
    moved = measure["after"]["value"] - measure["before"]["value"]
    assert sum(measure["parts"].values()) == pytest.approx(moved)


@pytest.mark.slow
def test_it_starts_from_the_merge_base(based):
    based.git("checkout", "-q", "-b", "work")
    based.answer("c", right(9, 10), "--commit")
    based.git("checkout", "-q", "main")
    based.answer("d", right(2, 10), "--commit")
    statuses = {name: arm["status"] for name, arm in changes(based, "main", "work").items()}
    assert statuses == {"c": "new", "a": "unchanged", "b": "unchanged"}


def test_a_base_from_before_the_project_makes_every_goal_new(box):
    box.git("commit", "-q", "--allow-empty", "-m", "Empty")
    (goal,) = two_arms(box).json("diff", "HEAD")["goals"]
    assert (goal["status"], goal["before"]) == ("new", None)
    assert "a leads on correct" in box.evh("diff", "HEAD").out


def test_an_edited_scorer_with_no_rescore_is_in_the_comment(based):
    based.write("scorers/g.py", LENIENT)
    assert codes(based.json("diff", "HEAD")["goals"][0]["notes"]) == ["stale"]
    assert "evh rescore --goal g" in based.evh("diff", "HEAD", "--format", "markdown").out


@pytest.mark.slow
def test_users_text_stays_text_in_comments_and_the_terminal(based):
    based.answer(HOSTILE, right(9, 10), "--commit")
    based.answer(HOSTILE, right(1, 10))
    based.evh("promote", "--arm", HOSTILE, "--why", f"\n# {HOSTILE} https://example.org :tada:")
    for words in (("diff", "HEAD"), ("gate", "--base", "HEAD")):
        comment = based.evh(*words, "--format", "markdown", code=None).out
        page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(comment)
        assert "a|b **x** &lt;img src=x&gt; @\u200boctocat #\u200b12 [red]y[/] \\x1b[31m\\n" in page
        for live in ("<img", "<a ", "<h1", "<code>q", "@octocat", "https://", ":tada:", "\x1b"):
            assert live not in page
    for words in (
        ("diff", "HEAD"),
        ("gate", "--base", "HEAD"),
        ("log",),
        ("log", "--arm", HOSTILE),
    ):
        done = based.evh(*words, code=None)
        assert all(line.isprintable() for line in (done.out + done.err).split("\n"))
        assert "[red]y[/]" in done.out


@pytest.mark.sweep
@pytest.mark.parametrize(("goals", "arms"), [(1, 3000), (400, 40)])
def test_a_comment_always_fits(goals, arms):
    doc = Doc()
    for goal in range(goals):
        doc.heading(f"goal {goal}").line("The decision.", "strong")
        doc.table(["arm", ">value"], (Row([f"{n} " + "<語>" * 300, "0.5"]) for n in range(arms)))
    comment = markdown(doc)
    assert LONGEST_COMMENT / 4 < len(comment.encode()) < LONGEST_COMMENT
    assert "**The decision.**" in comment
    assert "more rows" in comment


@pytest.mark.slow
def test_log_tells_the_story_with_commits_and_authors(based, monkeypatch):
    commits = [based.json("round-open", "--adopt", "--change", "First", "--commit")["commit"]]
    based.write("scorers/g.py", LENIENT)
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Second Author")
    commits.append(based.json("rescore", "--why", "Any case", "--commit")["commit"])
    commits.append(based.json("round-close", "--conclusion", "a wins", "--commit")["commit"])
    based.evh("promote", "--arm", "a")
    told = [
        (e["kind"], e["reasons"], e["commit"], e["author"]) for e in based.json("log")["events"]
    ]
    assert told == [
        ("round-open", ["First"], commits[0], "Test"),
        ("rescore", ["Any case"], commits[1], "Second Author"),
        ("round-close", ["a wins"], commits[2], "Second Author"),
        ("promote", [], None, None),
    ]
    scorings = based.json("log", "--arm", "b")["scorings"]
    assert [(s["measures"]["correct"]["value"], s["is_read"]) for s in scorings] == [
        (0.4, False),
        (0.6, True),
    ]
    assert len({s["scorer"] for s in scorings}) == 2


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("outputs", "direction"),
    [
        (right(70, 100), "better"),
        ([*right(70, 99), None], "better"),
        (right(50, 98) + [None] * 2, "unclear"),
        (right(70, 80) + [None] * 20, "unclear"),
        (right(20, 80) + [None] * 20, "worse"),
        ([None] * 10 + right(40, 90), "unclear"),
    ],
)
def test_a_change_has_a_direction_only_where_the_items_in_common_bear_it_out(
    box, outputs, direction
):
    box.goal(100)
    box.answer("a", right(50, 100))
    box.commit()
    box.answer("a", outputs)
    (arm,) = box.json("diff", "HEAD")["goals"][0]["arms"]
    assert arm["measures"]["correct"]["movement"]["direction"] == direction


def test_log_tells_apart_two_rounds_of_one_label(box):
    two_arms(box).commit()
    for branch in ("left", "right"):
        box.git("checkout", "-q", "-b", branch, "main")
        box.evh("round-open", "--adopt", "--change", branch)
        box.evh("round-close", "--conclusion", branch)
        box.commit()
    box.git("merge", "-q", "left", "-m", "Merge")
    names = {each["changes"][0]: each["round"] for each in box.json("rounds")["rounds"]}
    events = box.json("log")["events"]
    assert len(events) == 4 and len(set(names.values())) == 2
    for event in events:
        assert event["round"] == names[event["reasons"][0]]
        assert event["summary"].startswith(f"g {event['round']}: ")


def test_an_arms_log_says_when_only_the_labels_changed(box):
    two_arms(box).write("scorers/g.py", LENIENT)
    box.evh("rescore")
    assert "what changed" not in box.evh("log", "--arm", "a").out
    box.edit("data/datasets/g.jsonl", '"q9", "expected": "yes"', '"q9", "expected": "no"')
    box.evh("rescore")
    scorings = box.json("log", "--arm", "a")["scorings"]
    assert [each["changed"] for each in scorings] == [[], ["scorer"], ["labels"]]
    assert "0.900  only the expected values" in box.evh("log", "--arm", "a").out
