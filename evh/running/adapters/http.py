"""An HTTP endpoint as an arm."""

from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from evh.providers.client import key_from
from evh.providers.failures import CallFailure, from_status
from evh.providers.output import Output
from evh.records.rows import InputRow
from evh.running.adapters.adapter import Adapter, ArmSetup
from evh.running.adapters.json_protocol import read_answer, request_for
from evh.tables import MAX_ITEM_BYTES


class HttpAdapter(Adapter):
    is_remote = True

    def __init__(self, setup: ArmSetup) -> None:
        super().__init__(setup)
        self._key = key_from(setup.arm.api_key_env) if setup.arm.api_key_env else None

    def __call__(self, item: InputRow) -> Output:
        arm, key, timeout = self.setup.arm, self._key, self.setup.timeout
        request = Request(
            arm.url or "", request_for(item, arm.config), {"Content-Type": "application/json"}
        )
        if key:
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urlopen(request, timeout=timeout) as response:
                body = response.read(MAX_ITEM_BYTES + 1)
                if response.length and len(body) <= MAX_ITEM_BYTES:
                    raise ConnectionError("the reply ended early")
                return read_answer(body)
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


ADAPTER = HttpAdapter
