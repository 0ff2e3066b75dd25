"""A folder of many logs through `lapgate record`, on one core and on all, which must write the same files.

usage: many.py [LOGS]
"""

import hashlib
import os
import sys
from pathlib import Path

from common import DISK, RAM_DISK, build_lapgate, measure, scratch
from logs import FORMATS

LOGS, LAPS, RUNS = 60, 15, 3
HOUR = 3600


def write_logs(folder: Path, count: int) -> None:
    """Outings at one circuit, an hour apart."""
    folder.mkdir()
    for number in range(count):
        FORMATS["RaceChrono"].later(number * HOUR).write(folder / f"{number}.csv", laps=LAPS)


def digests(folder: Path) -> dict[str, bytes]:
    return {file.name: hashlib.sha256(file.read_bytes()).digest() for file in folder.glob("[!.]*")}


def main() -> None:
    lapgate = build_lapgate()
    count = int(sys.argv[1]) if sys.argv[1:] else LOGS
    cores = sorted(os.sched_getaffinity(0))
    print(f"{count} logs of {LAPS} laps")
    for medium, parent in [("RAM disk", RAM_DISK), ("disk", DISK)]:
        with scratch(parent) as name:
            logs, track, out = Path(name, "logs"), Path(name, "track.toml"), Path(name, "out")
            write_logs(logs, count)
            track.write_text(FORMATS["RaceChrono"].track())
            for case, options in [("a track file", ["--track", str(track)]), ("no track file", [])]:
                record: list[str | Path] = [lapgate, "record", logs, "-o", out, *options]
                one = measure(["taskset", "--cpu-list", str(cores[0]), *record], clear=out, runs=RUNS)
                expected = digests(out)
                every = measure(record, clear=out, runs=RUNS)
                if digests(out) != expected:
                    sys.exit(f"{medium}, {case}: the files differ")
                print(f"{medium}, {case}\n  1 core   {one}\n  {len(cores)} cores  {every}  {one.wall / every.wall:.2f} times as fast")


if __name__ == "__main__":
    main()
