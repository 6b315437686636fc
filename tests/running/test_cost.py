"""What calls cost, and how a budget is kept."""

import threading

import pytest
from arms import chat_arm, rows
from model_server import embeds, says
from reply_shapes import PRICES, USAGES
from sandbox import codes

from evh.project.endpoints import Endpoint, Pace, Price
from evh.providers.failures import CallFailure, timed_out
from evh.providers.output import Output
from evh.providers.prices import call_of
from evh.providers.usage import model_output
from evh.running.budget import Budget
from evh.running.runner import Runner


def test_each_dialect_of_usage_gives_its_cost(box, server):
    usages = {f"q{n}": usage for n, (_, usage, *_) in enumerate(USAGES.values())}
    server.answer = lambda request: says("yes", usage=usages[request.prompt])
    chat_arm(box, server, len(usages), f"[prices.m]\n{PRICES}")
    box.evh("run")
    calls = dict(zip(USAGES, (row["call"] for row in rows(box).values()), strict=True))
    for name, (_, _, received, cost) in USAGES.items():
        assert calls[name]["output_tokens"] == received, name
        assert calls[name]["cost_usd"] == pytest.approx(cost / 1e6), name
    assert calls["cached"]["cached_tokens"] == 800
    assert calls["reasoning only in the total"]["reasoning_tokens"] == 5000


def cost_of(usage, model="gpt-4o-mini", base_url=None, prices=None, **reply):
    reply["usage"] = USAGES[usage][1]
    output = model_output("", reply, Endpoint(model=model, base_url=base_url))
    return call_of(output, 0, prices or {}).cost_usd


def test_listed_prices_are_those_of_the_provider_at_the_address():
    plain = (1000 * 0.15 + 100 * 0.6) / 1e6
    assert cost_of("plain") == pytest.approx(plain)
    assert cost_of("cached") == pytest.approx(plain - 800 * 0.075 / 1e6)
    assert cost_of("plain", base_url="http://127.0.0.1:8000/v1") is None
    assert cost_of("plain", "unheard-of") is None
    assert call_of(Output("", "gpt-4o-mini", 1000, 100), 0, {}).cost_usd == pytest.approx(plain)


def test_listed_prices_follow_the_model_and_the_tier_that_served():
    endpoint = Endpoint(model="my-deployment", base_url="https://x.openai.azure.com/openai/v1")
    served = model_output("", {"model": "gpt-4o-mini", "usage": USAGES["plain"][1]}, endpoint)
    assert call_of(served, 0, {}).cost_usd > 0
    assert cost_of("plain", "gpt-5", service_tier="flex") == cost_of("plain", "gpt-5") / 2


def test_the_goals_prices_come_before_listed_ones_and_need_only_two_figures():
    prices = {"gpt-4o-mini": Price(input=2, output=10)}
    assert cost_of("cached", prices=prices) == 0.003
    assert cost_of("reasoning within the output", prices=prices) == 0.003


def test_a_local_model_is_not_billed_as_the_hosted_one_of_its_name(box, server):
    server.answer = lambda r: says("yes") if r.prompt == "q0" else says("yes", usage=None)
    chat_arm(box, server, 2, model="gpt-4o-mini")
    box.evh("run")
    counted, uncounted = (row["call"].keys() for row in rows(box).values())
    assert counted == {"seconds", "tokens", "input_tokens", "output_tokens"}
    assert uncounted == {"seconds"}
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


def spend(budget, answers, label=""):
    """How many calls are made, where each gives the next answer or else the last."""
    made = []

    def call(key):
        made.append(answers[min(len(made), len(answers) - 1)])
        if isinstance(made[-1], CallFailure):
            raise made[-1]
        return Output("", cost_usd=made[-1])

    Runner(call, lambda outcome: None, Pace(retries=0), budget=budget).run(label, "abcdefghij")
    return len(made)


def test_a_call_that_timed_out_counts_as_the_dearest_so_far():
    budget = Budget(10)
    assert spend(budget, [1, 3, timed_out(1)]) == 4
    assert "$4.0000 and about $6.0000" in budget.why_stopped().message
    assert budget.total is None


def test_a_first_call_that_times_out_leaves_the_cost_unknown():
    budget = Budget(10)
    assert spend(budget, [timed_out(1)]) == 1
    assert budget.why_stopped().code == "unknown-cost"


@pytest.mark.slow
def test_an_answer_after_its_time_out_is_charged_once():
    given_up, late, budget = threading.Event(), threading.Event(), Budget()

    def call(key):
        (given_up if key == "late" else late).wait()
        return Output(key, cost_usd=1)

    def keep(outcome):
        (given_up if outcome.failure else late).set()

    Runner(call, keep, Pace(timeout=1, retries=0), budget=budget).run("", ["late", "next"])
    assert budget.total == 2


def test_cheap_calls_of_another_kind_do_not_make_the_next_look_cheap():
    budget = Budget(2.9)
    assert spend(budget, [0.001], "embedding") == 10
    assert spend(budget, [1], "judging") == 2


def test_a_paid_try_that_is_retried_counts(box, server):
    chat_arm(box, server, 1, "[prices.m]\ninput = 1000\noutput = 0")
    server.answer = lambda request: says("ye", "abort")
    assert "budget" in codes(box.json("run", "--budget", 2.5)["notes"])
    assert len(server.requests) == 2


def test_embeddings_count_towards_the_budget(box, server):
    settings = (
        f'[[axis]]\nmeasure = "score"\n[embeddings]\nmodel = "e"\nbase_url = "{server.url}"\n'
        "[prices.e]\ninput = 100000\noutput = 0"
    )
    box.goal(1, settings)
    box.edit("data/goals/g.toml", "scorers/g.py", "builtin:answer_correctness")
    box.write_rows(
        "data/datasets/g.jsonl", ({"id": f"i{n}", "input": n, "expected": "ab"} for n in range(5))
    )
    box.answer("a", ["a" * (n + 1) for n in range(5)])
    server.answer = embeds
    reply = box.json("judge", "--budget", 2.5)
    assert (len(server.requests), reply["cost_usd"]) == (2, 2)
    assert "budget" in codes(reply["notes"])
