"""A chat model behind an OpenAI-compatible API as an arm."""

from evh import findings
from evh.errors import EvhError
from evh.providers.chat import ChatModel
from evh.providers.failures import CallFailure
from evh.providers.output import Output
from evh.records.rows import InputRow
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
        templates = self._templates.items()
        try:
            return self._model.reply(
                [{"role": role, "content": fill(text, item)} for role, text in templates]
            )
        except CallFailure as failure:
            if failure.code == "truncated" and self.setup.arm.keep_truncated and failure.paid:
                return failure.paid
            raise

    def close(self) -> None:
        self._model.close()


def _prompt(setup: ArmSetup) -> str:
    file = setup.arm.prompt_file
    if not file:
        return setup.arm.prompt or "{input}"
    try:
        return (setup.root / file).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise EvhError(findings.BAD_PROMPT, f"{file} is not UTF-8", "save it as UTF-8") from None


ADAPTER = ChatAdapter
