"""Each native file in LAPGATE_LOGS: decoding beside the best library for it, and the CPU of `lapgate record`.

usage: native.py [SAMPLE]...
LAPGATE and LAPGATE_DECODE may name the command and the example `decode`, which are otherwise built.
"""

import os
import subprocess
import sys
from pathlib import Path

from common import build_lapgate, build_release, measure, python, scratch

LEAST_RATIO, MOST_RECORDING_SECONDS = 2, 0.3
# As many as the example makes.
RUNS = 21
PEERS = {".xrk": "libxrk", ".xrz": "libxrk", ".ibt": "libibt", ".ld": "motec-i2", ".rcz": None}
LOADERS = {"libxrk": "aim_xrk", "libibt": "ibt"}


def seconds_of(command: list[str | Path]) -> float | None:
    """What a decoder reports first on its last line. None if it fails, which it has then said."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return float(done.stdout.splitlines()[-1].split()[0]) if done.returncode == 0 else None


def peer_seconds(peer: str, log: Path, decode: str) -> float | None:
    if peer not in LOADERS:
        return seconds_of([decode, log, peer])
    times = f"timeit.repeat(lambda: {peer}.{LOADERS[peer]}({str(log)!r}), number=1, repeat={RUNS + 1})"
    return seconds_of(python(f"import statistics, timeit, {peer}; print(statistics.median({times}[1:]))"))


def meets_goals(log: Path, lapgate: str, decode: str) -> bool:
    """Prints a sample's row."""
    ours = seconds_of([decode, log])
    if ours is None:
        print(f"{log.parent.name:16} cannot be read")
        return False
    with scratch() as folder:
        out = Path(folder, "out")
        cost = measure([lapgate, "record", log, "-o", out], clear=out)
    row = f"{log.parent.name:16} {cost} | {ours * 1e3:7.2f} ms"
    is_met = cost.cpu < MOST_RECORDING_SECONDS
    if peer := PEERS[log.suffix]:
        theirs = peer_seconds(peer, log, decode)
        row += f" | {peer:8} " + (f"{theirs * 1e3:7.2f} ms {theirs / ours:6.2f}" if theirs else "failed")
        is_met = is_met and theirs is not None and theirs / ours >= LEAST_RATIO
    print(row if is_met else f"{row}  MISSED", flush=True)
    return is_met


def main() -> None:
    folder = os.environ.get("LAPGATE_LOGS") or sys.exit("LAPGATE_LOGS must name the folder of real logs")
    logs = [log for name in sys.argv[1:] or ["*"] for log in sorted(Path(folder).glob(f"{name}/*")) if log.suffix in PEERS]
    if not logs:
        sys.exit(f"{folder} holds no such native file")
    lapgate = build_lapgate()
    decode = os.environ.get("LAPGATE_DECODE") or build_release("--example", "decode")
    print(f"{'sample':16} {f'record (goal: {MOST_RECORDING_SECONDS} s of CPU)':39} |   decoding | peer, ratio (goal: {LEAST_RATIO})")
    if not all([meets_goals(log, lapgate, decode) for log in logs]):
        sys.exit("a goal is missed")


if __name__ == "__main__":
    main()
