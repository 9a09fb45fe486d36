"""Running the whole test."""

import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctk
import slicer

from .through_logic import run_through_logic
from .through_panel import run_through_panel

_ENTRY_ADDED = "entryAdded(ctkErrorLogLevel::LogLevel)"


def run_self_test(check: unittest.TestCase, logic: Any, say: Callable[[str], None]) -> None:
    """Do the workflow on phantoms through the Logic and, if there is a main window, by clicking in the panel.

    Args:
        check: Makes the assertions. Any error that reaches Slicer's log meanwhile fails the test too.
        logic: The module's Logic.
        say: Tells the user which step is next.
    """
    log = slicer.app.errorLogModel()
    errors = []

    def on_entry(level: int) -> None:
        if level >= ctk.ctkErrorLogLevel.Error:
            errors.append(log.logEntryDescription(log.logEntryCount() - 1))

    slicer.app.processEvents()  # Entries reach the log through the event queue, and earlier ones are not ours.
    log.connect(_ENTRY_ADDED, on_entry)
    try:
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
            model = Path(folder) / "selftest.mr2ct"
            # The panel comes first, while its views are still to be made. That is when most can go wrong.
            if slicer.util.mainWindow() is not None:
                run_through_panel(check, model, say)
            run_through_logic(check, logic, model, say)
        slicer.app.processEvents()
    finally:
        log.disconnect(_ENTRY_ADDED, on_entry)
    check.assertEqual(errors, [], "Errors were written to Slicer's log")
    say("Test passed")
