"""The review app's queues and keys, by what its page is sent."""

import json
import sys

import msgspec
import pytest
from labelling import label, stored
from review_app import App
from sandbox import right

from evh.actions.review import session
from evh.analysis.labels import sample_order
from evh.errors import EvhError
from evh.project.project import Project
from evh.review.keys import Key, act

ORDER = sample_order(f"i{n}" for n in range(10))


class Visit:
    """A session, pressed key by key."""

    def __init__(self, box, queue="sample", **options):
        self.session = session.ReviewSession(
            Project.open(box.root), session.ReviewOptions(**options)
        )
        self.screen = {"queue": queue, "card": None}
        self.press("open")

    def press(self, action, **fields):
        task = self.card and self.card["task"]
        key = Key(**{"action": action, "queue": self.screen["queue"], "task": task} | fields)
        self.sent = msgspec.json.encode(act(self.session, key)).decode()
        self.screen = json.loads(self.sent)

    @property
    def card(self):
        return self.screen["card"]

    @property
    def item(self):
        return self.card and self.card["item"]["id"]

    @property
    def progress(self):
        (tab,) = (tab for tab in self.screen["tabs"] if tab["name"] == self.screen["queue"])
        return tab["done"], tab["skipped"], tab["total"]

    def label_all(self, value="yes"):
        seen = []
        while self.card:
            seen.append((self.item, *(each["output"] for each in self.card["item"]["answers"])))
            self.press("label", value=value)
        return seen


@pytest.fixture
def two(box):
    box.git("config", "user.name", "Ada")
    scorer = """
    import evh
    def score(item, output):
        return {"correct": evh.Score(output == item.expected, why="the scorer's reason")}
    """
    box.goal(10, scorer=scorer)
    box.answer("alpha", right(8, 10))
    box.answer("beta", right(4, 10))
    return box


def test_nothing_of_an_arm_or_a_score_is_sent_before_the_label(two):
    label(two, "alpha", {ORDER[0]: False}, note="my earlier note")
    label(two, "alpha", {ORDER[0]: False}, who="Bo")
    visit = Visit(two, arms=["alpha"])
    for hidden in ("alpha", "beta", "reason", '"scores"', "Bo", "earlier note"):
        assert hidden not in visit.sent
    assert (visit.item, visit.card["label"]) == (ORDER[0], None)
    visit.press("label", value="yes")
    assert "alpha" in visit.screen["receipt"]["text"]
    assert "Bo: no" in visit.screen["receipt"]["text"]
    assert "alpha" not in json.dumps(visit.card)
    visit.session.finish()
    (mine,) = (each for each in stored(two) if each.who == "Ada")
    assert (mine.value, mine.random, mine.note) == (True, True, "my earlier note")


def test_an_items_arms_are_named_only_once_each_of_its_outputs_is_labelled(two):
    visit = Visit(two)
    while visit.card:
        item = visit.item
        visit.press("label", value="no")
        assert any(arm in visit.sent for arm in ("alpha", "beta")) == (visit.item != item)
        assert [tab["done"] for tab in visit.screen["tabs"] if tab["name"] == "arms"] == [0]
    assert visit.progress == (14, 0, 14)


def test_a_visit_that_is_cut_off_loses_nothing_and_the_next_goes_on(two):
    visit = Visit(two, arms=["alpha"])
    visit.press("label", value="yes", note="sk-" + "a1B2" * 12)
    visit.press("skip")
    visit.press("label", value="no")
    assert stored(two) == []
    assert not any(b"a1B2" in file.read_bytes() for file in two.root.glob(".git/evh/**/*.jsonl"))

    visit = Visit(two, arms=["alpha"])
    assert (visit.item, visit.progress) == (ORDER[3], (2, 1, 10))
    assert {each.id: each.value for each in stored(two)} == {ORDER[0]: True, ORDER[2]: False}
    assert [seen[0] for seen in visit.label_all()] == ORDER[3:]
    visit.press("skipped")
    assert visit.item == ORDER[1]


def test_labels_are_stored_in_batches(two, monkeypatch):
    monkeypatch.setattr(session, "_BATCH", 4)
    visit = Visit(two, arms=["alpha"], commit=True)
    visit.label_all()
    result = visit.session.finish()
    assert (result.labels, result.random, result.stored, len(result.written)) == (10, 10, 10, 3)
    assert two.git("status", "--porcelain", "data/labels") == ""


@pytest.mark.sweep
@pytest.mark.parametrize("is_stored", [False, True])
def test_undo_takes_back_each_step_in_turn(two, is_stored):
    visit = Visit(two, arms=["alpha"])
    visit.press("label", value="yes", note="first")
    visit.press("back")
    assert (visit.card["label"], visit.card["note"]) == ("yes", "first")
    visit.press("label", value="no")
    visit.press("skip")
    visit.press("label", value="no")
    if is_stored:
        visit.session.store()
    for item, progress in ((ORDER[2], (1, 1, 10)), (ORDER[1], (1, 0, 10)), (ORDER[0], (1, 0, 10))):
        visit.press("undo")
        assert (visit.item, visit.progress) == (item, progress)
    visit.session.store()
    assert [(each.id, each.value, each.note) for each in stored(two)] == [(ORDER[0], True, "first")]
    visit.press("undo")
    assert not visit.screen["can_undo"]
    assert (visit.session.finish().labels, stored(two)) == (0, [])


def test_the_sample_grows_a_step_at_a_time(two):
    visit = Visit(two, arms=["alpha"], sample=4)
    visit.press("skip")
    assert [seen[0] for seen in visit.label_all()] == ORDER[1:4]
    visit.press("open")
    assert (visit.item, visit.progress) == (ORDER[4], (3, 1, 8))


def test_a_label_off_the_scale_is_refused(two):
    visit = Visit(two)
    with pytest.raises(EvhError, match="yes or no"):
        visit.press("label", value="7")
    assert visit.session.finish().written == []


def test_the_picked_queues(two):
    differing = [(f"i{n}", output) for n in range(4, 8) for output in ("no", "yes")]
    assert sorted(Visit(two, "all-wrong").label_all("no")) == [("i8", "no"), ("i9", "no")]
    assert sorted(Visit(two, "arms").label_all("yes")) == differing
    assert Visit(two, "scorers").card is None
    assert {each.random for each in stored(two)} == {False}

    visit = Visit(two, "labels")
    assert (visit.card["label"], visit.card["item"]["answers"][0]["title"]) == ("yes", "beta")
    assert sorted(visit.label_all("yes")) == differing[::2]
    assert Visit(two, "labels").progress == (4, 0, 4)

    two.edit(
        "scorers/g.py", "output == item.expected", "output == item.expected or item.id == 'i7'"
    )
    two.evh("rescore")
    assert Visit(two, "scorers").label_all() == []  # It has a label from the queue `arms`.
    assert Visit(two, "scorers", who="Bo").label_all() == [("i7", "no")]


def test_wrong_is_high_where_lower_is_better(box):
    box.goal(3, '[[axis]]\nmeasure = "correct"\nbetter = "lower"\n')
    box.answer("alpha", right(1, 3))
    assert Visit(box, "all-wrong", who="Ada").label_all() == [("i0", "yes")]


def test_a_second_opinion_is_blind_and_both_are_kept(two):
    label(two, "alpha", {"i0": True}, who="Bo", random=True)
    visit = Visit(two, "second")
    assert "Bo" not in visit.sent
    visit.label_all("no")
    visit.session.finish()
    assert {(each.who, each.value) for each in stored(two)} == {("Ada", False), ("Bo", True)}


def test_a_preference_goes_to_the_output_whichever_side_it_was_on(box):
    box.goal(30)
    box.answer("alpha", [f"long {n}" for n in range(30)])
    box.answer("beta", ["long 0", *(f"short {n}" for n in range(1, 30))])
    visit, sides = Visit(box, "pairs", who="Ada"), []
    assert "alpha" not in visit.sent
    while visit.card:
        is_first = visit.card["item"]["answers"][0]["output"].startswith("long")
        sides.append("tie" if visit.item == "i1" else "first" if is_first else "second")
        visit.press("label", value=sides[-1])
    assert 8 < sides.count("first") < 20
    visit.press("back")
    assert visit.card["label"] == sides[-1]
    (tally,) = Visit(box, who="Bo").session.finish().preferences
    assert (tally.arms, tally.wins, tally.ties) == (("alpha", "beta"), (28, 0), 1)


def test_a_wrong_expected_value_is_listed_with_its_line_until_it_is_edited(two):
    two.edit("data/datasets/g.jsonl", '{"id": "i3"', '\n{"id": "i3"')
    visit = Visit(two, "all-wrong")
    item = visit.item
    visit.press("wrong", note="should be no")
    assert (visit.item, visit.card["remark"], visit.progress) == (item, "should be no", (1, 0, 2))
    (remark,) = visit.session.finish().wrong_expected
    assert remark.place == f"data/datasets/g.jsonl line {int(item[1:]) + 2}"
    assert (remark.id, remark.expected, remark.note) == (item, "yes", "should be no")
    assert Visit(two).screen["to_fix"] == 1
    two.edit(
        "data/datasets/g.jsonl",
        f'q{item[1:]}", "expected": "yes"',
        f'q{item[1:]}", "expected": "no"',
    )
    assert visit.session.finish().wrong_expected == []


def test_nobody_labels_without_a_name(box, monkeypatch):
    monkeypatch.delenv("GIT_AUTHOR_NAME")
    box.goal(3)
    box.answer("alpha", right(1, 3))
    assert box.error("review", "--no-open")["code"] == "no-name"


def test_only_the_app_needs_the_extra(two, monkeypatch):
    monkeypatch.delitem(sys.modules, "evh.review.server", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert ".[review]" in two.error("review", "--no-open")["fix"]
    two.evh("review", "--to", "sheet.csv")


@pytest.mark.slow
def test_the_server_answers_only_its_own_page(two):
    with App(two) as app:
        port = app.origin.rpartition(":")[2]
        task = app.post(action="open").json()["card"]["task"]
        giving = {"action": "label", "task": task, "value": "yes"}
        refused = [
            app.client.get("/"),
            app.client.get(app.address, headers={"Host": f"elsewhere.example:{port}"}),
            app.post("/expected", token=""),
            app.post(token="", **giving),
            app.post(token="é" + app.token[1:], **giving),
            app.post(headers={"Origin": "http://elsewhere.example"}, **giving),
            app.post(headers={"Origin": "http://127.0.0.1:1"}, **giving),
            app.post(headers={"Origin": "null"}, **giving),
        ]
        assert {response.status_code for response in refused} == {403}
        assert app.post(action="dance").json()["error"]["code"] == "usage"
        assert app.post(action="open").json()["tabs"][0]["done"] == 0
        assert two.error("review", "--no-open", "--port", port)["code"] == "port-taken"
        assert app.post(headers={"Origin": app.origin}, **giving).status_code == 200
        assert "g: 1 label" in app.end()
    assert len(stored(two)) == 1
