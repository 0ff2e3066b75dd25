"""100 MB of every format through `lapgate record`, beside a library, CPU against CPU.

polars reads each table and writes it with five decimals, and both sides work on a RAM disk and then on the real one.
pynmea2 and gpxpy only load their logs. A peer runs on one thread, which costs it least, and its start-up is not counted.

usage: formats.py [FORMAT]...
"""

import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import RAM_DISK, Cost, build_lapgate, measure, python, scratch
from logs import FORMATS

LEAST_RATIO, RUNS = 3, 3
MEGABYTES, LOADED_MEGABYTES = 100, 3
LOADERS = {
    "NMEA": ("pynmea2", "[(m.datetime, m.latitude, m.longitude) for m in map(pynmea2.parse, open(log))]"),
    "GPX": ("gpxpy", "gpxpy.parse(open(log))"),
}
# Whichever is quicker counts.
POLARS_WAYS = [
    "polars.read_csv(log, {layout}).write_csv(out, float_precision=5)",
    "polars.scan_csv(log, {layout}).sink_csv(out, float_precision=5)",
]


@dataclass(frozen=True)
class Race:
    ours: Cost
    written_megabytes: float
    peer: str
    # For a log of the same size.
    peer_cpu: float

    @property
    def ratio(self) -> float:
        return self.peer_cpu / self.ours.cpu

    def __str__(self) -> str:
        return f"{self.ours.cpu:7.3f} {self.peer_cpu:7.3f} {self.ratio:6.2f}"


def peer_cpu(module: str, work: str, log: Path) -> float:
    out = log.with_name("peer.csv")
    setting = f"import time, {module}; log, out = {str(log)!r}, {str(out)!r}"
    code = f"{setting}; start = time.process_time(); {work}; print(time.process_time() - start)"
    seconds = []
    for _ in range(RUNS):
        out.unlink(missing_ok=True)
        seconds.append(float(subprocess.check_output(python(code), env=os.environ | {"POLARS_MAX_THREADS": "1"})))
    return statistics.median(seconds)


def race(name: str, lapgate: str, folder: Path) -> Race:
    form = FORMATS[name]
    log, track, out = folder / "log", folder / "track.toml", folder / "out"
    track.write_text(form.track())
    driven = form.write(log, megabytes=MEGABYTES)
    ours = measure([lapgate, "record", log, "--track", track, "-o", out], clear=out, runs=RUNS)
    laps = json.loads(subprocess.check_output([lapgate, "laps", "--json", out]))
    if (found := sum(lap["completed"] and not lap["ideal"] for lap in laps)) != driven:
        sys.exit(f"{name}: {found} laps were found of {driven}")
    written = sum(file.stat().st_size for file in out.iterdir() if file.is_file()) / 1e6

    if name in LOADERS:
        peer, load = LOADERS[name]
        size = log.stat().st_size
        form.write(log, megabytes=LOADED_MEGABYTES)
        return Race(ours, written, peer, peer_cpu(peer, load, log) * size / log.stat().st_size)
    separator = " " if name == "VBO" else ","
    layout = f"has_header=False, skip_lines={form.head.count(chr(10))}, separator={separator!r}, try_parse_dates=True"
    return Race(ours, written, "polars", min(peer_cpu("polars", way.format(layout=layout), log) for way in POLARS_WAYS))


def main() -> None:
    lapgate = build_lapgate()
    print(f"{'':36} | CPU s on a RAM disk    | on the disk")
    print(f"format       peer       MiB   MB out | lapgate    peer  ratio | lapgate    peer  ratio   (goal: {LEAST_RATIO} in RAM)")
    missed = []
    for name in sys.argv[1:] or FORMATS:
        with scratch(RAM_DISK) as folder:
            in_ram = race(name, lapgate, Path(folder))
        with scratch() as folder:
            on_disk = race(name, lapgate, Path(folder))
        sizes = f"{in_ram.ours.mebibytes:5.1f} {in_ram.written_megabytes:8.0f}"
        print(f"{name:12} {in_ram.peer:8} {sizes} | {in_ram} | {on_disk}", flush=True)
        if in_ram.ratio < LEAST_RATIO:
            missed.append(name)
    if missed:
        sys.exit(f"the goal is missed for {', '.join(missed)}")


if __name__ == "__main__":
    main()
