"""A program as an arm. A worker starts it, so that it ends with evh however evh ends."""

from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.running.adapters.adapter import Adapter, ArmSetup
from evh.running.adapters.json_protocol import request_for
from evh.running.worker_calls import output_of
from evh.usercode.call_service import Load


class CommandAdapter(Adapter):
    stops_hung_calls = True

    def __init__(self, setup: ArmSetup) -> None:
        super().__init__(setup)
        self._pool = setup.executor.pools.get("adapter", setup.root, "commands")
        arguments = (setup.arm.command, setup.timeout, setup.arm.messages)
        self._pool.load(Load("evh.running.command_handler:CommandHandler", arguments))

    def __call__(self, item: InputRow) -> Output:
        request = request_for(item, self.setup.arm.config)
        return output_of(self._pool.call, request, self.setup.timeout)


ADAPTER = CommandAdapter
