"""Every command on a long race, many channels, long laps and a season, and the pages' data.

usage: scale.py [--times 10] [CASE]...
"""

import argparse
import json
import math
import random
import subprocess
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import build_lapgate, measure, scratch
from outings import write_outings, write_track

SPEED, BLOCK_SECONDS = 60, 100


@dataclass(frozen=True)
class Bench:
    lapgate: str
    folder: Path

    def ring(self, name: str, laps: int, hertz: int, channels: int, seconds: int = 100, bias: float = 0) -> None:
        """Writes a log and `track.toml`. The `bias` moves time from the second sector to the first."""
        radius, noise = SPEED * seconds / math.tau, random.Random(1)

        def row(step: int) -> str:
            angle = (step / hertz - 1.013) / seconds * math.tau
            angle -= bias * (1 - math.cos(angle))
            place = f"{radius - radius * math.cos(angle):.3f},{radius * math.sin(angle):.3f}"
            values = ",".join(f"{noise.uniform(0, 100):.2f}" for _ in range(channels))
            return f"@{step / hertz % BLOCK_SECONDS:05.2f},{place},{values}\n"

        # Only the hundreds of seconds differ between laps, so gigabytes are written without formatting a row twice.
        size = BLOCK_SECONDS * hertz
        blocks = ["".join(map(row, range(at, at + size))).encode() for at in range(0, seconds * hertz, size)]
        with (self.folder / name).open("wb") as log:
            log.write(f"TIME,POSITIONX,POSITIONZ,{','.join(f'C{at}' for at in range(channels))}\n".encode())
            for at in range(laps * len(blocks)):
                log.write(blocks[at % len(blocks)].replace(b"@", b"%d" % at))
            last = b"".join(blocks[0].splitlines(keepends=True)[: 3 * hertz])
            log.write(last.replace(b"@", b"%d" % (laps * len(blocks))))
        gates = f"[{{x = 0, z = 0, heading = 0}}, {{x = {2 * radius}, z = 0, heading = 180}}]"
        (self.folder / "track.toml").write_text(f"name = 'Ring'\ngates = {gates}\n")

    def command(self, line: str) -> list[str | Path]:
        """A word that starts with `/` is a path in the scratch folder."""
        return [self.lapgate, *(self.folder / word[1:] if word[0] == "/" else word for word in line.split())]

    def run(self, line: str) -> bytes:
        return subprocess.run(self.command(line), check=True, capture_output=True).stdout

    def time(self, label: str, line: str, runs: int = 1, clear: str | None = None) -> None:
        print(f"  {label:26}{measure(self.command(line), self.folder / clear if clear else None, runs)}", flush=True)

    def exports(self, laps: str) -> None:
        self.time("export --to parquet", f"export {laps} --to parquet -o /laps.parquet")
        self.time("export --to motec", f"export {laps} --to motec -o /laps.ld")


def one_lap(bench: Bench, scale: float) -> None:
    laps = max(1, round(scale))
    print(f"{laps} x 100 s at 25 Hz, 12 channels")
    bench.ring("log", laps, hertz=25, channels=12)
    bench.time("record", "record /log --track /track.toml -o /out", runs=9, clear="out")


def race(bench: Bench, scale: float) -> None:
    print(f"{24 * scale:g} hours at 100 Hz, 4 channels")
    bench.ring("log", round(864 * scale), hertz=100, channels=4)
    bench.time("record", "record /log --track /track.toml -o /out")
    bench.time("record, no track", "record /log -o /out", clear="out")
    bench.exports("/out")


def channels(bench: Bench, scale: float) -> None:
    laps = round(20 * scale)
    print(f"500 channels, {laps} x 100 s at 10 Hz")
    bench.ring("log", laps, hertz=10, channels=500)
    bench.time("record", "record /log --track /track.toml -o /out")
    bench.time("compare", "compare /out -o /page.html")
    bench.exports("/out")


def long_laps(bench: Bench, scale: float) -> None:
    seconds = BLOCK_SECONDS * max(1, round(3 * scale))
    print(f"two laps of {seconds * SPEED / 1000:g} km at 50 Hz, 16 channels")
    best = []
    for name, bias in [("first", 0.0), ("second", 0.02)]:
        bench.ring("log", 1, hertz=50, channels=16, seconds=seconds, bias=bias)
        laps = bench.folder / name
        bench.run(f"record /log --track /track.toml -o /{name}")
        best += [lap["csvFile"] for lap in json.loads(bench.run(f"laps --json /{name}")) if lap["completed"] and not lap["ideal"]]
        (bench.folder / f"{name}.csv").symlink_to(laps / best[-1])
        (bench.folder / f"{name}.csv.metadata").symlink_to(laps / f"{best[-1]}.metadata")
    bench.time("compare", "compare /first.csv /second.csv -o /page.html", runs=3)
    bench.time("ideal", "ideal /first /second -o /ideal", runs=3, clear="ideal")
    bench.exports("/first /second")


def season(bench: Bench, scale: float) -> None:
    sessions = max(1, round(50 * scale))
    print(f"a season of {sessions} GPS sessions of 20 laps at 10 Hz")
    analyses(bench, sessions, laps=20)


def endurance(bench: Bench, scale: float) -> None:
    laps = max(10, round(100 * scale))
    print(f"one GPS session of {laps} laps at 10 Hz")
    analyses(bench, sessions=1, laps=laps)


def analyses(bench: Bench, sessions: int, laps: int) -> None:
    write_outings(bench.folder / "log", sessions, laps)
    write_track(bench.folder / "track.toml", shares=[0, 0.3, 0.7])
    write_track(bench.folder / "moved.toml", shares=[0.1, 0.4, 0.6, 0.8])
    bench.time("record", "record /log --track /track.toml --driver Blue -o /out")
    valid = [lap for lap in json.loads(bench.run("laps --json /out")) if lap["valid"] and not lap["ideal"]]
    ids = [lap["id"] for lap in valid[-8:]]
    bench.time("compare two laps", f"compare {ids[0]} {ids[1]} --in /out -o /page.html", runs=3)
    bench.time("compare eight laps", f"compare {' '.join(ids)} --in /out -o /page.html", runs=3)
    bench.time("compare the folder", "compare /out -o /page.html", runs=3)
    bench.time("compare a driver", "compare best:Blue --in /out -o /page.html", runs=3)
    bench.time("ideal", "ideal /out -o /ideal", runs=3, clear="ideal")
    bench.time("results", "results -o /out", runs=3)
    bench.time("rule", f"rule {ids[0]} --penalty 1 -o /out", runs=3)
    pages(bench, valid[-1]["session"], ids)
    bench.time("retime", "retime /out --track /moved.toml")
    write_outings(bench.folder / "log", max(1, sessions // 5), laps, seed=2)
    bench.run("record /log --track /track.toml --driver Red -o /out/Red")
    bench.time("results, two sets of gates", "results -o /out")


def pages(bench: Bench, session: str, ids: list[str]) -> None:
    command = bench.command("open /out --no-browser --listen 0")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as app:
        assert app.stdout
        address = app.stdout.readline().split("?")[0]

        def ask(label: str, path: str, body: object = None) -> bytes:
            data = json.dumps(body).encode() if body else None
            start = time.perf_counter()
            with urllib.request.urlopen(f"{address}data/{path}", data) as response:
                answer: bytes = response.read()
            print(f"  {label:40}{time.perf_counter() - start:7.3f} s wall", flush=True)
            return answer

        try:
            ask("page: first list of sessions", "sessions")
            ask("page: list of sessions", "sessions")
            ask("page: a session", f"session?id={session}")
            ask("page: its gain", f"gains?lap={ids[0]}")
            ask("page: its corners", f"session/corners?id={session}")
            ask("page: compare eight laps", "compare?" + "&".join(f"lap={lap}" for lap in ids))
            plan = json.loads(ask("page: the editor", f"editor?session={session}"))
            edit = plan | {"lines": [line + 50 for line in plan["lines"]], "corners": [name for name, _ in plan["corners"]]}
            ask("page: the editor's trial", "editor/try", edit)
        finally:
            app.terminate()


CASES: dict[str, Callable[[Bench, float], None]] = {
    "lap": one_lap,
    "race": race,
    "channels": channels,
    "long": long_laps,
    "season": season,
    "endurance": endurance,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Times every command on inputs of several shapes.")
    parser.add_argument("--times", type=float, default=1, help="multiply every size; at 10 the race needs 25 GB of disk")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    arguments, lapgate = parser.parse_args(), build_lapgate()
    for case in arguments.cases or CASES:
        with scratch() as folder:
            CASES[case](Bench(lapgate, Path(folder)), arguments.times)


if __name__ == "__main__":
    main()
