"""`python -m MRtoCTSynthesisLib` is the `mr2ct` command. With `--serve` alone, it is Slicer's worker."""

import os
import sys

# PythonSlicer puts Slicer's packages ahead of PYTHONPATH, and the worker's own NumPy must come before those.
private_packages = os.environ.get("MR2CT_PRIVATE_PACKAGES")
if private_packages:
    sys.path.insert(0, private_packages)

if sys.argv[1:] == ["--serve"]:
    from .cli.serving import serve

    serve()
else:
    from .cli.main import run

    run()
