"""Chat and HTTP arms against a server that fails as real ones do."""

import shutil
import signal
import subprocess
import time
from contextlib import closing
from email.utils import formatdate

import pytest
from arms import AXIS, chat_arm, python_arm, rows
from model_server import CUT, HANG, TRICKLE, ModelServer, Reply, fails, says
from reply_shapes import ABSENT, ONE_ITEM, WHOLE_RUN, gemini_quota
from sandbox import values_of

from evh.errors import EvhError
from evh.project.endpoints import Endpoint, Pace
from evh.providers.client import headers_for, url_for
from evh.providers.failures import CallFailure, from_exception, from_status
from evh.providers.http import HttpClient
from evh.providers.output import Output
from evh.running.prompts import check_template
from evh.running.runner import Runner

FOR_OPENAI = {
    "OPENAI_API_KEY": "meant-for-openai",
    "OPENAI_ORG_ID": "org-1",
    "OPENAI_PROJECT_ID": "proj-1",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway-Key: g: 1\nX-Team: a",
}


def http_arm(box, server, items=4, more=""):
    box.goal(items, f'{AXIS}[arms.a]\nurl = "{server.url}"\n{more}')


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


@pytest.mark.sweep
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
        http_arm(box, server)
    fine = says("yes") if kind == "chat" else Reply("yes")
    server.answer = lambda request: reply if request.prompt == "q1" else fine
    box.evh("run", "--retries", 2, "--timeout", 1 if reply == HANG else 60)
    assert rows(box)["i1"]["error"]["code"] == code
    assert len(server.tries("q1")) == tries
    measure = box.view()["arms"][0]["measures"]["correct"]
    assert (measure["value"], measure["n"], measure["unscored"]) == (1, 3, 1)


def test_a_truncated_reply_is_scored_on_request_and_never_bought_again(box, server):
    server.answer = lambda request: says("yes", finish="length")
    chat_arm(box, server, 1)
    box.evh("run")
    assert box.json("run")["written"] == []
    chat_arm(box, server, 1, "keep_truncated = true")
    assert values_of(box.json("run")["view"]) == {"a": 1}


@pytest.mark.slow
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


def test_an_http_arm_gets_no_labels_and_may_report_usage(box, server):
    http_arm(box, server, 1, "config = {k = 1}")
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
    http_arm(box, server, 1)
    view = box.json("run")["view"]
    assert (values_of(view), values_of(view, "tokens")) == ({"a": 1}, {"a": 7})


def test_fewer_outputs_for_a_lower_token_limit_names_that_limit(box, server):
    chat_arm(box, server, 1)
    server.answer = lambda request: says("yes")
    box.evh("run")
    server.answer = lambda request: says("y", finish="length")
    assert box.error("run", "--again")["fix"].startswith("raise the arm's token limit")


def test_each_shape_of_reply_is_an_answer_or_its_own_gap(box, server):
    shapes = {f"q{n}": shape for n, shape in enumerate(ONE_ITEM.values())}
    chat_arm(box, server, len(shapes))
    server.answer = lambda request: shapes[request.prompt].reply
    gaps = box.json("run", "--retries", 1, "--concurrency", 1)["view"]["arms"][0]["gaps"]
    assert gaps["refused"] == 3
    stored = rows(box)
    for n, (name, shape) in enumerate(ONE_ITEM.items()):
        row = stored[f"i{n}"]
        got = row.get("error", {}).get("code"), row.get("output", ABSENT)
        assert (*got, len(server.tries(f"q{n}"))) == shape[2:], name
        if shape.code and shape.output is not ABSENT:
            assert row["call"]["tokens"] == 1100, name

    server.requests.clear()
    box.evh("run", "--retries", 0)
    settled = (None, "truncated", "filtered", "refused")
    assert {request.prompt for request in server.requests} == {
        prompt for prompt, s in shapes.items() if s.code not in settled or s.output is ABSENT
    }


@pytest.mark.sweep
@pytest.mark.parametrize("name", WHOLE_RUN)
def test_a_failure_that_no_call_would_escape_stops_the_run_and_loses_nothing(box, server, name):
    chat_arm(box, server, 20)
    shape = WHOLE_RUN[name]
    server.answer = lambda request: says("yes") if len(server.requests) <= 5 else shape.reply
    assert box.error("run", "--concurrency", 1)["code"] == shape.code
    assert len(server.requests) == 6
    server.answer = lambda request: says("yes")
    assert box.json("run")["plan"][0]["calls"] == 15


@pytest.mark.slow
def test_an_error_of_an_adapters_own_sdk_is_read_from_its_body(box, server):
    source = f"""
        from openai import OpenAI
        client = OpenAI(api_key="k", base_url="{server.url}", max_retries=0)
        def run(item, config):
            client.chat.completions.create(model="m", messages=[{{"content": item.input}}])
        """
    python_arm(box, source, 20)
    server.answer = lambda request: WHOLE_RUN["insufficient_quota"].reply
    assert box.error("run")["code"] == "out-of-credit"
    assert len(server.requests) == 1


def test_an_exception_with_only_a_status_is_read_from_its_text():
    error = RuntimeError("insufficient_quota")
    error.status_code = 429
    assert from_exception(error).code == "out_of_credit"


def test_the_finish_reason_and_the_reasoning_are_kept_and_redacted(box, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k-123456789")
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    replies = {
        "q0": says("yes", reasoning_content="The key is k-123456789."),
        "q1": says(None, "length", reasoning="Hm"),
        "q2": says([thought, {"type": "text", "text": "yes"}]),
    }
    server.answer = lambda request: replies[request.prompt]
    chat_arm(box, server, 3, 'api_key_env = "MY_KEY"')
    box.evh("run")
    first, *others = [(row["finish_reason"], row["reasoning"]) for row in rows(box).values()]
    assert first[1].startswith("The key is ")
    assert others == [("length", "Hm"), ("stop", "Hm")]
    assert b"k-123456789" not in b"".join(box.files("data/**/*").values())


def test_a_long_wait_says_when_to_resume(box, server):
    chat_arm(box, server, 1)
    server.answer = lambda request: fails(429, Retry_After=formatdate(time.time() + 7200))
    before = time.time()
    fix = box.error("run")["fix"]
    resume = time.mktime(time.strptime(fix[len("wait until ") :][:16], "%Y-%m-%d %H:%M"))
    assert before + 7199 <= resume <= time.time() + 7320


@pytest.mark.slow
def test_geminis_retry_delay_is_waited_for_even_after_the_last_try(box, server):
    chat_arm(box, server, 2)
    server.answer = lambda r: gemini_quota("Minute", "0.3s") if r.prompt == "q0" else says("yes")
    box.evh("run", "--retries", 0, "--concurrency", 1)
    first, second = server.requests
    assert second.at - first.at >= 0.3


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (500, 4)])
def test_first_calls_that_all_fail_alike_stop_the_run(box, server, status, tries):
    chat_arm(box, server, 100)
    server.answer = lambda request: fails(status, "temperature is not supported")
    error = box.error("run", "--concurrency", 1)
    assert error["code"] == "calls-fail"
    assert "all 8 items" in error["message"]
    assert "temperature is not supported" in error["message"]
    assert len(server.requests) == 8 * tries
    assert box.files("data/runs/**/*") == {}


def test_items_that_always_fail_do_not_stop_a_top_up(box, server):
    chat_arm(box, server, 10)
    server.answer = lambda request: says("yes") if request.prompt == "q0" else fails(400)
    box.evh("run", "--concurrency", 1)
    assert box.json("run")["plan"][0]["failed"] == 9


@pytest.mark.parametrize(
    ("code_of", "has_worked", "finishes"),
    [
        (lambda n: "rejected", False, False),
        (lambda n: "rejected" if n < 40 else None, False, True),
        (lambda n: "rejected" if n % 2 else "empty_reply", False, True),
        (lambda n: "refused", False, True),
        (lambda n: "rejected", True, True),
        (lambda n: "connection_error", True, False),
    ],
)
def test_only_a_broken_set_up_stops_a_run(code_of, has_worked, finishes):
    def call(key):
        if code := code_of(int(key)):
            raise CallFailure(code, "no")
        return Output(key)

    kept = []
    runner = Runner(call, kept.append, Pace(), has_worked=has_worked)
    assert runner.run("", map(str, range(50))) == finishes
    assert len(kept) == len({each.key for each in kept}) == (50 if finishes else 8)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("keys", "gets_them"),
    [
        ('base_url = "{}"', False),
        ('base_url = "{}"\napi_key_env = "MY_KEY"', False),
        ('base_url = "{}"\napi_key_env = "OPENAI_API_KEY"', True),
        ("", True),
    ],
)
def test_openais_headers_go_only_where_its_key_goes(box, server, monkeypatch, keys, gets_them):
    for name, value in (FOR_OPENAI | {"OPENAI_BASE_URL": server.url, "MY_KEY": "mine"}).items():
        monkeypatch.setenv(name, value)
    box.goal(1, f'{AXIS}[arms.a]\nmodel = "m"\n{keys.format(server.url)}')
    box.evh("run")
    (request,) = server.requests
    names = ("openai-organization", "openai-project", "x-gateway-key", "x-team")
    got = [request.headers.get(name) for name in names]
    if gets_them:
        assert (request.key, got) == ("Bearer meant-for-openai", ["org-1", "proj-1", "g: 1", "a"])
    else:
        assert (request.key, got) == ("Bearer mine" if "MY" in keys else "Bearer none", [None] * 4)


def test_the_address_is_the_goal_files_or_the_environments_or_openais(monkeypatch):
    plain, own = Endpoint(model="m"), Endpoint(model="m", base_url="http://own.invalid/v1/?v=1")
    assert url_for(plain, "embeddings") == "https://api.openai.com/v1/embeddings"
    assert plain.chosen_digest() is None
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    usual = plain.chosen_digest()
    monkeypatch.setenv("OPENAI_BASE_URL", "http://other.invalid")
    assert url_for(plain, "embeddings") == "http://other.invalid/embeddings"
    assert len({usual, plain.chosen_digest(), None}) == 3
    assert url_for(own, "embeddings") == "http://own.invalid/v1/embeddings?v=1"
    assert own.chosen_digest() is None


@pytest.mark.parametrize(
    ("name", "value"), [("OPENAI_BASE_URL", "localhost:80"), ("OPENAI_CUSTOM_HEADERS", "X: é")]
)
def test_a_variable_that_cannot_be_used_is_named(monkeypatch, name, value):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    monkeypatch.setenv(name, value)
    with pytest.raises(EvhError, match=name):
        url_for(Endpoint(model="m"), ""), headers_for(Endpoint(model="m"))


def test_a_proxy_in_the_environment_is_used(server, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    with closing(HttpClient(server.url, {}, 60)) as client:
        client.post(b"{}")
    assert server.requests[0].path == server.url  # Only a proxy is sent the whole address.


@pytest.mark.sweep
@pytest.mark.parametrize("status", [307, 308])
def test_a_redirect_that_keeps_the_post_is_followed(box, server, monkeypatch, status):
    monkeypatch.setenv("MY_KEY", "k-123456789")
    http_arm(box, server, 1, 'api_key_env = "MY_KEY"')
    moved = Reply("", status, {"Location": "/v2"})
    server.answer = lambda request: Reply("yes") if request.path == "/v2" else moved
    assert values_of(box.json("run")["view"]) == {"a": 1}
    first, second = server.requests
    assert (second.body, second.key) == (first.body, "Bearer k-123456789")


@pytest.mark.sweep
@pytest.mark.parametrize("arm", [http_arm, chat_arm])
@pytest.mark.parametrize(
    ("status", "host", "calls"),
    [(301, "127.0.0.1", 1), (303, "127.0.0.1", 1), (307, "localhost", 1), (308, "127.0.0.1", 6)],
)
def test_any_other_redirect_stops_the_run_and_is_named(box, server, arm, status, host, calls):
    arm(box, server)
    target = f"http://{host}:{server.server_port}/v2"
    server.answer = lambda request: Reply("", status, {"Location": target})
    error = box.error("run", "--concurrency", 1)
    assert (error["code"], len(server.requests)) == ("redirected", calls)
    assert target in error["message"]


@pytest.mark.slow
def test_a_time_out_closes_a_call_that_trickles(server):
    server.answer = lambda request: TRICKLE
    with closing(HttpClient(server.url, {}, 0.5)) as client:
        with pytest.raises(CallFailure) as raised:
            client.post(b"{}")
        assert raised.value.code == "timeout"
        assert server.hung_up.acquire(timeout=30)


def test_an_interruption_closes_the_calls_in_flight(server, monkeypatch):
    def call(key):
        return Output(client.post(b"{}") if key == "slow" else server.trickling.acquire(timeout=30))

    def interrupt(outcome):
        raise KeyboardInterrupt

    monkeypatch.setattr("evh.running.runner._GRACE_SECONDS", 0)
    server.answer = lambda request: TRICKLE
    with pytest.raises(KeyboardInterrupt), closing(HttpClient(server.url, {}, 600)) as client:
        Runner(call, interrupt, Pace(concurrency=2)).run("", ["slow", "quick"])
    assert server.hung_up.acquire(timeout=30)


@pytest.mark.slow
@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_call_and_keeps_the_answers(box, server, how, code):
    chat_arm(box, server, 3)
    server.answer = lambda request: TRICKLE if request.prompt == "q2" else says("yes")
    with box.spawn("run", "--concurrency", 1) as process:
        assert server.trickling.acquire(timeout=60)
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert server.hung_up.acquire(timeout=30)
    assert box.json("run", "--dry-run")["plan"][0]["calls"] == 1


def test_a_field_without_input_before_it_is_refused_before_any_call(box, server):
    chat_arm(box, server, 2, 'prompt = "Does {input.fact} show {claim}?"')
    inputs = [{"fact": "f"}, {"fact": "f", "claim": "c"}]
    items = ({"id": f"i{n}", "input": given, "expected": "yes"} for n, given in enumerate(inputs))
    box.write_rows("data/datasets/g.jsonl", items)
    error = box.error("run")
    assert (error["code"], server.requests) == ("bad-prompt", [])
    assert error["fix"].startswith("write {input.claim}")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("{{ claim }}", "{input.claim}"),
        ("{{item.claim}}", "{input.claim}"),
        ("{claim.text}", "{input.claim.text}"),
        ("{input['claim']}", "{input.claim}"),
        ("{ input }", "{input}"),
        ("{claim!r}", "{input.claim}"),
        ("{claim:.200}", "{input.claim}"),
        ("{{ claim | join(', ') }}", "{input.claim}"),
        ("{claim|fact} {claim: true} {your view of the claim}", None),
        ('{"claim": true} {answer} {} {{ input.claim }} {id}', None),
    ],
)
def test_other_tools_placeholders_are_refused_and_plain_braces_are_not(written, meant):
    try:
        check_template(["{input.fact}", written], "the arm", [{"fact": 1, "claim": 2, "id": 3}])
    except EvhError as error:
        assert error.finding.fix.startswith(f"write {meant};")
    else:
        assert meant is None


@pytest.mark.parametrize("written", ["{the claim}", "{input.the claim}"])
def test_a_field_with_a_space_in_its_name_is_not_sent_unfilled(written):
    with pytest.raises(EvhError, match="would be sent unfilled"):
        check_template(["{input.fact}", written], "the arm", [{"fact": 1, "the claim": 2}])


def judged_goal(box, server, items, more=""):
    judge = f'[judge]\nmodel = "j"\nbase_url = "{server.url}"\n'
    box.goal(items, f'[[axis]]\nmeasure = "score"\n{judge}{more}')
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:relevance")


def test_a_judges_refusal_is_not_paid_for_again(box, server):
    judged_goal(box, server, 1)
    box.answer("a", ["yes"])
    server.answer = lambda request: says(None, refusal="No.")
    box.evh("judge", code=None)
    box.evh("judge", code=None)
    assert len(server.requests) == 1


def test_a_judge_that_asks_for_a_long_wait_is_left_alone(box, server):
    box.write("a.py", "def run(item, config):\n    return str(config)")
    judged_goal(box, server, 3, '[arms.a]\nadapter = "a.py"\ngrid = {n = [1, 2]}')
    server.answer = lambda request: fails(429, Retry_After=3600)
    notes = box.json("run", "--concurrency", 1, code=None)["notes"]
    assert len(server.requests) == 1
    assert any(note["fix"].startswith("wait until 2") for note in notes)


def test_one_items_cookie_does_not_reach_the_next(server):
    server.answer = lambda request: Reply("yes", headers={"Set-Cookie": "session=1"})
    with closing(HttpClient(server.url, {}, 60)) as client:
        client.post(b"{}"), client.post(b"{}")
    assert "cookie" not in server.requests[1].headers


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_is_checked_and_a_time_out_closes_it(tmp_path, monkeypatch):
    pem = tmp_path / "loopback.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def failure():
        with closing(HttpClient(server.url, {}, 1)) as client, pytest.raises(CallFailure) as raised:
            client.post(b"{}")
        return raised.value

    with closing(ModelServer(pem)) as server:
        server.answer = lambda request: TRICKLE
        assert "CERTIFICATE_VERIFY_FAILED" in failure().reason
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert failure().code == "timeout"
        assert server.hung_up.acquire(timeout=30)
