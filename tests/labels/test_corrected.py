import pytest
from labelling import label, label_sample
from sandbox import arms_of, codes, right

LENIENT = "def score(item, output):\n    return {'correct': output != 'no'}\n"
CORRECTED = '[[axis]]\nmeasure = "correct"\ncorrected = true\n'


def bluffs(good, bluffing, of=200):
    """The lenient scorer takes a bluff for right, and people do not."""
    return ["yes"] * good + ["bluff"] * bluffing + ["no"] * (of - good - bluffing)


def measure(view, arm):
    return arms_of(view)[arm]["measures"]["correct"]


def said(view, code):
    return " ".join(note["message"] for note in view["notes"] if note["code"] == code)


@pytest.fixture
def box(box):
    box.goal(200, scorer=LENIENT)
    box.answer("honest", bluffs(120, 0))
    box.answer("bluffer", bluffs(40, 140))
    return box


def test_random_labels_correct_the_value_and_picked_ones_never_enter(box):
    label(box, "bluffer", {f"i{n}": False for n in range(40, 180)})
    assert measure(box.view(), "bluffer")["corrected"] is None
    label_sample(box, "bluffer", 60, lambda n: n < 40, who="Bo")
    view = box.view()
    found = measure(view, "bluffer")
    assert (found["value"], found["corrected"]["labels"]) == (0.9, 60)
    assert found["corrected"]["ci"][0] < 0.2 < found["corrected"]["ci"][1] < 0.4
    assert view["decision"]["leader"] == "bluffer"
    assert "corrected" in box.evh("goals").out


def test_labels_that_follow_equal_outputs_are_no_sample_of_the_other_arm(box):
    label_sample(box, "bluffer", 150, lambda n: n < 40)
    view = box.view()
    assert measure(view, "honest")["corrected"] is None
    assert "honest needs" in said(view, "not-corrected")
    box.answer("twin", bluffs(40, 140))
    assert measure(box.view(), "twin")["corrected"] == measure(view, "bluffer")["corrected"]


@pytest.mark.slow
def test_a_re_run_or_a_top_up_has_no_estimate_until_the_holes_are_labelled(box):
    label_sample(box, "honest", 40, lambda n: n < 120)
    box.answer("honest", bluffs(40, 80))
    assert measure(box.view(), "honest")["corrected"] is None
    label_sample(box, "honest", 40, lambda n: n < 40)
    assert measure(box.view(), "honest")["corrected"]["labels"] == 40
    box.goal(600, scorer=LENIENT)
    box.answer("honest", bluffs(40, 80, 600))
    assert measure(box.view(), "honest")["corrected"] is None


def test_a_few_skips_widen_the_interval_and_many_end_the_sample(box):
    label_sample(box, "honest", 60, lambda n: n < 120, skip=range(20, 30))
    view = box.view()
    assert measure(view, "honest")["corrected"]["labels"] == 20
    assert "uses 20 of 50, and all with 10 more" in said(view, "not-corrected")
    label_sample(box, "honest", 60, lambda n: n < 120, skip=(20, 21, 22))
    holed = measure(box.view(), "honest")["corrected"]
    label_sample(box, "honest", 60, lambda n: n < 120)
    whole = measure(box.view(), "honest")["corrected"]
    assert (holed["labels"], whole["labels"]) == (57, 60)
    assert holed["ci"][0] <= whole["ci"][0] < whole["ci"][1] <= holed["ci"][1]


def test_several_people_count_as_one_label_of_their_mean(box):
    label_sample(box, "honest", 200, lambda _: True)
    label_sample(box, "honest", 200, lambda _: False, who="Bo")
    found = measure(box.view(), "honest")["corrected"]
    assert (found["value"], found["labels"]) == (0.5, 200)


@pytest.mark.sweep
@pytest.mark.parametrize(("value", "why"), [(4.0, "outside"), ("rude", "classes")])
def test_labels_on_another_scale_give_no_estimate(box, value, why):
    label_sample(box, "honest", 40, lambda _: value)
    view = box.view()
    assert measure(view, "honest")["corrected"] is None
    assert why in said(view, "not-corrected")


@pytest.mark.sweep
@pytest.mark.parametrize(
    "settings", ['cluster = "c"\n' + CORRECTED, CORRECTED + 'aggregate = "p95"\n']
)
def test_what_cannot_be_corrected_is_refused(box, settings):
    box.goal(200, settings, LENIENT)
    assert "`corrected` needs" in str(box.json("goals", "--goal", "g", code=None))
    box.goal(200, scorer=LENIENT)


def test_the_decision_and_limits_use_it_and_wait_for_labels(box):
    box.goal(200, CORRECTED + "limit = 0.4\n", LENIENT)
    label_sample(box, "bluffer", 12, lambda n: n < 40)
    view = box.view()
    assert (view["decision"]["leader"], view["decision"]["provisional"]) == (None, True)
    assert measure(view, "bluffer")["labels_needed"] == 18
    assert "undecided" in box.evh("goals").out
    label_sample(box, "bluffer", 80, lambda n: n < 40)
    label_sample(box, "honest", 80, lambda n: n < 120)
    view = box.view()
    assert (view["decision"]["leader"], view["notes"]) == ("honest", [])
    assert arms_of(view)["bluffer"]["ruled_out"] == ["correct is under its limit of 0.4"]
    test = box.json("compare", "honest", "bluffer")["measures"][0]["test"]
    assert test["n"] == 80
    assert 0 < test["ci"][0] < 0.4 < test["ci"][1]


@pytest.mark.slow
def test_the_gate_finds_a_drop_that_the_judge_takes_for_a_gain(box):
    box.goal(200, CORRECTED, LENIENT)
    box.evh("retire", "--arm", "bluffer")
    label_sample(box, "honest", 60, lambda n: n < 120)
    base = box.commit()
    assert box.json("gate", "--base", base)["verdict"] == "pass"
    box.answer("honest", bluffs(40, 140))
    waiting = box.json("gate", "--base", base, code=None)
    assert (waiting["verdict"], codes(waiting["checks"][0]["axes"])) == (
        "undecided",
        ["too-few-labels"],
    )
    assert "evh review --goal g" in box.evh("gate", "--base", base, code=None).out
    label_sample(box, "honest", 60, lambda n: n < 40)
    assert box.json("gate", "--base", base, code=1)["verdict"] == "regression"
    box.goal(200, scorer=LENIENT)
    dodged = box.json("gate", "--base", base, code=None)
    assert codes(dodged["checks"][0]["refusals"]) == ["rules-changed"]


@pytest.mark.slow
def test_a_few_changed_outputs_do_not_pass_the_gate_as_holes_in_the_sample(box):
    box.goal(200, CORRECTED, LENIENT)
    box.evh("retire", "--arm", "bluffer")
    label_sample(box, "honest", 200, lambda n: n < 120)
    base = box.commit()
    box.answer("honest", bluffs(111, 9))
    said = box.evh("gate", "--base", base, code=2).out
    assert "the arm needs 9 more random labels" in said
    assert "evh review --goal g --measure correct --arm honest" in said
    label_sample(box, "honest", 200, lambda n: n < 111)
    assert box.json("gate", "--base", base, code=1)["verdict"] == "regression"


@pytest.mark.slow
def test_the_diff_goes_by_the_corrected_values(box):
    def change():
        arms = box.json("diff", base, "--goal", "g")["goals"][0]["arms"]
        return next(arm for arm in arms if arm["arm"] == "honest")["measures"]["correct"]

    box.goal(200, CORRECTED, LENIENT)
    label_sample(box, "honest", 60, lambda n: n < 120)
    base = box.commit()
    box.answer("honest", bluffs(40, 140))
    assert (change()["movement"]["direction"], change()["test"]["n"]) == ("unclear", 0)
    label_sample(box, "honest", 60, lambda n: n < 40)
    assert change()["movement"]["direction"] == "worse"
    assert change()["test"]["ci"][1] < 0
    assert "+0.300 (corrected -0." in box.evh("diff", base).out


def test_damaged_labels_are_said_and_give_no_estimate(box):
    label_sample(box, "honest", 40, lambda _: True)
    (blob,) = box.files("data/labels/g/blobs/*")
    (box.root / blob).write_text("")
    box.damaged = True
    view = box.json("goals", "--goal", "g", code=1)["goals"][0]
    assert (codes(view["notes"]), measure(view, "honest")["corrected"]) == (["damaged"], None)


def test_a_tiny_dataset_needs_only_all_its_outputs(box):
    box.goal(5, CORRECTED, name="t")
    box.answer("a", right(3, 5), goal="t")
    assert measure(box.view(goal="t"), "a")["labels_needed"] == 5
    label_sample(box, "a", 5, lambda n: n < 2, goal="t")
    view = box.view(goal="t")
    assert (view["decision"]["leader"], measure(view, "a")["corrected"]["value"]) == ("a", 0.4)


def test_as_many_labels_as_a_note_asks_for_clear_it(box, tmp_path):
    box.goal(200, CORRECTED, LENIENT)
    label_sample(box, "honest", 25, lambda _: True, skip=range(5, 12))
    sheet, needed = tmp_path / "s.csv", measure(box.view(), "honest")["labels_needed"]
    box.evh("review", "--measure", "correct", "--arm", "honest", "--sample", needed, "--to", sheet)
    sheet.write_bytes(sheet.read_bytes().replace(b"or no,,", b"or no,yes,"))
    box.evh("review", "--from", sheet)
    found = measure(box.view(), "honest")
    assert (needed, found["labels_needed"], found["corrected"]["labels"]) == (12, 0, 30)
