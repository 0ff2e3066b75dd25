"""A GPS log of a car on a winding circuit, whose pace and receiver wander so that no two laps of an outing are alike."""

import math
import random
from pathlib import Path

HERTZ, RADIUS, MEAN_SPEED = 10, 300, 35
LATITUDE, LONGITUDE, METRES_IN_A_DEGREE = 48, 11, 111_200
# An outing begins every million seconds from here, so only the clock's first digits differ between them.
FIRST_MILLION = 1_000
# The car starts and stops this share of a lap outside its laps.
RUN_UP = 0.2


def position(share: float) -> complex:
    """Metres east and north, at a share of the lap."""
    angle = share * math.tau
    return RADIUS * (1 + 0.25 * math.cos(3 * angle)) * complex(math.sin(angle), math.cos(angle))


def tangent(share: float) -> complex:
    """Metres for each lap."""
    return (position(share + 1e-6) - position(share)) / 1e-6


def degrees(place: complex) -> tuple[float, float]:
    east = place.real / math.cos(math.radians(LATITUDE))
    return LATITUDE + place.imag / METRES_IN_A_DEGREE, LONGITUDE + east / METRES_IN_A_DEGREE


def write_outings(path: Path, outings: int, laps: int, seed: int = 1) -> None:
    noise = random.Random(seed)
    rows: list[str] = []
    share, pace, drift = -RUN_UP, 0.0, 0j
    while share < laps + RUN_UP:
        pace = 0.99 * pace + noise.gauss(0, 0.002)
        drift = 0.998 * drift + complex(noise.gauss(0, 0.03), noise.gauss(0, 0.03))
        speed = MEAN_SPEED * (1 + pace - 0.3 * math.cos(3 * share * math.tau))
        lat, lon = degrees(position(share) + drift)
        rows.append(f"@{len(rows) / HERTZ:08.1f},{lat:.8f},{lon:.8f},{speed:.2f}\n")
        share += speed / HERTZ / abs(tangent(share))
    outing = "".join(rows)
    with path.open("w") as log:
        log.write("time (s),lat,lon,speed (m/s)\n")
        for number in range(outings):
            log.write(outing.replace("@", str(FIRST_MILLION + number)))


def write_track(path: Path, shares: list[float]) -> None:
    text = "name = 'Clover'\n"
    for share in shares:
        lat, lon = degrees(position(share))
        heading = math.degrees(math.atan2(tangent(share).real, tangent(share).imag))
        text += f"[[gates]]\nlat = {lat}\nlon = {lon}\nheading = {heading}\n"
    path.write_text(text)
