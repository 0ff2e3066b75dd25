"""A season's folder: listing its laps, and recording one more log into it, beside an empty folder.

usage: folder.py [LAPS]...
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from common import Cost, build_lapgate, measure, median, run_once, scratch
from logs import FORMATS

SESSION_LAPS = 12
# An outlap, an unfinished lap and the ideal lap come with them.
SESSION_FILES = SESSION_LAPS + 3
DRIVERS = ["Blue", "Red", "Green", "Yellow"]
SESSIONS_APART = timedelta(hours=2)
SLOWEST_SECTOR = 0.5
RUNS = 5
DAY_SECONDS = 86_400
# The index keeps a file only once the drive's clock has surely moved on.
SETTLING_SECONDS = 2.1

Metadata = dict[str, Any]


def copy_session(seed: Path, laps: list[Metadata], number: int, folder: Path) -> None:
    """The seed's session on an earlier day, with times and ids of its own. Recording each would wait for the disk."""
    noise = random.Random(number)
    earlier = SESSIONS_APART * (number + 1)
    session = noise.randbytes(8).hex()
    copies: list[Metadata] = []
    for lap in laps:
        copy: Metadata = lap | {"id": noise.randbytes(8).hex(), "session": session, "driver": DRIVERS[number % len(DRIVERS)]}
        copy["timeStamp"] -= int(earlier.total_seconds())
        if lap["recording"]:
            copy["recording"] = (datetime.fromisoformat(lap["recording"]) - earlier).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if lap["ideal"]:
            timed = [other for other in copies if other["valid"]]
            origins = [min(timed, key=lambda other: other["sectorsTime"][at]) for at in range(len(lap["sectorsTime"]))]
            copy["sectorsTime"] = [origin["sectorsTime"][at] for at, origin in enumerate(origins)]
            copy["idealSectorLap"] = [origin["id"] for origin in origins]
            copy["idealSectorOrigin"] = [origin["csvFile"] for origin in origins]
            copy["idealSessions"] = [session]
        elif lap["valid"]:
            copy["sectorsTime"] = [round(sector + noise.uniform(0, SLOWEST_SECTOR), 6) for sector in lap["sectorsTime"]]
        if lap["valid"]:
            copy["lapTime"] = round(sum(copy["sectorsTime"]), 6)
        date = datetime.fromtimestamp(copy["timeStamp"], UTC).strftime("%Y-%m-%d %H.%M.%S")
        copy["csvFile"] = date + lap["csvFile"][len(date) :]
        os.link(seed / lap["csvFile"], folder / copy["csvFile"])
        (folder / f"{copy['csvFile']}.metadata").write_text(json.dumps(copy, indent=4))
        copies.append(copy)


def report(label: str, cost: Cost) -> None:
    print(f"  {label:40}{cost}", flush=True)


def season(lapgate: str, work: Path, count: int) -> None:
    log = FORMATS["RaceChrono"]
    folder = work / "season"
    folder.mkdir()
    (work / "track.toml").write_text(log.track())
    shutil.copy(work / "track.toml", folder)
    log.write(work / "log", SESSION_LAPS)
    seed = work / "seed"
    subprocess.run([lapgate, "record", work / "log", "--track", work / "track.toml", "-o", seed], check=True, capture_output=True)
    laps = sorted((json.loads(file.read_bytes()) for file in seed.glob("*.metadata")), key=lambda lap: lap["ideal"])
    for number in range(round(count / SESSION_FILES)):
        copy_session(seed, laps, number, folder)
    os.sync()
    time.sleep(SETTLING_SECONDS)

    print(f"a folder of {sum(1 for _ in folder.glob('*.metadata')):,} laps")
    report("laps, while it makes the index", run_once([lapgate, "laps", folder]))
    report("laps", measure([lapgate, "laps", folder]))
    report("laps --json", measure([lapgate, "laps", "--json", folder], runs=1))
    report("compare", measure([lapgate, "compare", folder, "-o", work / "page.html"], runs=1))

    def record(days: int, into: Path) -> Cost:
        log.later(days * DAY_SECONDS).write(work / "log", SESSION_LAPS)
        return run_once([lapgate, "record", work / "log", "-o", into])

    report("record, after a change by hand", record(1, folder))
    full, empty = [], []
    for days in range(2, 2 + RUNS):
        (work / f"empty{days}").mkdir()
        shutil.copy(work / "track.toml", work / f"empty{days}")
        empty.append(record(days, work / f"empty{days}"))
        full.append(record(days, folder))
    report(f"record {SESSION_LAPS} more laps", median(full))
    report("record them into an empty folder", median(empty))
    print(f"  {median(full).cpu / median(empty).cpu:.2f} times the CPU of an empty folder")


def main() -> None:
    lapgate = build_lapgate()
    for count in [int(word) for word in sys.argv[1:]] or [5_000, 100_000]:
        with scratch() as work:
            season(lapgate, Path(work), count)


if __name__ == "__main__":
    main()
