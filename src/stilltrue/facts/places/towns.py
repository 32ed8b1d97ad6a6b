"""The world's towns of 5,000 people or more, and its countries. The figures are from GeoNames (CC BY 4.0)."""

import hashlib
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stilltrue.facts.vocabulary import place_key

TOWNS_FILE = Path(__file__).with_name("towns.npz")
"""Columns sorted by name hash: country, coordinates in hundredths of a degree, and 10 × ln(population) or 0."""
_KM_A_DEGREE = 111


class Town(NamedTuple):
    country: str
    latitude: float
    longitude: float
    population: float
    """0 for a whole country."""

    def distance_km(self, other: "Town") -> float:
        """Approximate the distance, for places that are near each other."""
        east = (self.longitude - other.longitude) * math.cos(math.radians(self.latitude))
        return _KM_A_DEGREE * math.hypot(east, self.latitude - other.latitude)


def find_by_name(name: str) -> list[Town]:
    """Return the country with this name, if any, and then the towns with it, largest first."""
    table, key = _table(), name_hash(name)
    rows = range(*(int(table["name"].searchsorted(np.uint32(key), side)) for side in ("left", "right")))
    columns = [table[column] for column in ("country", "latitude", "longitude", "size")]
    return [
        Town(country.decode(), north / 100, east / 100, math.exp(size / 10) if size else 0)
        for country, north, east, size in ([column[row].item() for column in columns] for row in rows)
    ]


def name_hash(name: str) -> int:
    return int.from_bytes(hashlib.blake2s(place_key(name.replace(".", "")).encode(), digest_size=4).digest())


@cache
def _table() -> dict[str, Any]:
    with np.load(TOWNS_FILE) as stored:
        return dict(stored)
