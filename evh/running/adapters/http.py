"""An HTTP endpoint as an arm."""

from evh.providers.client import key_from
from evh.providers.http import HttpClient
from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.running.adapters.adapter import Adapter, ArmSetup
from evh.running.adapters.json_protocol import read_answer, request_for


class HttpAdapter(Adapter):
    is_remote = True

    def __init__(self, setup: ArmSetup) -> None:
        super().__init__(setup)
        variable = setup.arm.api_key_env
        headers = {"Authorization": f"Bearer {key_from(variable)}"} if variable else {}
        self._client = HttpClient(setup.arm.url or "", headers, setup.timeout)

    def __call__(self, item: InputRow) -> Output:
        response = self._client.post(request_for(item, self.setup.arm.config))
        if response.status >= 300:
            raise response.failure()
        return read_answer(response.body, self.setup.arm.messages)

    def close(self) -> None:
        self._client.close()


ADAPTER = HttpAdapter
