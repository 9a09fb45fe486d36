"""The `mr2ct` command, and Slicer's worker.

Each group of commands has a module, with a command's options beside its handler. All of those are imported to build
the help, so each handler imports what it needs from the rest of the library when it runs.

Where Slicer can ask for the same job, the command turns its options into a request (`requests.py`), and the command and
the worker (`serving.py`) call the same function on it.
"""
