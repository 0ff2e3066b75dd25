"""A million rows of 26 columns through `lapgate record`, beside DuckDB reading and writing the same CSV."""

from pathlib import Path

import duckdb

from common import build_lapgate, measure, python, scratch

ROWS = 1_000_000
UNITS = "n/a,s,m,s,m,n/a,n/a,n/a,n/a,n/a,m,m,m,°,°,°,°,%,bar,,km/h,,,,,%"
TRACK = "name = 'Ring'\ngates = [{x = 0, z = 0, heading = 0}, {x = 6000, z = 0, heading = 180}]\n"

# A simulator's log at 50 Hz: laps of five minutes round a ring of 3 km radius, with noisy channels.
COLUMNS = {
    "FRAME": "i * 10",
    "TIME": "t % 300",
    "DISTANCE": "t % 300 * 62.83",
    "TOTALTIME": "t",
    "TOTALDISTANCE": "t * 62.83",
    "SEGMENTNUM": "1 + floor(t / 300)",
    "SECTOR": "floor(t % 300 / 150)",
    "MARKERS": "0",
    "MARKERTIME": "0",
    "MARKERFLAG": "0",
    "POSITIONX": "3000 - 3000 * cos(a)",
    "POSITIONY": "140 * sin(3 * a)",
    "POSITIONZ": "3000 * sin(a)",
    "ROTATIONX": "8 * random() - 4",
    "ROTATIONY": "degrees(a) % 360",
    "ROTATIONZ": "6 * random() - 3",
    "STEERINGANGLE": "80 * sin(t) + random()",
    "THROTTLE": "least(100, greatest(0, 160 * sin(t / 3)))",
    "BRAKEPRESSURE": "greatest(0, -90 * sin(t / 3) - 40)",
    "GEAR": "1 + floor(t / 4 % 6)",
    "SPEED": "226.2 + random()",
    "RAWSTEER": "round(4000 * sin(t))",
    "RAWTHROTTLE": "round(greatest(0, 10000 * sin(t / 3)))",
    "RAWBRAKE": "round(greatest(0, -10000 * sin(t / 3)))",
    "AUTOMATICGEAR": "4",
    "AERODRSPOSITION": "least(100, greatest(0, 300 * sin(t / 7)))",
}


def write_log(log: Path) -> None:
    cells = ", ".join(f"({value})::DECIMAL(18, 5)" for value in COLUMNS.values())
    steps = f"SELECT i, i / 50 AS t, (i / 50 - 1.013) / 300 * 2 * pi() AS a FROM range({ROWS}) AS steps(i)"
    body = log.with_suffix(".body")
    duckdb.sql(f"SET threads = 1; SELECT setseed(0.5); COPY (SELECT {cells} FROM ({steps})) TO '{body}' (HEADER false)")
    log.write_bytes(f"{','.join(COLUMNS)}\n{UNITS}\n".encode() + body.read_bytes())
    body.unlink()


def main() -> None:
    lapgate = build_lapgate()
    with scratch() as name:
        log, track, out = Path(name, "log.csv"), Path(name, "track.toml"), Path(name, "out")
        write_log(log)
        track.write_text(TRACK)
        # Reading straight into DECIMAL is DuckDB's quickest way to five decimals.
        types = dict.fromkeys(COLUMNS, "DECIMAL(18, 5)")
        read = f"read_csv('{log}', skip = 2, header = false, auto_detect = false, columns = {types})"
        copy = f"COPY (FROM {read}) TO '{Path(name, 'duckdb.csv')}'"

        ours = measure([lapgate, "record", log, "--track", track, "-o", out], clear=out)
        untracked = measure([lapgate, "record", log, "-o", out], clear=out)
        theirs = measure(python(f"import duckdb; duckdb.sql({copy!r})"))
        print(f"{ROWS:,} rows of {len(COLUMNS)} columns, {log.stat().st_size / 1e6:.0f} MB")
        print(f"lapgate       {ours}\nno track file {untracked}\nDuckDB {duckdb.__version__:6} {theirs}")
        print(f"{theirs.cpu / ours.cpu:.2f} times less CPU than DuckDB (goal: 4.5)")
        print(f"{theirs.wall / ours.wall:.2f} times less wall time (goal: 2)")


if __name__ == "__main__":
    main()
