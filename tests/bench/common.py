"""What the benchmarks share: the release build, and the cost of running a command."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# On the project's own disk, since the system's temporary folder may be in memory.
DISK = ROOT / "target"
RAM_DISK = Path("/dev/shm")


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.cpu:7.3f} s CPU {self.wall:7.3f} s wall {self.mebibytes:6.1f} MiB"


def build_lapgate() -> str:
    """Builds the release binary and gives its path, unless LAPGATE names one."""
    return os.environ.get("LAPGATE") or build_release("--bin", "lapgate")


def build_release(kind: str, name: str) -> str:
    build = ["cargo", "build", "--quiet", "--release", kind, name, "--message-format", "json"]
    lines = subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return next(str(path) for line in lines if (path := json.loads(line).get("executable")))


def measure(command: list[str | Path], clear: Path | None = None, runs: int = 5) -> Cost:
    """The median cost of a command, with the folder `clear` removed before each run."""
    costs = []
    for _ in range(runs):
        if clear:
            shutil.rmtree(clear, ignore_errors=True)
        costs.append(run_once(command))
    return median(costs)


def median(costs: list[Cost]) -> Cost:
    cpu, wall, memory = (sorted(values)[len(costs) // 2] for values in zip(*((c.cpu, c.wall, c.mebibytes) for c in costs)))
    return Cost(cpu, wall, memory)


def run_once(command: list[str | Path]) -> Cost:
    # A child of Python would count Python's memory as its own, so GNU time stands between them.
    with tempfile.NamedTemporaryFile("r") as report:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        timed = ["time", "--format", "%M", "--output", report.name, *map(str, command)]
        done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode != 0:
            sys.exit(f"{command} failed:\n{done.stderr}")
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Cost(cpu, wall, int(report.read().split()[-1]) / 1024)


def python(code: str) -> list[str | Path]:
    return [sys.executable, "-c", code]


def scratch(parent: Path = DISK) -> tempfile.TemporaryDirectory[str]:
    parent.mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(dir=parent, prefix="bench-")
