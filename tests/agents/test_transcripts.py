"""Transcripts: how they come in, who reads them, and where they are shown."""

import csv
import json
import sys
from pathlib import Path

import pytest
from model_server import Reply, says
from sandbox import SHARED_DATA, codes, needs_shared_data, values_of

from evh.records.transcripts import as_transcript, calls_of, last_reply

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
COUNT = "def score(item, output, messages):\n    return {'correct': len(messages)}\n"
KEY = "sk-proj-" + "aB3dE6gH9k" * 4


def call(name, arguments, call_id="c1"):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": call_id, "type": "function", "function": function}


CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Weather?"},
    {"role": "assistant", "content": "Looking.", "tool_calls": [call("look", {"city": "Oslo"})]},
    {"role": "tool", "tool_call_id": "c1", "content": "rain"},
    {"role": "user", "content": "Well?"},
    {"role": "assistant", "content": "yes"},
]
ANTHROPIC = {
    "system": "Be brief.",
    "messages": [
        {"role": "user", "content": "Weather?"},
        {
            "role": "assistant",
            "content": [
                {"type": "text", "text": "Looking."},
                {"type": "tool_use", "id": "c1", "name": "look", "input": {"city": "Oslo"}},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "c1",
                    "content": [{"type": "text", "text": "rain"}],
                },
                {"type": "text", "text": "Well?"},
            ],
        },
        {"role": "assistant", "content": "yes"},
    ],
}


def format_2(box):
    box.write("evh.toml", 'store = "data"\nformat = 2\n')


def formats(box):
    return {json.loads(data)["format"] for data in box.files("data/runs*/**/*.json").values()}


def answer(box, item="i0", goal="g"):
    return box.json("show", "--goal", goal, "--item", item)["items"][0]["answers"][0]


def agent(box, body, scorer=COUNT, items=2):
    box.goal(items, '[[axis]]\nmeasure = "correct"\n[arms.a]\nadapter = "a.py"\n', scorer)
    box.write("a.py", f"import evh\nCHAT = {CHAT!r}\ndef run(item, config):\n    {body}\n")


def test_each_providers_shape_gives_the_same_messages():
    assert as_transcript(CHAT) == as_transcript(ANTHROPIC) == CHAT
    items = [
        {"type": "function_call", "call_id": "c1", "name": "look", "arguments": '{"city": "Oslo"}'},
        {"type": "function_call_output", "call_id": "c1", "output": "rain"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "yes"}]},
    ]
    responses = as_transcript(items)
    assert responses[:2] == [CHAT[2] | {"content": None}, CHAT[3]]
    assert last_reply(responses) == "yes"
    assert last_reply(responses[:2])["tool_calls"] == [
        {"name": "look", "arguments": {"city": "Oslo"}}
    ]


def test_no_call_is_lost_for_being_odd():
    thinking = [{"type": "thinking", "thinking": "Hm."}]
    calls = [{"name": "", "arguments": []}, {"name": "a", "arguments": '{"cut'}]
    (kept,) = as_transcript([{"role": "assistant", "content": thinking, "tool_calls": calls}])
    assert calls_of(kept) == [("", []), ("a", '{"cut')]


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("hello", "it is a text"),
        ([CHAT[0], "hello"], "message 2 is a text"),
        ([{"type": "human", "content": "hi"}], "message 1 has no `role`"),
        ([{"role": "assistant", "tool_calls": [{"id": "1"}]}], "a tool call with no `name`"),
    ],
)
def test_an_import_names_what_is_no_transcript(box, value, said):
    box.write_rows("t.jsonl", [{"id": 1, "chat": CHAT}, {"id": 2, "chat": value}])
    message = box.error("import", "t.jsonl", "--messages", "chat")["message"]
    assert "line 2" in message
    assert said in message
    assert not box.files("data/**/*")


def test_a_csv_gives_each_arm_its_transcript_and_its_last_reply(box):
    box.goal(2)
    with (box.root / "t.csv").open("w", newline="") as file:
        rows = [["id", "x", "y"], ["i0", json.dumps(CHAT), json.dumps(ANTHROPIC)]]
        csv.writer(file).writerows([*rows, ["i1", json.dumps(CHAT[:3]), ""]])
    flags = ["t.csv", "--goal", "g", "--messages", "a=x", "--messages", "b=y"]
    assert "needs-format-2" in codes(box.json("import", *flags)["notes"])
    rows = {(row["arm"], row["id"]): row for row in box.json("export")["rows"]}
    assert rows["a", "i0"]["messages"] == rows["b", "i0"]["messages"] == CHAT
    assert [rows["a", each]["output"] for each in ("i0", "i1")] == ["yes", "Looking."]
    assert rows["b", "i1"]["unscored"] == ["correct"]
    assert box.json("import", *flags)["goals"][0]["unchanged"] == ["a", "b"]
    later = box.import_rows([{"id": "i0", "c": CHAT}], "--goal", "g", "--messages", "c")
    assert "needs-format-2" not in codes(later["notes"])


def test_other_actions_behind_the_same_output_are_other_content(box):
    box.goal(1)
    flags = ["import", "t.jsonl", "--goal", "g", "--messages", "chat"]
    box.write_rows("t.jsonl", [{"id": "i0", "chat": CHAT}])
    box.evh(*flags)
    box.write_rows("t.jsonl", [{"id": "i0", "chat": CHAT[4:]}])
    assert box.error(*flags)["code"] == "arm-exists"


def test_a_top_up_a_rescore_and_a_replay_keep_an_adapters_transcript(box):
    agent(box, "return evh.Output('yes', messages=CHAT)")
    assert "needs-format-2" in codes(box.json("run")["notes"])
    agent(box, "return evh.Output('yes', messages=CHAT)", items=3)
    box.evh("run")
    assert [answer(box, item)["messages"] for item in ("i0", "i2")] == [CHAT, CHAT]
    box.write("scorers/g.py", COUNT.replace("len(", "2 * len("))
    box.evh("rescore")
    assert values_of(box.view()) == {"a": 12}
    replayed = box.json("replay", "--arm", "a")
    assert [item["scores"] for item in replayed["items"]] == [{}] * 3
    assert json.loads((box.root / replayed["written"][0]).read_text())["text"]["messages"]


@pytest.mark.slow
def test_the_journal_keeps_the_transcripts_of_a_run_that_died(box):
    kill = "os.kill(int(open('die').read()), 9)"
    die = f"import os; os.path.exists('die') and item.id == 'i1' and {kill}"
    agent(box, f"{die}; open('calls', 'a').write(item.id); return evh.Output('yes', messages=CHAT)")
    process = box.spawn("run")
    box.write("die", str(process.pid))
    process.communicate()
    (box.root / "die").unlink()
    box.evh("run")
    assert (box.root / "calls").read_text().count("i0") == 1
    assert values_of(box.view()) == {"a": 6}


def test_a_bad_transcript_is_a_gap_that_says_why(box):
    agent(box, "return evh.Output('yes', messages=CHAT if item.id == 'i0' else ['hi'])")
    box.evh("run", code=None)
    assert "message 1 is a text" in answer(box, "i1")["error"]["reason"]


def test_secrets_leave_every_part_and_arguments_stay_json(box):
    arguments = {"password": "hunter2-x9!", "note": f"a\n{KEY}", "n": 1}
    chat = [
        {"role": "user", "content": f"use {KEY}"},
        {"role": "assistant", "content": "yes", "tool_calls": [call("login", arguments)]},
    ]
    agent(box, f"return evh.Output('yes', messages={chat!r})")
    box.evh("run")
    stored = b"".join(box.files("data/**/*").values())
    assert KEY.encode() not in stored
    assert b"hunter2" not in stored
    kept = {"password": "[REDACTED]", "note": "a\n[REDACTED]", "n": 1}
    assert calls_of(answer(box)["messages"][1]) == [("login", kept)]


@pytest.mark.sweep
@pytest.mark.parametrize("kind", ["command", "url"])
def test_a_command_or_an_endpoint_gives_one_when_the_arm_says_so(box, server, kind):
    body = {"output": "yes", "messages": ANTHROPIC, "usage": {"total_tokens": 7}}
    server.answer = lambda request: Reply(body)
    where = (
        [sys.executable, "-c", f"print({json.dumps(body)!r})"] if kind == "command" else server.url
    )
    box.goal(1, f'[[axis]]\nmeasure = "correct"\n[arms.a]\n{kind} = {json.dumps(where)}\n')
    box.evh("run")
    assert (answer(box)["output"], formats(box)) == (body, {1})
    box.edit("data/goals/g.toml", "[arms.a]\n", "[arms.a]\nmessages = true\n")
    box.evh("run")
    found = answer(box)
    assert (found["output"], found["messages"], found["call"]["tokens"]) == ("yes", CHAT, 7)


@pytest.mark.sweep
@pytest.mark.parametrize("store_format", [1, 2])
def test_a_chat_arm_is_sent_a_conversation_and_keeps_it_in_format_2(box, server, store_format):
    box.write("evh.toml", f'store = "data"\nformat = {store_format}\n')
    arm = f'[arms.a]\nmodel = "m"\nbase_url = "{server.url}"\nsystem = "Be brief."\n'
    box.goal(1, f'[[axis]]\nmeasure = "score"\n{arm}')
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:tool_calls")
    wanted = [{"name": "look", "args": {"city": "Oslo"}}]
    rows = [{"id": "i0", "input": CHAT[1:5]}, {"id": "i1", "input": "Call."}]
    box.write_rows("data/datasets/g.jsonl", [row | {"expected": wanted} for row in rows])
    calling = says(None, "tool_calls", tool_calls=CHAT[2]["tool_calls"])
    server.answer = lambda request: calling if request.prompt == "Call." else says("yes")
    box.evh("run")
    assert server.tries("Well?")[0].body["messages"] == CHAT[:5]
    # The call in the first item's input is not the model's.
    assert [row["score"] for row in box.json("export")["rows"]] == [0, 1]
    assert answer(box)["messages"] == (CHAT if store_format == 2 else None)
    assert formats(box) == {store_format}


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("scorer", "value"),
    [
        ("def score(item, output, messages='own'): return len(messages)", 3),
        ("def score(item, output, messages=None): return len(messages or ())", 6),
        ("def score(item, messages): return len(messages)", 3),
        ("def score(item, output, *, call, messages): return len(messages)", 6),
        ("def score(item, output): ...\nscore = lambda i, o, messages: len(messages)", 6),
    ],
)
def test_the_parameter_is_filled_only_where_it_is_left_open(box, scorer, value):
    box.goal(1, '[[axis]]\nmeasure = "score"\n', scorer)
    box.import_rows([{"id": "i0", "a": CHAT}], "--goal", "g", "--messages", "a=a")
    assert values_of(box.view()) == {"a": value}


def test_only_a_scorer_that_names_them_reads_them(box):
    box.goal(1)
    box.import_rows([{"id": "i0", "a": CHAT}], "--goal", "g", "--messages", "a=a")
    (file,) = box.root.glob("data/**/text-messages-*")
    file.unlink()
    box.damaged = True
    box.write("scorers/g.py", "def score(item, output): return {'correct': 0}")
    box.evh("rescore")
    box.write("scorers/g.py", COUNT)
    assert file.name in box.evh("rescore", code=None).err


def test_with_no_transcript_such_a_scorer_gives_a_gap(box):
    box.goal(1, scorer=COUNT)
    box.answer("a", ["yes"])
    assert answer(box)["judgements"][0]["scores"]["gap"]["code"] == "no_messages"


def test_show_draws_each_turn_and_folds_the_long_ones(box):
    box.goal(1)
    long = CHAT[3] | {"content": "\x1b[2J" + "rain " * 400 + "END"}
    box.import_rows([{"id": "i0", "a": [*CHAT[:3], long]}], "--goal", "g", "--messages", "a=a")
    short, full = (box.evh("show", "--item", "i0", *flags).out for flags in ([], ["--full"]))
    assert 'calls:    look {"city": "Oslo"}\nresult:   look: ' in short
    assert ("--full]" in short, "END" in short) == (True, False)
    assert ("--full]" in full, "END" in full, "\x1b" in full) == (False, True, False)


def test_inspects_agents_keep_their_turns_and_calls(box):
    format_2(box)
    box.evh("import", CASES / "inspect/agent.json", "--goal", "agent")
    rows = box.json("export", "--goal", "agent")["rows"]
    assert [each["role"] for each in rows[0]["messages"]] == ["system", "user", "assistant"]
    assert rows[0]["messages"][0]["content"].startswith("\nYou are a helpful assistant")
    assert calls_of(rows[0]["messages"][-1]) == [("submit", {"answer": "Paris"})]
    box.evh("import", CASES / "inspect/toolcall.json", "--goal", "calls")
    rows = box.json("export", "--goal", "calls")["rows"]
    cities = [[c.arguments["name"] for m in row["messages"] for c in calls_of(m)] for row in rows]
    assert cities == [["Rome", "Paris"], ["Oslo", "Paris"]]
    assert rows[0]["input"] != rows[1]["input"]
    assert rows[0]["output"] == {"tool_calls": [{"name": "city", "arguments": {"name": "Paris"}}]}


def test_a_log_stays_in_format_1_and_says_what_it_left(box):
    flags = ["import", CASES / "inspect/toolcall.json", "--goal", "g"]
    assert "transcripts-left-out" in codes(box.json(*flags)["notes"])
    assert formats(box) == {1}
    assert "messages" not in box.json("export")["rows"][0]
    format_2(box)
    assert codes(box.json(*flags)["notes"]) == ["arm-exists"]
    box.evh(*flags, "--replace")
    assert len(box.json("export")["rows"][0]["messages"]) == 4


@needs_shared_data
@pytest.mark.slow
def test_tau_bench_gives_its_published_figures(box):
    box.evh(
        *("import", SHARED_DATA / "taubench/gpt-4o-airline.json", "--goal", "g", "--arm", "a"),
        *("--id", "task_id", "--input", "info.task.instruction", "--expected", "info.task.actions"),
        *("--messages", "traj", "--score", "reward", "--repeat-field", "trial"),
    )
    names = {f"{word}{k}": f"pass{sign}{k}" for word, sign in ("a^", "b@") for k in range(1, 5)}
    axes = (
        f'[[axis]]\nmeasure = "reward"\nname = "{n}"\naggregate = "{a}"\n' for n, a in names.items()
    )
    box.write("data/goals/g.toml", 'dataset = "g"\n' + "".join(axes))
    view = box.view()
    published = [0.420, 0.273, 0.220, 0.200, 0.420, 0.567, 0.660, 0.720]
    assert [round(values_of(view, name)["a"], 3) for name in names] == published
    assert box.json("show", "a", "--wrong")["total"] == 40
    messages = [m for row in box.json("export", "--each-pass")["rows"] for m in row["messages"]]
    assert (len(messages), sum(len(calls_of(each)) for each in messages)) == (5308, 1164)

    def count(order, arguments):
        options = f'scorer_options = {{ order = "{order}", arguments = {arguments} }}'
        goal = f'dataset = "g"\nscorer = "builtin:tool_calls"\n{options}\n'
        box.write("data/goals/g.toml", goal + '[[axis]]\nmeasure = "score"\n')
        box.evh("rescore")
        scores = [r["score"] for r in box.json("export", "--each-pass")["rows"] if r["expected"]]
        assert len(scores) == 172
        return sum(scores)

    orders = ("any", "in_order", "exact")
    assert [count(o, a) for o in orders for a in ("true", "false")] == [48, 86, 48, 85, 10, 12]


@pytest.mark.slow
def test_the_gate_fails_an_agent_that_grew_unreliable_at_the_same_mean(box):
    axis = '[[axis]]\nmeasure = "correct"\naggregate = "pass^2"\n'
    box.goal(40, axis, "def score(item, output, messages): return {'correct': len(messages) > 2}")

    def load(solves):
        rows = (
            {"id": f"i{n}", "try": t, "chat": CHAT if solves(n, t) else CHAT[4:]}
            for n in range(40)
            for t in (0, 1)
        )
        flags = ("--messages", "a=chat", "--repeat-field", "try", "--replace")
        box.import_rows(rows, "--goal", "g", *flags)

    load(lambda n, t: n < 20)
    base = box.commit()
    load(lambda n, t: n % 2 == t)
    assert values_of(box.view()) == {"a": 0}
    box.evh("gate", "--base", base, code=1)


@pytest.mark.parametrize(
    "refusal",
    [{"content": None, "refusal": "No."}, {"content": [{"type": "refusal", "refusal": "No."}]}],
)
def test_a_refusal_is_the_last_reply(refusal):
    assert last_reply(as_transcript([*CHAT, {"role": "assistant"} | refusal])) == "No."
