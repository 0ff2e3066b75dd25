"""seed.py LAPGATE CORPUS gives each fuzz target its first inputs. Their first bytes choose as the targets' lists do."""

import hashlib
import json
import math
import os
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

Seeds = Iterator[tuple[str, bytes]]

ROOT = Path(__file__).resolve().parents[2]
RELEASED = ROOT / "host/tests/released/0.1.0"
SEPARATOR = b"\n--\n"
# Short inputs run fast. A binary log needs more, since a table of its channels comes first.
TEXT_BYTES = 6_000
BINARY_BYTES = 80_000
MEMBER_BYTES = 1_600
PACKETS = 24
GAMES = {264: b"\0", 311: b"\1", 331: b"\2", 296: b"\3"}


def table(target: str, log: bytes) -> Seeds:
    yield target, log[:TEXT_BYTES]
    yield "record", b"\0" + log[:TEXT_BYTES]


def packets(all_packets: list[bytes]) -> Seeds:
    for start in {0, len(all_packets) // 2, max(len(all_packets) - PACKETS, 0)}:
        seed = GAMES[len(all_packets[0])] + b"".join(all_packets[start : start + PACKETS])
        yield "games", seed
        yield "record", b"\1" + seed


def unsealed(stream: str) -> bytes:
    stream = re.sub(r"\*[0-9A-F]{8}$", "", stream, flags=re.M)
    stream = re.sub(r'"bytes":\d+,"crc":\d+', "@", stream)
    return re.sub(r'^(#\["\w+",\d+,\d+,)\d+,\d+', r"\1@", stream, flags=re.M).encode()


def streams() -> Seeds:
    yield "stream", unsealed((RELEASED / "stream.txt").read_text())[: 2 * TEXT_BYTES]
    manual = (ROOT / "docs/lap-stream.md").read_text()
    start = manual.index("# lapgate lap stream\n")
    example = manual[start : manual.index("```", start)]
    yield "stream", unsealed(example + '#["checkpoint",1,0,0,0,0,"outlap",null,100000,3,[],0,4733,100000,2,0]\n')


def drives() -> Seeds:
    """A car that goes round a circle three times, as each kind of text."""
    places = [(step, 47 + math.sin(step / 2) / 2000, 14 + math.cos(step / 2) / 1400) for step in range(42)]
    rows = "".join(f"{time},{lat:.6f},{lon:.6f},99\n" for time, lat, lon in places)
    yield from table("text", f"time,lat,lon,speed\ns,deg,deg,km/h\n{rows}".encode())
    rows = "".join(f"009 1200{time:02}.00 {lat * 60:+.4f} {-lon * 60:+.4f} 99\n" for time, lat, lon in places)
    head = "File created on 01/06/2026 at 12:00:00\n\n[header]\ntime\n\n[column names]\nsats time lat long velocity\n"
    yield from table("text", f"{head}\n[data]\n{rows}".encode())
    point = '<trkpt lat="{1:.6f}" lon="{2:.6f}"><time>2026-06-01T12:00:{0:02}Z</time></trkpt>\n'
    rows = "".join(point.format(*place) for place in places)
    yield from table("text", f"<gpx><trk><trkseg>\n{rows}</trkseg></trk></gpx>".encode())
    yield from table("receiver", (RELEASED / "log.nmea").read_bytes())


def games() -> Seeds:
    for length in GAMES:
        fields = length // 4
        rising = [struct.pack(f"<{fields}f", *[step / 4] * fields).ljust(length, b"\1") for step in range(1, 9)]
        yield from packets(rising)


def frames() -> Seeds:
    def update(step: int) -> tuple[str, object]:
        motion = {"position": [30 * step, 0, 0], "rotation": [0, 90, "NaN"], "velocity": [30, 0, 0]}
        car = {"positionData": motion, "inputData": {"throttleInput": 1}, "drivetrain": {"rpm": 5000, "gear": 3}}
        return "stageUpdate", {"time": step, "carData": car}

    waypoints = [[30 * step, 0, 0] for step in range(-1, 12)]
    gates = [{"x": x, "z": 0, "heading": 90} for x in (10, 150, 280)]
    run = [update(0), ("eventStart", {}), *map(update, range(11)), ("eventOver", {"finalTime": 10}), ("userLeft", None)]
    stages: list[tuple[str, object]] = [("loadLevel", 9), ("trackInfo", {"name": "Hill", "gates": gates})]
    for stage in stages:
        events = [("userJoined", None), stage, ("waypointsGathered", waypoints), *run]
        lines = ["42/controllers," + json.dumps([name, {"user": "a", "data": data}]) for name, data in events]
        yield "relay", b"\0" + "\n".join(lines).encode()


def laps() -> Seeds:
    for sidecar in RELEASED.glob("*/**/*.metadata"):
        metadata = json.loads(sidecar.read_text())
        rows = sidecar.with_suffix("").read_bytes()[:TEXT_BYTES]
        rows = rows[: rows.rindex(b"\n") + 1]
        for kind in b"\0\1\2":
            yield "lap_files", bytes([kind]) + json.dumps(metadata).encode() + SEPARATOR + rows
        ruling = {"ruling": "penalty", "seconds": 5, "time": "2026-06-01T13:00:00Z"}
        first = {"serial": 1, "offset": 0, "metadata": metadata, "rulings": [ruling], "text": "FRAME", "last": False}
        second = {"serial": 2, "offset": 5, "text": rows[5:].decode(), "last": True}
        yield "relay", b"\1" + f"{json.dumps(first)}\n{json.dumps(second)}".encode()
    for journal in RELEASED.glob("killed/.*.journal"):
        yield "lap_files", b"\2" + journal.read_bytes() + SEPARATOR + journal.with_suffix(".rows").read_bytes()


def made_by(lapgate: str, work: Path) -> Seeds:
    """What the command makes of the released laps."""

    def run(*arguments: str | Path) -> bytes:
        environment = {**os.environ, "LAPGATE_KEYS": str(work)}
        return subprocess.run([lapgate, *arguments], env=environment, check=True, capture_output=True).stdout

    run("export", RELEASED / "laps", "--to", "motec", "-o", work / "log.ld")
    yield from motec(work / "log.ld")

    run("record", RELEASED / "laps", "-o", work)
    lap = next(lap["id"] for lap in json.loads(run("laps", "--json", work)) if lap["valid"] and not lap["ideal"])
    for decision in ("--strike", "--allow", "--penalty=5", "--undo"):
        run("rule", lap, decision, "--reason", "kerb", "-o", work)
    run("event", "open", "June", "--stage", "Round", "--from", "2026-01-01T00:00Z", "--attempts", "2", "-o", work)
    run("stage", "Round", "--name", "Ring", "-o", work)
    released_keys = (RELEASED / "league/.lapgate-keys.json").read_bytes()
    (work / ".lapgate-keys.json").write_bytes(released_keys)
    run("keys", "-o", work)

    opening = {"open": {"name": "June", "stages": ["Round"], "from": "2026-01-01T00:00Z", "attempts": 2}}
    orders = [opening, {"points": [3, 1]}, {"name": {"stage": "Round", "name": "A"}}, {"close": "June"}, {"remove": "June"}]
    yield "settings", b"\0" + (RELEASED / "track.toml").read_bytes()
    yield "settings", b'\0kind = "stage"\ngates = [{x=0,z=0,heading=0},{x=0,z=99}]\ncorners = [{name="A",x=1,z=9}]'
    yield "settings", b"\1" + (work / "rulings.jsonl").read_bytes()
    yield "settings", b"\2" + (work / "events.json").read_bytes()
    yield "settings", b"\3" + "\n".join(map(json.dumps, orders)).encode()
    yield "settings", b"\4" + (work / "keys.json").read_bytes()
    yield "settings", b"\5" + released_keys
    for corners in range(4):
        yield "settings", b"\6" + json.dumps({"name": "Ring", "lines": [20, 100.5], "corners": ["A"] * corners}).encode()


def motec(path: Path) -> Seeds:
    log = path.read_bytes()[:BINARY_BYTES]
    yield "binary", b"\0" + log
    if path.with_suffix(".ldx").exists():
        yield "binary", b"\1" + path.with_suffix(".ldx").read_bytes() + SEPARATOR + log


def captured(capture: bytes) -> list[bytes]:
    """DiRT's packets lie end to end, and each of another game's follows its length."""
    length = int.from_bytes(capture[:2], "little")
    prefix, length = (2, length) if length in GAMES else (0, 264)
    return [capture[start : start + length] for start in range(prefix, len(capture), prefix + length)]


def real(path: Path) -> Seeds:
    log = path.read_bytes()
    match path.suffix:
        case ".csv" | ".log" | ".vbo" | ".gpx" | ".dovex":
            yield from table("text", log)
        case ".nmea" | ".ubx":
            yield from table("receiver", log)
        case ".toml":
            yield "settings", b"\0" + log
        case ".bin":
            yield from packets(captured(log))
        case ".ld":
            yield from motec(path)
        case ".ibt":
            yield "binary", b"\0" + log[:BINARY_BYTES]
        case ".xrk":
            yield "packed", b"\1" + log[:BINARY_BYTES]
        case ".xrz":
            yield "packed", b"\0" + log[:TEXT_BYTES]
            yield "packed", b"\2" + zlib.decompressobj().decompress(log, BINARY_BYTES)
        case ".rcz":
            yield "packed", b"\0" + log[:TEXT_BYTES]
            with zipfile.ZipFile(path) as members:
                contents = {name: members.read(name) for name in members.namelist()}
            cut = {name: data if name.endswith(".json") else data[:MEMBER_BYTES] for name, data in contents.items()}
            yield "packed", b"\3" + SEPARATOR.join(name.encode() + SEPARATOR + data for name, data in cut.items())


def beginnings() -> Seeds:
    """For the formats that only a logger writes, where there are no real logs."""
    yield "binary", b"\0" + struct.pack("<14i", 2, 1, 60, 0, 0, 288, 1, 144, 1, 8, 0, 0, 0, 288).ljust(400, b"\0")
    tags = (b"CNF\0", b"CHS\0", b"GRP\0", b"GPS\0", b"LAP\0", b"TRK\0")
    records = (b"<h" + tag + struct.pack("<I", 112) + b"\0>" + bytes(112) + b"<" + tag + b"\0\0>" for tag in tags)
    yield "packed", b"\1" + b"".join(records)
    times = struct.pack("<2q", 1_780_315_200_000, 1_780_315_201_000)
    members = [b"session.json", b'{"trackName":"Ring","laps":[]}', b"channel_1_7_0_1_1", times, b"channel_1_7_0_3_1", times]
    yield "packed", b"\3" + SEPARATOR.join(members)


def main(lapgate: str, corpus: str) -> None:
    logs = os.environ.get("LAPGATE_LOGS")
    with tempfile.TemporaryDirectory() as work:
        sources = [streams(), drives(), games(), frames(), laps(), beginnings(), made_by(lapgate, Path(work))]
        sources += [real(path) for path in Path(logs).glob("*/*") if path.is_file()] if logs else []
        for seeds in sources:
            for target, seed in seeds:
                folder = Path(corpus, target)
                folder.mkdir(parents=True, exist_ok=True)
                (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
