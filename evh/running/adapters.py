"""Each kind of arm as one function: from an item to an Output, or a CallFailure."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.project.arms import Arm
from evh.providers.chat import ChatModel
from evh.providers.client import key_from
from evh.providers.failures import CallFailure, from_status
from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.running.prompts import check_template, fill
from evh.tables import MAX_ITEM_BYTES, parse_json

Adapter = Callable[[InputRow], Output]
_USAGE_FIELDS = {name: name for name in Output.__struct_fields__ if name != "value"} | {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "total_tokens": "tokens",
}


def command_adapter(arm: Arm, root: Path, timeout: float) -> Adapter:
    assert arm.command

    def call(item: InputRow) -> Output:
        try:
            done = subprocess.run(
                arm.command or (),
                input=_request(item, arm),
                cwd=root,
                capture_output=True,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise CallFailure(
                "timeout", f"no answer within {timeout:g} s", retryable=True
            ) from None
        except OSError as error:
            reason = f"the command could not be started: {error.strerror}"
            raise CallFailure("adapter_error", reason, fatal=True) from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines()[-5:]
            raise CallFailure("adapter_error", f"exit status {done.returncode}: {' '.join(said)}")
        return _answer(done.stdout)

    return call


def http_adapter(arm: Arm, timeout: float) -> Adapter:
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    key = key_from(arm.api_key_env) if arm.api_key_env else None

    def call(item: InputRow) -> Output:
        request = Request(arm.url or "", _request(item, arm), {"Content-Type": "application/json"})
        if key:
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urlopen(request, timeout=timeout) as response:
                body = response.read(MAX_ITEM_BYTES + 1)
                if response.length and len(body) <= MAX_ITEM_BYTES:
                    raise ConnectionError("the reply ended early")
                return _answer(body)
        except HTTPError as error:
            with error:
                headers = {name.lower(): value for name, value in error.headers.items()}
                raise from_status(
                    error.code, headers, error.read(2000).decode(errors="replace")
                ) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            code = "timeout" if isinstance(cause, TimeoutError) else "connection_error"
            raise CallFailure(code, f"{type(cause).__name__}: {cause}", retryable=True) from None

    return call


def chat_adapter(arm: Arm, root: Path, timeout: float, place: str) -> Adapter:
    prompt = arm.prompt or "{input}"
    if arm.prompt_file:
        try:
            prompt = (root / arm.prompt_file).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise EvhError(
                findings.BAD_PROMPT, f"{arm.prompt_file} is not UTF-8", "save it as UTF-8"
            ) from None
    templates = {role: text for role, text in (("system", arm.system), ("user", prompt)) if text}
    check_template(list(templates.values()), place)
    model = ChatModel(arm.endpoint, timeout)

    def call(item: InputRow) -> Output:
        try:
            return model.reply(
                [{"role": role, "content": fill(text, item)} for role, text in templates.items()]
            )
        except CallFailure as failure:
            if failure.code == "truncated" and arm.keep_truncated and failure.paid:
                return failure.paid
            raise

    return call


def _request(item: InputRow, arm: Arm) -> bytes:
    return msgspec.json.encode({"id": item.id, "input": item.input, "config": arm.config}) + b"\n"


def _answer(body: bytes) -> Output:
    """Any JSON value is the output. `{"output": ..., "usage": {...}}` also reports what it took."""
    if len(body) > MAX_ITEM_BYTES:
        raise CallFailure("bad_reply", f"the answer is over {MAX_ITEM_BYTES >> 20} MiB")
    if not body.strip():
        raise CallFailure("empty_reply", "the answer is empty")
    try:
        value: Any = parse_json(body, "the answer")
    except EvhError as error:
        kept = Output(body.decode(errors="replace"))
        raise CallFailure("bad_reply", error.finding.message, paid=kept) from None
    if isinstance(value, dict) and value.keys() == {"output", "usage"}:
        usage = value["usage"] or {}
        if isinstance(usage, dict):
            known = {field: usage[key] for key, field in _USAGE_FIELDS.items() if key in usage}
            return replace(Output(value["output"]), **known)
    return Output(value)
