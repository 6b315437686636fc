"""A Python function as an arm, in a worker on this machine or on a Dask cluster."""

from msgspec.structs import replace

from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.running.adapters.adapter import Adapter, ArmSetup
from evh.running.worker_calls import function_load, load_function, output_of
from evh.scoring.workers.cluster import Cluster
from evh.usercode.call_pool import CallPool
from evh.usercode.file_use import UsedFiles

_SIGNATURE = "run(item, config)"


class PythonAdapter(Adapter):
    stops_hung_calls = True

    def __init__(self, setup: ArmSetup) -> None:
        super().__init__(setup)
        code, executor, root = setup.state.code, setup.executor, setup.root
        assert code
        self._pool: CallPool | None = None
        self._on_cluster = UsedFiles()
        if isinstance(executor, Cluster):
            self.is_remote = True
            declared = {path: (root / path).read_bytes() for path in setup.state.instrument.files}
            code = replace(code, files=declared | code.files)
            load = function_load(code, _SIGNATURE, setup.timeout)
            self._call = executor.caller(code, load, setup.timeout, self._on_cluster)
        else:
            self._pool = executor.pools.get("adapter", root, (code.entry, code.id))
            load_function(self._pool, code, _SIGNATURE, setup.timeout)
            self._call = self._pool.call

    def __call__(self, item: InputRow) -> Output:
        return output_of(self._call, (item, self.setup.arm.config), self.setup.timeout)

    @property
    def used(self) -> UsedFiles:
        declared = set(self.setup.state.files)
        if self._pool:
            return self._pool.used.without(declared)
        unsent = self._on_cluster.without(()).sought_files(self.setup.root, declared)
        return UsedFiles(opened=set(unsent) - declared)


ADAPTER = PythonAdapter
