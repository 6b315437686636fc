import re
import signal
import threading

import pytest
from arms import COUNTING, record, rows
from model_server import embeds, fails, says
from sandbox import codes, values_of

import evh

RUBRIC = """
criteria:
  - {name: same, grader: exact, weight: 1}
  - {name: kind, grader: judge, description: It is kind., range: [1, 5], levels: {1: rude, 5: warm}}
"""


@pytest.fixture
def judged(box, server):
    """A goal of three items with a rubric that uses a judge, and no run yet."""
    box.goal(3)
    box.write("rubric.yaml", RUBRIC)
    box.write("a.py", COUNTING)
    box.write(
        "data/goals/g.toml",
        f"""
        dataset = "g"
        scorer = "rubric.yaml"
        [arms.a]
        adapter = "a.py"
        [judge]
        model = "j"
        base_url = "{server.url}"
        """,
    )
    server.answer = lambda request: says("Score: 0.5" if "q0" in request.prompt else "1")
    return box


def set_key(box, line):
    box.edit("data/goals/g.toml", 'dataset = "g"', f'{line}\ndataset = "g"')


def test_a_run_asks_the_judge_and_new_weights_send_no_request(judged, server):
    assert values_of(judged.json("run")["view"]) == {"a": pytest.approx(11 / 12)}
    assert "It is kind.\n0: rude\n1: warm" in server.requests[0].prompt
    assert (
        judged.json("show", "--item", "i0")["items"][0]["answers"][0]["judgements"][0]["replies"][
            0
        ]["reply"]
        == "Score: 0.5"
    )
    judged.edit("rubric.yaml", "weight: 1", "weight: 0")
    assert values_of(judged.json("score-preview")["after"]) == {"a": pytest.approx(5 / 6)}
    (path,) = judged.json("rescore")["written"]
    assert path.startswith("data/runs-judged/")
    assert judged.json("judge")["calls"] == 0
    assert judged.json("validate", "--recompute")["recomputed"] == 1
    assert len(server.requests) == 3
    assert list((judged.root / ".git/evh").rglob("*.jsonl")) == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("rubric.yaml", "It is kind", "It is brief"),
        ("data/goals/g.toml", '"j"', '"k"'),
        ("data/goals/g.toml", '"j"', '"j"\nparameters = {seed = 1}'),
    ],
)
def test_a_new_prompt_model_or_parameter_needs_replies_that_only_judge_buys(
    judged, server, file, old, new
):
    before = judged.json("run")["view"]["arms"][0]
    judged.edit(file, old, new)
    for command in ("score-preview", "rescore"):
        (note,) = judged.json(command)["notes"]
        assert note["message"].startswith("3 replies are lacking")
    assert judged.json("judge", "--dry-run")["calls"] == 3
    assert judged.view()["arms"][0]["record"] == before["record"]
    assert len(server.requests) == 3
    assert judged.json("judge")["calls"] == 3
    assert judged.view()["arms"][0]["scorer"] != before["scorer"]


@pytest.mark.slow
def test_arms_that_answered_alike_share_replies_and_an_import_buys_none(judged, server):
    judged.answer("b", ["yes"] * 3)
    judged.answer("c", ["yes", "yes", "no"])
    assert server.requests == []
    assert judged.json("judge", "--dry-run")["calls"] == judged.json("judge")["calls"] == 4


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("trouble", "code"),
    [
        ("no key", "not_configured"),
        ("no llm", "not_configured"),
        (fails(500), "judge_error"),
        (fails(401), "judge_error"),
        (says("On a scale of 0 to 1, I'd say 0.8"), "unparseable"),
        (says("0.", finish="length"), "unparseable"),
    ],
)
def test_a_skipped_judge_is_loud_typed_and_never_a_number(
    judged, server, monkeypatch, trouble, code
):
    if trouble == "no key":
        judged.edit("data/goals/g.toml", '"j"', '"j"\napi_key_env = "ABSENT_KEY"')
    elif trouble == "no llm":
        monkeypatch.setenv("EVH_NO_LLM", "1")
    server.answer = lambda request: trouble
    view = judged.json("run")["view"]
    assert (values_of(view), values_of(view, "same")) == ({"a": None}, {"a": 1})
    assert view["arms"][0]["flags"]["judge_skipped"] == 3
    facts = rows(judged, "scores")["i0"]["diagnostics"]
    assert (facts["judge_skipped"], facts["judge_skip_code"]) == (True, code)
    assert facts["judge_skip_reason"] in judged.evh("goals").err
    assert judged.json("rescore")["written"] == []


@pytest.mark.slow
def test_judge_asks_again_only_where_it_failed(judged, server):
    server.answer = lambda request: fails(400) if "q1" in request.prompt else says("1")
    judged.evh("run")
    judged.edit("rubric.yaml", "weight: 1", "weight: 2")
    assert len(judged.json("rescore")["written"]) == 1
    assert judged.json("judge")["written"] == []
    server.answer = lambda request: says("1")
    assert judged.json("judge")["calls"] == 1
    assert judged.view()["arms"][0]["gaps"] == {}


@pytest.mark.slow
def test_a_dead_judge_never_replaces_a_judged_result_unasked(judged, server):
    judged.evh("run")
    judged.edit("rubric.yaml", "It is kind", "It is brief")
    server.answer = lambda request: fails(400) if "q1" in request.prompt else says("1")
    reply = judged.json("judge")
    assert (reply["written"], reply["held_back"], reply["lacking"]) == ([], ["a"], 1)
    assert judged.json("judge", "--keep-going")["calls"] == 1
    assert judged.view()["arms"][0]["flags"]["judge_skipped"] == 1


@pytest.mark.slow
def test_a_required_judge_fails_the_command_and_the_run_is_still_stored(judged, server):
    set_key(judged, "judge_required = true")
    server.answer = lambda request: fails(500)
    reply = judged.json("run", code=2)
    assert reply["error"]["code"] == "judge_required_unmet"
    assert record(judged, reply["written"][0])["evaluation_error"]["code"] == "judge_required_unmet"
    for command in ("judge", "rescore", "score-preview"):
        assert judged.error(command)["code"] == "judge_required_unmet"
    server.answer = lambda request: says("1")
    judged.evh("judge")
    assert values_of(judged.view()) == {"a": 1}
    assert issubclass(evh.JudgeRequiredError, RuntimeError)


@pytest.mark.slow
def test_replies_survive_a_kill(judged, server):
    judged.answer("b", ["x", "y", "z"])
    third = threading.Event()

    def answer(request):
        if len(server.requests) == 3:
            third.set()
            return "hang"
        return says("1")

    server.answer = answer
    with judged.spawn("judge", "--concurrency", 1) as process:
        assert third.wait(60)
        process.send_signal(signal.SIGKILL)
    assert judged.json("judge")["calls"] == 1


def test_a_budget_covers_the_judge(judged, server):
    judged.edit("data/goals/g.toml", "[judge]", "[prices.j]\ninput = 1000\noutput = 0\n[judge]")
    judged.answer("b", ["x", "y", "z"])
    reply = judged.json("judge", "--budget", 2)
    assert (reply["calls"], reply["cost_usd"], reply["lacking"]) == (2, 2, 1)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "body",
    [
        "return float(judge(output))",
        "try:\n        return float(judge(output))\n    except Exception:\n        return 83.97",
        "return graders.rating(judge, output) * 100",
    ],
)
def test_a_python_scorer_cannot_hide_a_dead_judge(judged, server, body):
    judged.write("s.py", f"from evh import graders\ndef score(item, output, judge):\n    {body}")
    judged.edit("data/goals/g.toml", "rubric.yaml", "s.py")
    server.answer = lambda request: fails(400)
    (arm,) = judged.json("run")["view"]["arms"]
    assert (arm["measures"]["score"]["value"], arm["gaps"]) == (None, {"judge_error": 3})


def test_one_reply_may_lead_to_another_prompt_but_chance_may_not(judged, server):
    judged.write("s.py", "def score(item, output, judge):\n    return float(judge(judge(item.id)))")
    judged.edit("data/goals/g.toml", "rubric.yaml", "s.py")
    server.answer = lambda request: says(
        "0.25" if request.prompt[0] == "?" else f"?{request.prompt}"
    )
    assert values_of(judged.json("run")["view"]) == {"a": 0.25}
    judged.write(
        "s.py", "import uuid\ndef score(item, output, judge):\n    return len(judge(uuid.uuid4()))"
    )
    assert judged.error("judge")["code"] == "unsteady-prompt"
    assert len(server.requests) == 6 + 3


def test_an_injected_judge_is_in_the_id_and_its_exceptions_are_skips(box):
    box.goal(3)
    box.write(
        "j.py",
        "def judge(prompt):\n    return {'q0': '104%', 'q1': "
        "'8/10'}[prompt.split('<question>')[1][1:3]]",
    )
    box.write(
        "data/goals/g.toml",
        'dataset = "g"\nscorer = "builtin:relevance"\n[judge]\nfunction = "j.py"',
    )
    box.answer("a", "xyz")
    box.evh("judge")
    (arm,) = box.view()["arms"]
    assert (arm["measures"]["score"]["value"], arm["flags"]) == (
        0.9,
        {"clamped": 1, "judge_skipped": 1},
    )
    box.edit("j.py", "8/10", "9/10")
    assert box.view()["arms"][0]["stale"] == ["scorer"]


def test_a_retrieving_system_is_judged_on_its_own_context(judged, server):
    judged.write(
        "rubric.yaml",
        "criteria: [{name: f, grader: faithfulness}, {name: r, grader: context_recall}]",
    )
    set_key(judged, 'answer_field = "said"\ncontext_field = "found.docs"')
    judged.write_rows(
        "data/datasets/g.jsonl",
        [
            {"id": f"i{n}", "input": "q", "expected": "gold", "context": "the item's"}
            for n in (0, 1)
        ],
    )
    judged.answer("b", [{"said": "A", "found": {"docs": ["d1", "d2"]}}, {"said": "A"}])
    judged.evh("judge", "--concurrency", 1)
    faithful, recall = (request.prompt for request in server.requests)
    assert "<context>\nd1\n\nd2\n</context>\n\n<answer>\nA\n</answer>" in faithful
    assert "<reference>\ngold" in recall
    assert "the item's" not in faithful + recall
    assert rows(judged, "scores", "b")["i1"]["gaps"]["f"]["code"] == "no_context"


def test_remote_cosines_are_stored_like_replies_and_no_judge_is_called(judged, server):
    judged.edit("data/goals/g.toml", "rubric.yaml", "builtin:answer_correctness")
    judged.edit(
        "data/goals/g.toml",
        "[judge]",
        f'[embeddings]\nmodel = "e"\nbase_url = "{server.url}"\n[judge]',
    )
    judged.edit("data/datasets/g.jsonl", "yes", "aaa")
    server.answer = embeds
    judged.answer("b", ["aaabbbb", "a", ""])
    assert "no_embeddings" in judged.view()["arms"][0]["gaps"]
    judged.evh("judge")
    assert [row["measures"]["score"] for row in rows(judged, "scores", "b").values()] == [0.6, 1, 0]
    assert codes(judged.json("rescore")["notes"]) == []
    assert [request.path for request in server.requests] == ["/v1/embeddings"] * 2


def test_scorers_names_the_setting_that_moved_the_id(judged):
    judged.evh("run")
    judged.edit("data/goals/g.toml", '"j"', '"another"')
    old, new = judged.json("scorers")["scorers"]
    assert (old["differs"], old["differing_settings"]) == ([], ["judge"])
    assert new["in_working_tree"]
    assert "Differs from the working tree in the setting `judge`." in judged.evh("scorers").out


def test_judge_names_the_failure_that_leaves_it_nothing_to_store(judged, server):
    judged.evh("run")
    judged.edit("data/goals/g.toml", '"j"', '"another"')
    server.answer = lambda request: fails(401, "no such key")
    error = judged.error("judge")
    assert (error["code"], "no such key" in error["message"]) == ("judge-failed", True)
    server.answer = lambda request: fails(400, "too long")
    done = judged.evh("judge")
    assert "too long" in done.err
    assert "would lack replies" in " ".join(done.out.split())


def many(box, server, count, reply):
    """A goal with `count` imported answers, whose judge gives `reply(the item's number)`."""
    box.goal(count)
    table = f'[judge]\nmodel = "j"\nbase_url = "{server.url}"\n'
    box.write("data/goals/g.toml", f'dataset = "g"\nscorer = "builtin:relevance"\n{table}')
    box.answer("a", ["yes"] * count)
    server.answer = lambda request: says(reply(int(re.search(r"q(\d+)", request.prompt)[1])))


@pytest.mark.slow
def test_a_judge_on_its_own_scale_is_stopped_early_and_its_replies_are_kept(box, server):
    many(box, server, 30, lambda n: "1" if n == 0 else "7")
    for _ in range(2):
        error = box.error("judge")
        assert (error["code"], len(server.requests)) == ("judge-unreadable", 8)
    assert "7 of the judge's first 8" in error["message"]
    assert "set `scale`" in error["message"]
    box.edit("data/goals/g.toml", "[judge]", "[judge]\nscale = [1, 10]")
    assert box.json("judge")["calls"] == 22 + 1  # The "1" could have meant either end.
    assert server.requests[-1].prompt.endswith("one number from 1 to 10, and nothing else.")
    assert values_of(box.view()) == {"a": pytest.approx(29 / 30 * 6 / 9)}
    assert box.json("judge")["calls"] == 0
    box.evh("validate", "--recompute")


@pytest.mark.slow
def test_a_few_unreadable_replies_stop_nothing_and_keep_going_asks_for_all(box, server):
    many(box, server, 20, lambda n: "Fine." if n < 3 else "1")
    assert box.json("judge")["calls"] == 20
    box.edit("data/goals/g.toml", '"j"', '"k"')
    server.answer = lambda request: says("Fine.")
    assert box.json("judge", "--keep-going")["calls"] == 20


def test_a_run_keeps_its_outputs_when_one_criterions_replies_are_unreadable(judged, server):
    judged.write_rows("data/datasets/g.jsonl", ({"input": f"q{n}"} for n in range(20)))
    criteria = [f"{{name: {each}, grader: judge, description: {each}}}" for each in ("x", "y", "z")]
    judged.write("rubric.yaml", f"criteria: [{', '.join(criteria)}]")
    server.answer = lambda request: says("Fine." if "criterion: z" in request.prompt else "1")
    reply = judged.json("run")
    assert (len(reply["written"]), len(server.requests)) == (1, 8 * 3)
    assert "not asked, as 8 of the judge's first 8 replies" in judged.evh("goals").err


def test_the_scale_is_asked_for_with_the_levels_on_it(judged, server):
    judged.edit("data/goals/g.toml", "[judge]", "[judge]\nscale = [1, 5]")
    replies = {"q0": "Score: 4/5", "q1": "5.2", "q2": "5.3"}
    server.answer = lambda request: says(replies[re.search(r"q\d", request.prompt)[0]])
    (arm,) = judged.json("run")["view"]["arms"]
    assert "It is kind.\n1: rude\n5: warm" in server.requests[0].prompt
    assert [row["measures"].get("kind") for row in rows(judged, "scores").values()] == [4, 5, None]
    assert arm["flags"]["clamped"] == 1
    judged.edit("data/goals/g.toml", "[1, 5]", "[5, 1]")
    assert "low to high" in judged.error("rescore")["message"]


def test_a_judges_version_asks_again_and_its_defaults_change_nothing(judged):
    judged.evh("run")
    judged.edit("data/goals/g.toml", "[judge]", "[judge]\nversion = 1\nscale = [0, 1]")
    assert judged.view()["arms"][0]["stale"] == []
    judged.edit("data/goals/g.toml", "version = 1", "version = 2")
    assert judged.view()["arms"][0]["stale"] == ["scorer"]
    assert judged.json("judge")["calls"] == 3
