"""One drive round a ring, at 25 Hz with eight noisy sensors, as each logger would save it."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import xor
from pathlib import Path

HERTZ, LAP_SECONDS, RADIUS = 25, 90, 500
LAT, LON, METRES_A_DEGREE = 47.2, 14.76, 111_200
METRES_EAST = METRES_A_DEGREE * math.cos(math.radians(LAT))
# 1 June 2026, early enough for the largest log to end on the same day.
MIDNIGHT, START = 1_780_272_000, 4 * 3600
SENSORS = ["AccelX", "AccelY", "AccelZ", "GyroX", "GyroY", "GyroZ", "Throttle", "Brake"]
NAMES = ",".join(SENSORS)


@dataclass(frozen=True)
class Fix:
    """A place on the lap, already as text, since every lap repeats it."""

    plane: str
    place: str
    minutes: str
    nmea: str
    gpx: str
    kmh: str
    mph: str
    ms: str
    heading: str
    sensors: str


@dataclass(frozen=True)
class Format:
    head: str
    row: Callable[[float, Fix], str]
    tail: str = ""
    is_plane: bool = False

    def track(self) -> str:
        def gate(x: int, heading: int) -> str:
            place = f"x = {x}, z = 0" if self.is_plane else f"lat = {LAT}, lon = {LON + x / METRES_EAST}"
            return f"{{{place}, heading = {heading}}}"

        return f"name = 'Ring'\ngates = [{gate(0, 0)}, {gate(2 * RADIUS, 180)}]\n"

    def later(self, seconds: float) -> "Format":
        return replace(self, row=lambda time, fix: self.row(time + seconds, fix))

    def write(self, log: Path, laps: int = 1 << 30, megabytes: float = math.inf) -> int:
        """Writes whole laps up to either limit, and gives how many of them cross the line twice."""
        with log.open("wb") as file:
            file.write(self.head.encode())
            lap = 0
            while lap <= laps and file.tell() < megabytes * 1e6:
                fixes = enumerate(LAP if lap < laps else LAP[: 2 * HERTZ], lap * len(LAP))
                file.write("".join([self.row(step / HERTZ, fix) + "\n" for step, fix in fixes]).encode())
                lap += 1
            file.write(self.tail.encode())
        return lap - 1


def fix_at(step: int, noise: random.Random) -> Fix:
    angle = (step / HERTZ - 1.013) / LAP_SECONDS * math.tau
    x, z = RADIUS - RADIUS * math.cos(angle), RADIUS * math.sin(angle)
    lat, lon = LAT + z / METRES_A_DEGREE, LON + x / METRES_EAST
    speed, heading = math.tau * RADIUS / LAP_SECONDS + noise.uniform(-0.2, 0.2), math.degrees(angle) % 360
    return Fix(
        plane=f"{x:.5f},{z:.5f}",
        place=f"{lat:.7f},{lon:.7f}",
        minutes=f"{lat * 60:+012.5f} {-lon * 60:+013.5f}",
        nmea=f"{lat // 1:02.0f}{lat % 1 * 60:08.5f},N,{lon // 1:03.0f}{lon % 1 * 60:08.5f},E,{speed * 1.94384:.3f}",
        gpx=f'lat="{lat:.7f}" lon="{lon:.7f}"',
        kmh=f"{speed * 3.6:.3f}",
        mph=f"{speed * 2.23694:.2f}",
        ms=f"{speed:.3f}",
        heading=f"{heading:.2f}",
        sensors=",".join(f"{noise.uniform(-size, size):.3f}" for size in (2, 2, 2, 50, 50, 50, 100, 100)),
    )


NOISE = random.Random(1)
LAP = [fix_at(step, NOISE) for step in range(HERTZ * LAP_SECONDS)]


def clock(time: float, separator: str = ":") -> str:
    minutes, seconds = divmod(START + time, 60)
    return "%02d%s%02d%s%05.2f" % (minutes // 60, separator, minutes % 60, separator, seconds)


def unix(time: float) -> float:
    return MIDNIGHT + START + time


def quoted(row: str) -> str:
    return '"' + row.replace(",", '","') + '"'


def sentence(body: str) -> str:
    return f"${body}*{reduce(xor, body.encode()):02X}\r"


def keyed(kind: str, columns: str) -> str:
    rows = [f"Format,{kind} CSV File", "Venue,Ring", f"{columns},{NAMES}", "s,km/h,deg,deg,deg,g,g,g,deg/s,deg/s,deg/s,%,%"]
    return "{}\n{}\n\n{}\n{}\n\n".format(*map(quoted, rows))


def quoted_row(time: float, fix: Fix) -> str:
    return quoted(f"{time:.3f},{fix.kmh},{fix.heading},{fix.place},{fix.sensors}")


CAPTURED = [("Interval", "ms"), ("Utc", "ms"), ("Latitude", "Degrees"), ("Longitude", "Degrees"), ("Speed", "MPH")]

FORMATS = {
    "NMEA": Format("", lambda t, f: sentence(f"GPRMC,{clock(t, '')},A,{f.nmea},{f.heading},010626,,,A")),
    "VBO": Format(
        "File created on 01/06/2026 @ 04:00\n\n[header]\ntime\n\n[column names]\n"
        f"sats time lat long velocity heading {' '.join(SENSORS)}\n\n[data]\n",
        lambda t, f: f"012 {clock(t, '')} {f.minutes} {f.kmh} {f.heading} {f.sensors.replace(',', ' ')}",
    ),
    "GPX": Format(
        '<?xml version="1.0"?>\n<gpx version="1.1"><trk><name>Ring</name><trkseg>\n',
        lambda t, f: f"<trkpt {f.gpx}><ele>677.2</ele><time>2026-06-01T{clock(t)}Z</time></trkpt>",
        tail="</trkseg></trk></gpx>\n",
    ),
    "RaceChrono": Format(
        "This file is created using RaceChrono\nFormat,2\nTrack name,Ring\n\n"
        f"Time (s),Trap name,Latitude (deg),Longitude (deg),Speed (m/s),Bearing (deg),{NAMES}\n",
        lambda t, f: f"{unix(t):.3f},,{f.place},{f.ms},{f.heading},{f.sensors}",
    ),
    "TrackAddict": Format(
        "# RaceRender Data: TrackAddict\n"
        + quoted(f"Time,UTC Time,GPS_Update,Latitude,Longitude,Speed (MPH),Heading,{NAMES}")
        + "\n",
        lambda t, f: f"{t:.3f},{unix(t):.3f},1,{f.place},{f.mph},{f.heading},{f.sensors}",
    ),
    "AiM": Format(keyed("AiM", "Time,GPS Speed,GPS Heading,GPS Latitude,GPS Longitude"), quoted_row),
    "MoTeC": Format(keyed("MoTeC", "Time,Ground Speed,GPS Heading,GPS Latitude,GPS Longitude"), quoted_row),
    "RaceCapture": Format(
        ",".join(f'"{name}"|"{unit}"|0|0|25' for name, unit in CAPTURED + [(name, "") for name in SENSORS]) + "\n",
        lambda t, f: f"{t * 1e3:.0f},{unix(t) * 1e3:.0f},{f.place},{f.mph},{f.sensors}",
    ),
    "RaceBox": Format(
        f"Record,Time,Latitude,Longitude,KPH,{NAMES}\n",
        lambda t, f: f"{round(t * HERTZ)},2026-06-01T{clock(t)}Z,{f.place},{f.kmh},{f.sensors}",
    ),
    "Doves": Format(
        "datetime,driver,course,short_name\n2026-06-01 04:00:00,Blue,Ring,KC\n".ljust(1024, "\n")
        + f"timestamp,lat,lng,speed_mph,heading_deg,{NAMES}\n",
        lambda t, f: f"{unix(t) * 1e3:.0f},{f.place},{f.mph},{f.heading},{f.sensors}",
    ),
    "plain": Format(
        f"TIME,POSITIONX,POSITIONZ,SPEED,{NAMES}\n",
        lambda t, f: f"{t:.5f},{f.plane},{f.kmh},{f.sensors}",
        is_plane=True,
    ),
}
