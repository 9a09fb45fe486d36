"""Timing whole processes, for the benchmarks. POSIX only."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
DATA = Path(os.environ.get("MR2CT_DATA", HERE.parents[2] / "shared" / "data"))
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Run:
    output: str
    cpu: float
    wall: float
    peak_gb: float


def run(*command, environment=None):
    start = time.perf_counter()
    # A pinned BLAS kernel would slow the peers.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, env=inherited | (environment or {})
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return Run(output, usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak)


def mr2ct(*arguments):
    return run(sys.executable, "-m", "MRtoCTSynthesisLib", *arguments)


def peer(name, *arguments, python=sys.executable):
    return run(python, HERE / "peers" / f"{name}.py", *arguments, environment=ONE_THREAD)


def timed(function, repeats=1):
    """The result, and the least CPU and wall seconds."""
    times = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        result = function()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    return result, *map(min, zip(*times, strict=True))


def report(name, value):
    print(f"{name:<58}{value}", flush=True)
