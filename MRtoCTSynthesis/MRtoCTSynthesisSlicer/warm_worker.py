"""The worker process, which is kept running between jobs because starting it takes longer than a short job."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator

import qt

from MRtoCTSynthesisLib.cli.jobs import Job

from . import LIBRARY
from .packages import packages_folder, private_folder
from .process import PythonProcess, follow
from .task import Steps

# Long enough to look at a result between two clicks. After that the worker ends, and all its memory is free again.
IDLE_SECONDS: float = 10 * 60


class Worker(PythonProcess):
    """A process that runs one job after another. It exits by itself if Slicer dies."""

    def __init__(self) -> None:
        self._environment = _worker_environment()
        # Gets only what is printed outside a job, and so nothing about a patient. `stop` closes it.
        self._own_output = tempfile.TemporaryFile()  # noqa: SIM115
        super().__init__(["-m", LIBRARY, "--serve"], self._own_output, self._environment)

    @property
    def is_usable(self) -> bool:
        """Whether it is alive, and was started as a new one would be now."""
        return self.exit_code is None and self._environment == _worker_environment()

    def run(self, job: Job, on_line: Callable[[str], None]) -> Steps[None]:
        """Hand over the job, and pass each line of its output to `on_line` until it ends or the process dies."""
        job.finished_marker.unlink(missing_ok=True)
        job.log.write_bytes(b"")
        self.send(job.as_line())
        yield from follow(job.log, on_line, lambda: job.finished_marker.exists() or self.exit_code is not None)

    def last_words(self) -> str:
        """The last line that it printed outside a job, which says why it could not start."""
        self._own_output.seek(0)
        lines = self._own_output.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else ""

    def stop(self) -> None:
        """End the process at once."""
        super().stop()
        self._own_output.close()


class _Standby:
    """Holds at most one idle worker, for at most IDLE_SECONDS."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self.dismiss)

    def take(self) -> Worker:
        """Hand out the idle worker if it is usable, and otherwise a new one."""
        if self._worker is None or not self._worker.is_usable:
            self.dismiss()
            return Worker()
        worker = self._worker
        self._worker = None
        self._timer.stop()
        return worker

    def keep(self, worker: Worker) -> None:
        """Hold this worker, in place of any other."""
        self.dismiss()
        self._worker = worker
        self._timer.start(round(1000 * IDLE_SECONDS))

    def dismiss(self) -> None:
        """End the idle worker, if there is one."""
        self._timer.stop()
        if self._worker is not None:
            self._worker.stop()
            self._worker = None


_standby = _Standby()


@contextlib.contextmanager
def borrowed_worker() -> Iterator[Worker]:
    """The idle worker, or a new one. If the block is cancelled or fails, the worker is ended and not used again."""
    worker = _standby.take()
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    _standby.keep(worker)


def start_worker_early() -> None:
    """Let a worker do its imports while the user is still choosing. Nothing is installed for this."""
    if packages_folder().is_dir():
        _standby.keep(_standby.take())


def stop_idle_worker() -> None:
    """End the worker that is waiting for a job, if there is one."""
    _standby.dismiss()


def _worker_environment() -> dict[str, str]:
    # Numba would keep its machine code beside the sources, from where it would be packaged with the extension.
    kernels = {"NUMBA_CACHE_DIR": str(private_folder() / "kernels")}
    users_settings = {name: value for name, value in os.environ.items() if name.startswith(("MR2CT_", "NUMBA_"))}
    return {**kernels, **users_settings, "MR2CT_PRIVATE_PACKAGES": str(packages_folder())}
