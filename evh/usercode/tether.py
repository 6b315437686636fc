"""Ends a spawned worker once evh has gone, even if evh was killed and the worker is stuck."""

import subprocess
import sys

if sys.platform == "win32":
    import ctypes
    import struct

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p
    _EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE, _SET_QUOTA_AND_TERMINATE = 9, 0x2000, 0x0101
    # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with nothing set but `LimitFlags`.
    _LIMITS = struct.pack("16xI", _KILL_ON_JOB_CLOSE).ljust(80 + 8 * struct.calcsize("P"), b"\0")

    class Tether:
        """A job. Windows ends all its processes once its handle is closed, by evh or with it."""

        def __init__(self, pid: int) -> None:
            self._job = job = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
            _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, _LIMITS, len(_LIMITS))
            process = ctypes.c_void_p(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
            _kernel.AssignProcessToJobObject(job, process)
            _kernel.CloseHandle(process)

        def close(self) -> None:
            job, self._job = self._job, ctypes.c_void_p()
            _kernel.CloseHandle(job)

else:
    # The pause lets a worker that is not stuck end its descendants in other groups first.
    _WATCH = 'read _; sleep 2; kill -s KILL -- "-$0"'

    class Tether:
        """A shell that waits for the end of a pipe from evh, and then kills the worker's group."""

        def __init__(self, pid: int) -> None:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _WATCH, str(pid)],
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

        def close(self) -> None:
            with self._shell:
                self._shell.kill()
