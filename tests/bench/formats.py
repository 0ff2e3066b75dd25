"""Every format through `lapgate record`, one lap and 100 MB, beside a library that only loads it.

usage: formats.py [FORMAT]...
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from common import build_lapgate, measure, python, scratch
from logs import FORMATS

MEGABYTES, SLOW_PEER_MEGABYTES = 100, 3
SLOW_PEERS = {
    "NMEA": ("pynmea2", "[(m.datetime, m.latitude, m.longitude) for m in map(pynmea2.parse, open(log))]"),
    "GPX": ("gpxpy", "gpxpy.parse(open(log))"),
}


def peer_rate(name: str, log: Path) -> tuple[str, float]:
    """The peer's MB for each second of CPU, without the start of Python and the import."""
    form = FORMATS[name]
    layout = f"has_header=False, skip_lines={form.head.count(chr(10))}, separator={' ' if name == 'VBO' else ','!r}"
    peer, load = SLOW_PEERS.get(name, ("polars", f"polars.read_csv(log, {layout}, try_parse_dates=True)"))
    if name in SLOW_PEERS:
        form.write(log, megabytes=SLOW_PEER_MEGABYTES)
    code = f"import time, {peer}; log = {str(log)!r}; start = time.process_time(); {load}; print(time.process_time() - start)"
    seconds = float(subprocess.check_output(python(code), env=os.environ | {"POLARS_MAX_THREADS": "1"}))
    return peer, log.stat().st_size / 1e6 / seconds


def main() -> None:
    lapgate = build_lapgate()
    print("format        one lap   MiB | 100 MB: MB/s   MiB  wall s  MB out  at 1 Hz, MB/s | peer      MB/s  ratio (goal: 150 MB/s, or 2)")
    for name in sys.argv[1:] or FORMATS:
        with scratch() as folder:
            log, track, out = Path(folder, "log"), Path(folder, "track.toml"), Path(folder, "out")
            record: list[str | Path] = [lapgate, "record", log, "--track", track, "-o", out]
            track.write_text(FORMATS[name].track())
            FORMATS[name].write(log, laps=1)
            small = measure(record, clear=out)
            driven = FORMATS[name].write(log, megabytes=MEGABYTES)
            sparse = measure([*record, "--frequency", "1"], clear=out, runs=1)
            large = measure(record, clear=out, runs=1)
            laps = json.loads(subprocess.check_output([lapgate, "laps", "--json", out]))
            if (found := sum(lap["completed"] and not lap["ideal"] for lap in laps)) != driven:
                sys.exit(f"{name}: {found} laps were found of {driven}")
            megabytes, written = log.stat().st_size / 1e6, sum(file.stat().st_size for file in out.iterdir())
            rate = megabytes / large.cpu
            peer, theirs = peer_rate(name, log)
            print(
                f"{name:12} {small.cpu * 1e3:5.1f} ms {small.mebibytes:5.1f} | {rate:12.0f} {large.mebibytes:5.1f}"
                f" {large.wall:7.2f} {written / 1e6:7.0f} {megabytes / sparse.cpu:12.0f}"
                f" | {peer:8} {theirs:5.1f} {rate / theirs:6.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
