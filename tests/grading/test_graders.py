import random
import sys

import pytest
from arms import rows
from sandbox import codes, values_of

from evh import Call, Item, Unscored, graders
from evh.graders.ratings import read_rating
from evh.project.builtins import GRADERS


def graded(name, expected, output, **options):
    value = getattr(graders, name)(Item("i", "q", expected), output, **options)
    return value.code if isinstance(value, Unscored) else value


@pytest.mark.parametrize(
    ("name", "expected", "output", "value"),
    [
        ("exact", "Paris", "Paris", 1),
        ("exact", "Paris", "paris", 0),
        ("exact", "Paris", "Paris ", 0),
        ("exact", "1", 1, 0),
        ("exact", 1, True, 0),
        ("exact", {"a": 1, "b": 2}, {"b": 2, "a": 1.0}, 1),
        ("exact", 0, 0, 1),
        ("normalized", "New York", "  new\u00a0york. ", 1),
        ("normalized", ["NYC", "New York"], "nyc!", 1),
        ("normalized", "5", "-5", 0),
        ("normalized", "3.5", "3 5", 0),
        ("normalized", "C", "C++", 0),
        ("normalized", "?", "!", "bad_expected"),
        ("contains", "Paris", "It is Paris.", 1),
        ("contains", "Paris", "It is paris.", 0),
        ("contains", " ", "any thing", "no_expected"),
        ("regex", r"^\d+$", "42", 1),
        ("number", "1,200", "3 boxes cost $1200.00.", 1),
        ("number", 5, "from 3-5", 0),
        ("number", -5, "from 3-5", 0),
        ("number", 5, "It is -5", 0),
        ("number", 0.5, "about .5", 1),
        ("number", 1e-7, "0.0000001", 1),
        ("number", "1/2", "3/2", 0),
        ("number", "1/2", "It is 0.5.", 1),
        ("number", "0,5", "2,5", 0),
        ("number", "-2,5", "-2.50", 1),
        ("number", 3, "1,2,3", 0),
        ("number", "10 000", "20 000", 0),
        ("number", "10\u202f000", "10,000", 1),
        ("number", 30, "at 4:30", 0),
        ("number", "3:30", "4:30", "bad_expected"),
        ("number", "1/2/2026", "2026", "bad_expected"),
        ("number", 5, "five", 0),
        ("number", "five", "5", "bad_expected"),
        ("choice", "(B)", "b", 1),
        ("choice", "B", "(A) is tempting. The answer is (B).", 1),
        ("choice", "B", "B) Paris", 1),
        ("choice", "A", "Answer: A", 1),
        ("choice", "A", "The answer is A or B", 0),
        ("choice", "A", "Either (A) or (B)", 0),
        ("choice", "A", "A cat. The answer is A cat", 0),
        ("choice", "B", "The answer is (B) or maybe (C)", 0),
        ("choice", "B", "Answer: B, C", 0),
        ("choice", "B", "The answer is B, I think", 1),
        ("choice", "B", "The answer is (B), (C) is wrong", 1),
        ("choice", "A", "The answer is A because it is", 1),
        ("choice", "B", "Answer: (b)", 1),
        ("choice", "Paris", "A", "bad_expected"),
        ("json_fields", {"a": 1, "b": {"c": 2}}, {"a": 1, "b": {"c": 3}, "d": 0}, 0.5),
        ("json_fields", '{"a": 1}', 'Here:\n```json\n{"a": 1}\n```', 1),
        ("json_fields", {"a": None}, "not JSON", 0),
        ("json_fields", "text", {"a": 1}, "bad_expected"),
        ("token_overlap", "the cat sat", "The cat ran off", 4 / 7),
    ],
)
def test_each_grader(name, expected, output, value):
    assert graded(name, expected, output) == value


def test_options():
    assert graded("number", 1, "1.1", tolerance=0.1) == 1
    assert graded("number", 200, "203", relative=0.01) == 0
    assert graded("contains", "Paris", "PARIS", ignore_case=True) == 1
    assert graded("regex", "7", "A: 3\nA: 7", pattern=r"A: (?P<answer>\d+)") == 1
    assert graded("regex", None, "no digit", pattern=r"\d") == 0
    assert graded("json_fields", {"a": {"x": 1}, "ab": 2}, {"a": {"x": 1}}, fields=["a"]) == 1


COMPARING = [
    name for name, each in GRADERS.items() if not {"judge", "efficiency_slo"} & {*each.settings}
]


@pytest.mark.parametrize("name", COMPARING)
def test_nothing_scores_with_nothing_to_compare_with(name):
    assert graded(name, None, "a long and confident answer") == "no_expected"


def test_the_catalogue_names_each_graders_own_module():
    homes = {name: getattr(graders, name).__module__ for name in GRADERS}
    assert homes == {name: f"evh.{each.home}" for name, each in GRADERS.items()}


def test_a_gap_cannot_be_turned_into_a_default():
    with pytest.raises(TypeError):
        _ = graders.exact(Item("i", "q"), "x") or 0.5


@pytest.mark.parametrize(("seconds", "value"), [(0.1, 1), (2, 1), (31, 0.5), (60, 0), (1e6, 0)])
def test_efficiency_falls_over_the_band_to_a_floor(seconds, value):
    assert graders.efficiency(Item("i", "q"), "", Call(seconds=seconds)) == value


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("0.8", 0.8),
        (" **0.8**.\n", 0.8),
        ("Score: 0.8", 0.8),
        ("The score is 0.8, since most claims hold.", 0.8),
        ('```json\n{"score": 0.8, "why": "4 of 5"}\n```', 0.8),
        ("8/10", 0.8),
        ("Rating: 4 out of 5", 0.8),
        ("80%", 0.8),
        ("0,8", 0.8),
        ("<think>Score: 0? No, 1.</think>\n0.8", 0.8),
        ("Of 5 claims, 4 hold.\n\n0.8", 0.8),
        ("0.8\nOf 5 claims, 4 hold.", 0.8),
        ("0", 0),
        ("7", 7),
        ("Score: 1 (out of 10)", 0.1),
        ("Score: 4 of 5", 0.8),
        ("The faithfulness score is 0.8.", 0.8),
        ("A good score is 1. I would give this 0.2", None),
        ("Score: 80 percent", 0.8),
        ("Score: 1 (all 3 claims hold)", 1),
        ("Score: 0.8 for this answer", 0.8),
        ("Maximum score: 1\nScore: 0.3", 0.3),
        ("On a scale of 0 to 1, my rating is 0.8", 0.8),
        ("A perfect score is 1. This one is poor, I would give 0.2", None),
        ("The maximum score is 1, and I'd say 0.3", None),
        ("The score is 1 if all claims hold, and here I'd say 0.3", None),
        ("Score: 1 in 4 claims are supported", None),
        ("Score: 1 on a scale of 1 to 5", None),
        ("I use a 1-5 scale.\n1", None),
        ("", None),
        ("On a scale of 0 to 1, I'd say 0.8", None),
        ("Score: 0 to 1", None),
        ("Score: 0.7-0.8", None),
        ("Score: 0.7 or 0.8", None),
        ("Score: 1e-3", None),
        ("Score: 0.2\nScore: 0.9", None),
        ("It has 1 error.", None),
        ("<think>Perhaps\n0.8", None),
        ("8/0", None),
        ("nan", None),
    ],
)
def test_reading_a_judges_reply(reply, value):
    found = read_rating(reply)
    assert (found and found.share) == value


@pytest.mark.slow
def test_any_reply_gives_a_share_or_a_gap():
    chance = random.Random(3)
    parts = [*"0189.,/%-e \n*[]", "Score:", "out of", "<think>", "</think>", "\u0663", "9" * 400]
    seen = set()
    for _ in range(3000):
        reply = "".join(chance.choices(parts, k=chance.randint(0, 7)))
        value = graders.rating(lambda prompt, reply=reply: reply, "p")
        assert value.code == "unparseable" if isinstance(value, Unscored) else 0 <= value <= 1
        seen.add(isinstance(value, Unscored))
    assert seen == {True, False}


RELEASED_MODULES = "basis choices judged numeric ratings similarity speed structured text"


def builtin(box, name, more=""):
    box.goal(3)
    box.write("data/goals/g.toml", f'dataset = "g"\nscorer = "builtin:{name}"\n{more}')


def test_a_builtin_scores_a_goal_and_its_options_are_in_its_id(box):
    builtin(box, "contains", 'answer_field = "text"')
    box.answer("a", [{"text": "yes!"}, {"text": "YES"}, {"other": "yes"}])
    assert rows(box, "scores")["i2"]["gap"]["code"] == "no_answer"
    assert values_of(box.view()) == {"a": 0.5}
    builtin(box, "contains", 'answer_field = "text"\nscorer_options = {ignore_case = true}')
    assert "stale" in codes(box.view()["notes"])
    box.evh("rescore")
    assert values_of(box.view()) == {"a": 1}
    builtin(box, "contains", "scorer_options = {ignorecase = true}")
    assert "it takes ignore_case" in box.error("rescore")["message"]
    builtin(box, "exakt")
    assert box.error("rescore")["fix"] == "did you mean 'exact'?"


@pytest.mark.parametrize(
    ("line", "modules"),
    [
        ("import re", set()),
        ("from evh.graders import exact", {"graders.text", "graders.basis"}),
        (
            "from evh import graders",
            {f"graders.{m}" for m in RELEASED_MODULES.split()},
        ),
    ],
)
def test_a_python_scorers_id_covers_the_graders_that_it_imports(box, line, modules):
    box.goal(1, scorer=f"{line}\ndef score(item, output):\n    return 1")
    run = box.answer("a", ["yes"])["written"][0]
    assert (
        set(box.json("show", run)["record"]["scorer"].get("settings", {}).get("graders", ()))
        == modules
    )


def timed(box, band):
    box.write(
        "a.py",
        "import evh\ndef run(item, config):\n    return evh.Output(item.id, seconds=100 * "
        "int(item.id[1]) + 100)",
    )
    builtin(box, "efficiency", f'[efficiency_slo]\n{band}\n[arms.a]\nadapter = "a.py"')


def test_a_saturated_duration_is_seen_and_a_wider_band_is_a_new_scorer(box):
    timed(box, "")
    before = box.json("run")["view"]
    assert "same-score" in codes(before["notes"])
    assert before["arms"][0]["flags"] == {"too_slow": 3}
    timed(box, "good_seconds = 0\nbad_seconds = 400")
    assert box.json("rescore")["scorer"] != before["arms"][0]["scorer"]
    assert [row["measures"]["score"] for row in rows(box, "scores").values()] == [0.75, 0.5, 0.25]
    assert box.view()["notes"] == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    "band", ["good_seconds = 90", "bad_seconds = nan", 'good_seconds = "2"', "good_seconds = -1"]
)
def test_an_invalid_band_falls_back_with_a_recorded_warning(box, band):
    timed(box, band)
    reply = box.json("run")
    scorer = box.json("show", reply["written"][0])["record"]["scorer"]
    assert scorer["settings"]["efficiency_slo"] == [2, 60]
    assert scorer["warnings"]
    assert "scorer-warning" in codes(reply["notes"])


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("value", "outputs", "alarmed"),
    [(83.97, "abc", True), (83.97, "aaa", False), (0, "abc", True), (1, "abc", False)],
)
def test_the_same_score_alarm(box, value, outputs, alarmed):
    box.goal(3, scorer=f"def score(item, output):\n    return {{'correct': {value}}}")
    box.answer("a", outputs)
    assert ("same-score" in codes(box.view()["notes"])) == alarmed


def test_an_unreadable_reply_scores_0_and_is_counted(box):
    builtin(box, "number")
    box.write_rows(
        "data/datasets/g.jsonl", ({"id": f"i{n}", "input": n, "expected": 4} for n in range(3))
    )
    box.answer("a", ["**4** in 2 steps", "5", "<think>It is 4"])
    (arm,) = box.view()["arms"]
    assert (arm["measures"]["score"]["value"], arm["flags"]) == (
        pytest.approx(1 / 3),
        {"unreadable": 1},
    )


def test_a_scorers_own_threads_see_the_goals_settings(box):
    scorer = """
        import math
        from concurrent.futures import ThreadPoolExecutor
        from evh.graders import *

        def score(item, output):
            with ThreadPoolExecutor() as pool:
                return {"correct": math.ceil(pool.submit(exact, item, output).result())}
    """
    box.goal(2, 'answer_field = "a"\n[[axis]]\nmeasure = "correct"', scorer)
    box.answer("a", [{"a": "yes"}, {"a": "no"}])
    assert values_of(box.view()) == {"a": 0.5}


def test_math_names_its_extra_where_that_is_missing(box, monkeypatch):
    box.goal(1)
    box.answer("a", ["yes"])
    builtin(box, "math")
    monkeypatch.setitem(sys.modules, "math_verify", None)
    error = box.error("rescore")
    assert (error["code"], ".[math]" in error["fix"]) == ("missing-extra", True)


@pytest.mark.slow
def test_math_runs_under_the_scorers_time_limit(box):
    pytest.importorskip("math_verify", reason="the extra `math` is absent")
    builtin(box, "math", "scorer_timeout = 20")
    items = ({"id": f"i{n}", "input": n, "expected": r"\sqrt{8}"} for n in range(2))
    box.write_rows("data/datasets/g.jsonl", items)
    box.answer("a", [r"\boxed{2\sqrt2}", r"\boxed{9^{9^{9^{9}}}}"], "--keep-going")
    right, endless = rows(box, "scores").values()
    assert (right["measures"], endless["gap"]["code"]) == ({"score": 1}, "evaluation_error")
    assert "math-verify" in box.json("scorers")["scorers"][0]["packages"]
