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
        arm, root, place = setup.arm, setup.root, setup.place
        prompt = arm.prompt or "{input}"
        if arm.prompt_file:
            try:
                prompt = (root / arm.prompt_file).read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                raise EvhError(
                    findings.BAD_PROMPT, f"{arm.prompt_file} is not UTF-8", "save it as UTF-8"
                ) from None
        templates = {
            role: text for role, text in (("system", arm.system), ("user", prompt)) if text
        }
        check_template(list(templates.values()), place)
        self._templates = templates
        self._model = ChatModel(arm.endpoint, setup.timeout)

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


ADAPTER = ChatAdapter
