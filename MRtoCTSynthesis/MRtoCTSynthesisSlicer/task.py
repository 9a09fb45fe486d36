"""Long actions as generators, so that one piece of code serves the panel's timer and the Logic's blocking calls."""

import concurrent.futures
import shutil
import tempfile
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import slicer

from MRtoCTSynthesisLib import Cancelled, Progress
from MRtoCTSynthesisLib.io.atomic import SCRATCH_MARKER

Result = TypeVar("Result")
# An action yields whenever it is waiting, and changes the scene only after its last wait.
Steps: TypeAlias = Generator[None, None, Result]

POLL_SECONDS = 0.005  # Between two steps of an action. A short action waits about ten times, so this adds up.
_THREAD_WAIT_SECONDS = 0.02  # For a thread, in one step. The panel does not respond meanwhile.
_CLEAN_UP_WAIT_SECONDS = 0.1  # A small scratch folder is gone by then, and a large one need not hold up the user.
_SCRATCH_PREFIX = "MRtoCTSynthesis-"
_ABANDONED_AFTER_SECONDS = 24 * 3600


class Task:
    """One run of an action, with its progress and a scratch folder that is removed however the run ends.

    Args:
        action: Given this task, it returns the generator of the action's steps.
        progress: Where the action reports to.

    Attributes:
        result: What the action returned, once it has finished.
        finished: Whether it has ended, in any way.
        labels: What the user calls each scratch file, by the file's path.
        notes: What the worker has remarked so far.
    """

    def __init__(self, action: Callable[["Task"], Steps[Any]], progress: Progress | None = None) -> None:
        self.progress = progress or Progress()
        self.result: Any = None
        self.finished = False
        self.labels: dict[str, str] = {}
        self.notes: list[str] = []
        self._cancelled = False
        self._scratch: Path | None = None
        self._thread = concurrent.futures.ThreadPoolExecutor(1)
        self._steps = action(self)
        self._observer = slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.StartCloseEvent, lambda *_: self.cancel())

    @property
    def scratch(self) -> Path:
        """The folder for this run's files. It is made when it is first asked for."""
        if self._scratch is None:
            _remove_abandoned_scratch()
            self._scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=slicer.app.temporaryPath))
            (self._scratch / SCRATCH_MARKER).touch()
        return self._scratch

    def file(self, name: str, label: str = "") -> Path:
        """The path of the scratch file `name`. The worker's messages show `label` in the place of that path."""
        path = self.scratch / name
        if label:
            self.labels[str(path)] = f'"{label}"'
        return path

    def in_thread(self, function: Callable[..., Result], *arguments: Any) -> Steps[Result]:
        """Call a function on another thread, and return its result. It must not touch the scene."""
        future = self._thread.submit(function, *arguments)
        # Waiting also hands over the interpreter lock, which Slicer keeps while it is idle.
        while not concurrent.futures.wait([future], _THREAD_WAIT_SECONDS).done:
            yield
        return future.result()

    def step(self) -> None:
        """Go on until the next wait. Raises what the action raises, or Cancelled."""
        try:
            if self._cancelled:
                raise Cancelled
            self.progress.advance(0)
            with slicer.util.RenderBlocker():  # Otherwise the views are drawn again for each node that changes.
                next(self._steps)
        except StopIteration as end:
            self.result = end.value
            self._finish()
        except BaseException:
            self._finish()
            raise

    def run(self) -> Any:
        """Block until the action ends, while the application stays alive."""
        try:
            self.step()
            while not self.finished or self._cancelled:
                slicer.app.processEvents()
                time.sleep(POLL_SECONDS)
                self.step()
        finally:
            self._finish()
        return self.result

    def cancel(self) -> None:
        """End the action: at once if it is waiting, and otherwise at its next wait."""
        if not self.finished:
            self._cancelled = True
            if not self._steps.gi_running:  # type: ignore[attr-defined]
                self._finish()

    def _finish(self) -> None:
        if self.finished:
            return
        self.finished = True
        slicer.mrmlScene.RemoveObserver(self._observer)
        self._steps.close()
        if self._scratch is not None:
            # On the task's thread, this is queued behind any write that is still under way.
            removal = self._thread.submit(shutil.rmtree, self._scratch, ignore_errors=True)
            concurrent.futures.wait([removal], _CLEAN_UP_WAIT_SECONDS)
        self._thread.shutdown(wait=False)


def _remove_abandoned_scratch() -> None:
    """What a power cut left behind: after a mere crash of Slicer, the worker cleans up."""
    for marker in Path(slicer.app.temporaryPath).glob(f"{_SCRATCH_PREFIX}*/{SCRATCH_MARKER}"):
        if time.time() - marker.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            shutil.rmtree(marker.parent, ignore_errors=True)
