"""A chat model behind an OpenAI-compatible API as an arm."""

from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError
from evh.providers.chat import ChatModel
from evh.providers.failures import CallFailure
from evh.providers.output import ModelOutput, Output
from evh.records.rows import InputRow
from evh.records.transcripts import Message, as_transcript, is_conversation, with_call_ids
from evh.running.adapters.adapter import Adapter, ArmSetup
from evh.running.prompts import check_template, fill


class ChatAdapter(Adapter):
    is_remote = True

    def __init__(self, setup: ArmSetup) -> None:
        super().__init__(setup)
        by_role = {"system": setup.arm.system, "user": _prompt(setup)}
        self._templates = {role: text for role, text in by_role.items() if text}
        check_template(list(self._templates.values()), setup.place, setup.inputs)
        self._model = ChatModel(setup.arm.endpoint, setup.timeout)

    def __call__(self, item: InputRow) -> Output:
        sent = self._messages(item)
        try:
            return _with_transcript(self._model.reply(sent), sent)
        except CallFailure as failure:
            failure.paid = failure.paid and _with_transcript(failure.paid, sent)
            if failure.code == "truncated" and self.setup.arm.keep_truncated and failure.paid:
                return failure.paid
            raise

    def close(self) -> None:
        self._model.close()

    def _messages(self, item: InputRow) -> list[Message]:
        templates = self._templates.items()
        filled = [{"role": role, "content": fill(text, item)} for role, text in templates]
        if not (self.setup.conversations and is_conversation(item.input)):
            return filled
        try:
            return [*filled[:-1], *with_call_ids(as_transcript(item.input))]
        except ValueError as error:
            raise CallFailure("bad_prompt", f"the input is no conversation: {error}") from None


def _with_transcript(output: Output, sent: list[Message]) -> Output:
    reply: Message = {"role": "assistant", "content": output.value}
    if isinstance(output.value, dict):
        reply |= output.value
    if isinstance(output, ModelOutput) and output.reasoning:
        reply["reasoning"] = output.reasoning
    return replace(output, messages=[*sent, *as_transcript([reply])])


def _prompt(setup: ArmSetup) -> str:
    file = setup.arm.prompt_file
    if not file:
        return setup.arm.prompt or "{input}"
    try:
        return (setup.root / file).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise EvhError(findings.BAD_PROMPT, f"{file} is not UTF-8", "save it as UTF-8") from None


ADAPTER = ChatAdapter
