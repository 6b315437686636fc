"""Chat and HTTP arms against a server that fails as real ones do."""

from email.utils import formatdate

import pytest
from arms import AXIS, chat_arm, rows
from model_server import CUT, HANG, Reply, fails, says
from sandbox import codes, values_of

from evh.providers.failures import from_status


def test_a_chat_arm_needs_only_the_goal_file(box, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k-123456789")
    box.write("prompt.txt", 'Q: {input} as {"json": true}')
    more = (
        'api_key_env = "MY_KEY"\nprompt_file = "prompt.txt"\nsystem = "Be brief"\nconfig = '
        "{temperature = 0}"
    )
    chat_arm(box, server, 1, more)
    assert values_of(box.json("run")["view"]) == {"a": 1}
    (request,) = server.requests
    assert (request.path, request.key) == ("/v1/chat/completions", "Bearer k-123456789")
    assert request.body == {
        "model": "m",
        "temperature": 0,
        "messages": [
            {"role": "system", "content": "Be brief"},
            {"role": "user", "content": 'Q: q0 as {"json": true}'},
        ],
    }
    assert b"127.0.0.1" not in b"".join(box.files("data/runs/**/*").values())


def test_openais_key_goes_to_no_other_server_unasked(box, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    chat_arm(box, server, 1)
    box.evh("run")
    assert server.requests[0].key == "Bearer none"


@pytest.mark.parametrize("kind", ["chat", "http"])
@pytest.mark.parametrize(
    ("reply", "code", "tries"),
    [
        (fails(429), "rate_limited", 3),
        (fails(500), "server_error", 3),
        (fails(400), "rejected", 1),
        (CUT, "connection_error", 3),
        (HANG, "timeout", 3),
    ],
)
def test_a_failed_item_is_a_typed_gap_and_the_run_goes_on(box, server, kind, reply, code, tries):
    if kind == "chat":
        chat_arm(box, server)
    else:
        box.goal(4, f'{AXIS}[arms.a]\nurl = "{server.url}"')
    fine = says("yes") if kind == "chat" else Reply("yes")
    server.answer = lambda request: reply if request.prompt == "q1" else fine
    box.evh("run", "--retries", 2, "--timeout", 1.5 if reply == HANG else 60)
    assert rows(box)["i1"]["error"]["code"] == code
    assert len(server.tries("q1")) == tries
    measure = box.view()["arms"][0]["measures"]["correct"]
    assert (measure["value"], measure["n"], measure["unscored"]) == (1, 3, 1)


@pytest.mark.parametrize(
    ("reply", "code", "kept"),
    [
        (says(""), "empty_reply", ""),
        (says(None), "empty_reply", ""),
        (says("ye", finish="length"), "truncated", "ye"),
        (says("ye", finish="content_filter"), "filtered", "ye"),
        (Reply({"choices": []}), "bad_reply", None),
        (Reply(b"<html>busy</html>"), "bad_reply", None),
    ],
)
def test_a_reply_of_no_use_is_a_gap_that_keeps_what_was_paid_for(box, server, reply, code, kept):
    chat_arm(box, server, 1)
    server.answer = lambda request: reply
    box.evh("run")
    row = rows(box)["i0"]
    assert (row["error"]["code"], row.get("output")) == (code, kept)
    assert values_of(box.view()) == {"a": None}


def test_a_truncated_reply_is_scored_on_request_and_never_bought_again(box, server):
    server.answer = lambda request: says("yes", finish="length")
    chat_arm(box, server, 1)
    box.evh("run")
    assert box.json("run")["written"] == []
    chat_arm(box, server, 1, "keep_truncated = true")
    assert values_of(box.json("run")["view"]) == {"a": 1}


def test_a_retry_waits_as_long_as_the_server_asks(box, server):
    chat_arm(box, server, 1)
    server.answer = lambda r: says("yes") if server.requests[1:] else fails(429, Retry_After="0.4")
    assert values_of(box.json("run")["view"]) == {"a": 1}
    first, second = server.requests
    assert second.at - first.at >= 0.4


def test_retry_after_may_be_a_date():
    assert from_status(503, {"retry-after": formatdate(0, usegmt=True)}, "").retry_after == 0
    assert from_status(503, {"retry-after": formatdate(4e9, usegmt=True)}, "").retry_after > 1e9
    assert from_status(429, {"retry-after": "soon"}, "").retry_after is None


@pytest.mark.parametrize(
    ("reply", "code"),
    [(fails(401), "unauthorized"), (fails(429, "insufficient_quota"), "out-of-credit")],
)
def test_a_wrong_key_stops_the_run_at_once_and_loses_nothing(box, server, reply, code):
    chat_arm(box, server, 50)
    server.answer = lambda request: says("yes") if len(server.requests) <= 5 else reply
    assert box.error("run", "--concurrency", 1)["code"] == code
    assert len(server.requests) == 6
    server.answer = lambda request: says("yes")
    assert box.json("run")["plan"][0]["calls"] == 45


def test_no_key_and_no_llm_are_refused_before_any_call(box, server, monkeypatch):
    chat_arm(box, server, 1, 'api_key_env = "ABSENT_KEY"')
    assert box.error("run")["fix"] == "export ABSENT_KEY=..."
    chat_arm(box, server, 1)
    monkeypatch.setenv("EVH_NO_LLM", "1")
    assert box.error("run")["code"] == "no-llm"
    assert server.requests == []


@pytest.mark.parametrize("prompt", ["Say {expected}", "Say something"])
def test_a_prompt_that_wants_labels_or_no_input_is_refused(box, server, prompt):
    chat_arm(box, server, 1, f'prompt = "{prompt}"')
    assert box.error("run")["code"] == "bad-prompt"


def test_cost_comes_from_the_goal_then_the_price_list_and_is_otherwise_unknown(box, server):
    def call(model, more=""):
        chat_arm(box, server, 1, more, model)
        box.evh("run", "--again")
        return rows(box)["i0"]["call"]

    assert call("m", "[prices.m]\ninput = 2\noutput = 10")["cost_usd"] == pytest.approx(0.003)
    assert call("gpt-4o-mini")["cost_usd"] == pytest.approx((1000 * 0.15 + 100 * 0.6) / 1e6)
    assert call("unheard-of").keys() == {"seconds", "tokens", "input_tokens", "output_tokens"}
    server.answer = lambda request: says("yes", usage=None)
    assert call("gpt-4o-mini").keys() == {"seconds"}
    assert "cost_usd" not in box.view()["arms"][0]["measures"]


def test_a_budget_stops_before_the_next_call_and_keeps_what_it_has(box, server):
    chat_arm(box, server, 10, "[prices.m]\ninput = 1000\noutput = 0")
    reply = box.json("run", "--budget", 3.5)
    assert len(server.requests) == 3
    assert "budget" in codes(reply["notes"])
    assert reply["view"]["arms"][0]["gaps"] == {"not_run": 7}
    assert box.json("run")["plan"][0]["calls"] == 7


def test_a_budget_cannot_be_kept_with_an_unknown_cost(box, server):
    chat_arm(box, server, 10)
    assert "unknown-cost" in codes(box.json("run", "--budget", 100)["notes"])
    assert len(server.requests) == 1


def test_an_http_arm_gets_no_labels_and_may_report_usage(box, server):
    box.goal(1, f'{AXIS}[arms.a]\nurl = "{server.url}"\nconfig = {{k = 1}}')
    server.answer = lambda request: Reply({"output": "yes", "usage": {"cost_usd": 0.25}})
    assert values_of(box.json("run")["view"], "cost_usd") == {"a": 0.25}
    assert server.requests[0].body == {"id": "i0", "input": "q0", "config": {"k": 1}}


def test_content_in_parts_is_its_text(box, server):
    parts = [
        {"type": "thinking", "text": "Hm"},
        *({"type": "text", "text": t} for t in ("y", "es")),
    ]
    server.answer = lambda request: says(parts)
    chat_arm(box, server, 1)
    assert values_of(box.json("run")["view"]) == {"a": 1}


def test_usage_may_have_openais_names_and_other_keys(box, server):
    usage = {"prompt_tokens": 3, "completion_tokens": 4, "cached": 1}
    server.answer = lambda request: Reply({"output": "yes", "usage": usage})
    box.goal(1, f'{AXIS}[arms.a]\nurl = "{server.url}"')
    view = box.json("run")["view"]
    assert (values_of(view), values_of(view, "tokens")) == ({"a": 1}, {"a": 7})


def test_fewer_outputs_for_a_lower_token_limit_names_that_limit(box, server):
    chat_arm(box, server, 1)
    server.answer = lambda request: says("yes")
    box.evh("run")
    server.answer = lambda request: says("y", finish="length")
    assert box.error("run", "--again")["fix"].startswith("raise the arm's token limit")
