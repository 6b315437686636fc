"""Replies as providers send them, what evh must make of each, and where the shape is from.

"Reports" are replies that users of the provider have quoted in public repositories.
"""

from typing import NamedTuple

from model_server import USAGE, Reply, says

OPENAI = "the types of the openai package, 3.76"
OPENROUTER = "https://openrouter.ai/docs/api/reference/errors-and-debugging"
OPENROUTER_USAGE = "https://openrouter.ai/docs/use-cases/usage-accounting"
GEMINI_QUOTA = "https://github.com/google-gemini/gemini-cli/issues/8437"
VLLM = "FINISH_REASON_STRINGS in vllm/v1/engine/__init__.py"
ABSENT = object()


class Shape(NamedTuple):
    source: str
    reply: Reply
    code: str | None = None
    """The gap's or the command's error. None for an answer."""
    output: object = ABSENT
    tries: int = 1
    """With one retry allowed."""


def error(status, headers=None, **fields):
    return Reply({"error": fields}, status, headers)


def google(status, message, *details):
    """Gemini's OpenAI-compatible API puts its error in a list."""
    return Reply([{"error": {"code": status, "message": message, "details": details}}], status)


def gemini_quota(period, delay):
    quota = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    message = "You exceeded your current quota, please check your plan and billing details."
    return google(429, message, {"violations": [quota]}, {"retryDelay": delay})


def calls(arguments, text=None, finish="tool_calls"):
    function = {"name": "look_up", "arguments": arguments}
    return says(text, finish, tool_calls=[{"id": "c7", "type": "function", "function": function}])


def called(arguments, text=""):
    return {"content": text, "tool_calls": [{"name": "look_up", "arguments": arguments}]}


_FLAGGED = {"reasons": ["violence"], "flagged_input": "insufficient_quota"}
_HALF = {"message": {"content": "ye"}, "finish_reason": "error"}

ONE_ITEM = {
    "finished": Shape(OPENAI, says("yes"), None, "yes"),
    "no finish reason": Shape("maximhq/bifrost, issue 1489", says("yes", None), None, "yes"),
    "eos_token": Shape("huggingface.js's types for TGI", says("yes", "eos_token"), None, "yes"),
    "length": Shape(OPENAI, says("ye", "length"), "truncated", "ye"),
    "all tokens spent on reasoning": Shape(OPENAI, says(None, "length"), "truncated", ""),
    "model_length": Shape("clients of Mistral", says("ye", "model_length"), "truncated", "ye"),
    "a reason evh does not know": Shape(VLLM, says("ye ye", "repetition"), "truncated", "ye ye"),
    "content_filter": Shape(OPENAI, says("ye", "content_filter"), "filtered", "ye"),
    "content_filter and why": Shape(
        "reports on Gemini", says("ye", "content_filter: RECITATION"), "filtered", "ye"
    ),
    "content_filter and no message": Shape(
        "reports on Gemini",
        Reply(
            {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}], "usage": USAGE}
        ),
        "filtered",
        "",
    ),
    "SAFETY": Shape("HKUDS/Vibe-Trading, pull 308", says("ye", "SAFETY"), "filtered", "ye"),
    "malformed tool call": Shape(
        "reports on Gemini",
        says(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
        "empty_reply",
        "",
    ),
    "error": Shape(VLLM, says("ye", "error"), "server_error", "ye", 2),
    "abort": Shape(VLLM, says("ye", "abort"), "server_error", "ye", 2),
    "insufficient_system_resource": Shape(
        "clients of DeepSeek", says("ye", "insufficient_system_resource"), "server_error", "ye", 2
    ),
    "refusal": Shape(OPENAI, says(None, refusal="I can't."), "refused", "I can't."),
    "refusal as a part": Shape(
        OPENAI, says([{"type": "refusal", "refusal": "No."}]), "refused", "No."
    ),
    "refusal as the reason": Shape(
        "BerriAI/litellm, pull 40864", says("", "refusal"), "refused", ""
    ),
    "tool call": Shape(OPENAI, calls('{"q": 1}'), None, called({"q": 1})),
    "tool call and text": Shape(OPENAI, calls("", "Wait", "stop"), None, called({}, "Wait")),
    "arguments that are not JSON": Shape(OPENAI, calls("{q"), None, called("{q")),
    "tool call cut off": Shape(OPENAI, calls("{", finish="length"), "truncated", called("{")),
    "function_call": Shape(
        OPENAI,
        says(None, "function_call", function_call={"name": "look_up", "arguments": "[]"}),
        None,
        called([]),
    ),
    "empty": Shape(OPENAI, says(""), "empty_reply", ""),
    "null": Shape(OPENAI, says(None), "empty_reply", ""),
    "no choice": Shape("made up", Reply({"choices": []}), "bad_reply", tries=2),
    "a proxy's page": Shape("made up", Reply(b"<html>busy</html>"), "bad_reply", tries=2),
    "usage that is nonsense": Shape("made up", says("yes", usage="much"), None, "yes"),
    "moderated input": Shape(
        OPENROUTER, error(403, code=403, message="Forbidden", metadata=_FLAGGED), "filtered"
    ),
    "filtered prompt": Shape(
        "reports on Azure OpenAI",
        error(400, code="content_filter", innererror={"code": "ResponsibleAIPolicyViolation"}),
        "filtered",
    ),
    "credit reserved by calls in flight": Shape(
        "reports on OpenRouter",
        error(402, {"Retry-After": 0}, code=402, message="Retry after in-flight requests settle"),
        "rate_limited",
        tries=2,
    ),
    "the minute's quota": Shape(
        GEMINI_QUOTA, gemini_quota("Minute", "0s"), "rate_limited", tries=2
    ),
    "429 in a 200": Shape(OPENROUTER, error(200, code=429), "rate_limited", tries=2),
    "400 in a 200": Shape(OPENROUTER, error(200, code=400, message="too long"), "rejected"),
    "no status in a 200": Shape("made up", error(200, message="oops"), "server_error", tries=2),
    "a filter named in a 200": Shape("made up", error(200, code="content_filter"), "filtered"),
    "parts with null fields": Shape(
        "made up", says([{"type": "text", "text": "yes", "refusal": None}]), None, "yes"
    ),
    "an error in the choice": Shape(
        OPENROUTER,
        Reply({"choices": [_HALF | {"error": {"code": 429}}], "usage": USAGE}),
        "rate_limited",
        "ye",
        2,
    ),
    "a 400 that quotes its input": Shape(
        "made up", error(400, message="too long", input="invalid_api_key"), "rejected"
    ),
}

WHOLE_RUN = {
    "insufficient_quota": Shape(
        "reports on OpenAI",
        error(429, message="You exceeded your current quota", code="insufficient_quota"),
        "out-of-credit",
    ),
    "spend limit": Shape(OPENAI, error(429, code="project_spend_limit_exceeded"), "out-of-credit"),
    "401": Shape(OPENROUTER, error(401, code=401), "unauthorized"),
    "403": Shape("reports on OpenRouter", error(403, message="Key limit exceeded"), "unauthorized"),
    "402": Shape(OPENROUTER, error(402, code=402), "out-of-credit"),
    "a bad key named in a 200": Shape(
        "made up", error(200, code="invalid_api_key"), "unauthorized"
    ),
    "402 in a 200": Shape(OPENROUTER, error(200, code=402), "out-of-credit"),
    "no credit as a 400": Shape(
        "reports on Anthropic",
        error(400, message="Your credit balance is too low to access the Anthropic API."),
        "out-of-credit",
    ),
    "usage limit as a 400": Shape(
        "reports on Anthropic",
        error(400, message="You have reached your specified API usage limits."),
        "out-of-credit",
    ),
    "bad key as a 400": Shape(
        "reports on Gemini",
        google(400, "API key not valid.", {"reason": "API_KEY_INVALID"}),
        "unauthorized",
    ),
    "unknown model": Shape("made up", error(404, code="model_not_found"), "rejected"),
    "an hour's wait": Shape("RFC 9110", error(429, {"Retry-After": 3600}), "rate-limited"),
    "an endless wait": Shape("made up", error(503, {"Retry-After": "inf"}), "rate-limited"),
    "a long retryDelay": Shape(GEMINI_QUOTA, gemini_quota("Minute", "3600s"), "rate-limited"),
    "the day's quota": Shape(GEMINI_QUOTA, gemini_quota("Day", "17s"), "rate-limited"),
}


def _usage(**fields):
    return {"prompt_tokens": 1000, "completion_tokens": 100} | fields


_REASONED = {"completion_tokens_details": {"reasoning_tokens": 60}}
PRICES = "input = 2\noutput = 10\ncached_input = 0.5\ncache_write = 3\nreasoning = 20"
# Each is a source, the reply's usage, and at PRICES its output tokens and millionths of a dollar.
USAGES = {
    "plain": (OPENAI, _usage(), 100, 2000 + 1000),
    "cached": (
        OPENAI,
        _usage(prompt_tokens_details={"cached_tokens": 800, "cache_write_tokens": 100}),
        100,
        200 + 400 + 300 + 1000,
    ),
    "reasoning within the output": (
        OPENAI,
        _usage(total_tokens=1100, **_REASONED),
        100,
        2000 + 400 + 1200,
    ),
    "reasoning beside the output": (
        "genai-prices's extractor for xAI",
        _usage(total_tokens=1160, **_REASONED),
        160,
        2000 + 1000 + 1200,
    ),
    "reasoning only in the total": (
        "mozilla-ai/any-llm, issue 1290",
        _usage(total_tokens=6100),
        5100,
        2000 + 1000 + 100_000,
    ),
    "a cost": (OPENROUTER_USAGE, _usage(cost=0.5), 100, 500_000),
    "a cost of nothing": (OPENROUTER_USAGE, _usage(cost=0), 100, 0),
    "a fee and the provider's own bill": (
        OPENROUTER_USAGE,
        _usage(cost=0.01, is_byok=True, cost_details={"upstream_inference_cost": 0.2}),
        100,
        210_000,
    ),
    "a cost in ticks": ("clients of xAI", _usage(cost_in_usd_ticks=37_000_000), 100, 3700),
    "a cost in parts": ("reports on Perplexity", _usage(cost={"total_cost": 0.01}), 100, 10_000),
    "a cost that is nonsense": ("made up", _usage(cost=-1), 100, 3000),
}
