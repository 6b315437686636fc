"""A Python function as an arm, in a worker on this machine or on a Dask cluster."""

from msgspec.structs import replace

from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.running.adapters.adapter import Adapter, ArmSetup
from evh.running.worker_calls import function_load, load_function, output_of
from evh.scoring.workers.cluster import Cluster
from evh.usercode.file_use import UsedFiles

_SIGNATURE = "run(item, config)"


class PythonAdapter(Adapter):
    stops_hung_calls = True

    def __init__(self, setup: ArmSetup) -> None:
        super().__init__(setup)
        code, executor, root = setup.state.code, setup.executor, setup.root
        assert code
        self._reported, self._used, self._seen = UsedFiles(), UsedFiles(), 0
        if isinstance(executor, Cluster):
            self.is_remote = True
            declared = {path: (root / path).read_bytes() for path in setup.state.instrument.files}
            code = replace(code, files=declared | code.files)
            load = function_load(code, _SIGNATURE, setup.timeout)
            self._call = executor.caller(code, load, setup.timeout, self._reported)
        else:
            pool = executor.pools.get(setup.worker, root, (code.entry, code.id))
            load_function(pool, code, _SIGNATURE, setup.timeout)
            self._call, self._reported = pool.call, pool.used

    def __call__(self, item: InputRow) -> Output:
        return output_of(self._call, (item, self.setup.arm.config), self.setup.timeout)

    @property
    def used(self) -> UsedFiles:
        if (count := len(self._reported)) != self._seen:  # It is asked after every call.
            declared = set(self.setup.state.files)
            self._used, self._seen = self._reported.without(declared), count
            if self.is_remote:
                unsent = self._used.sought_files(self.setup.root, declared)
                self._used.opened = set(unsent) - declared
        return self._used


ADAPTER = PythonAdapter
