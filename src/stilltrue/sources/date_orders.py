"""Detect from all of a file's dates whether the day or the month comes first."""

from datetime import date
from typing import NamedTuple

from stilltrue.errors import UnreadableInputError
from stilltrue.messages import user_message


class NumericDate(NamedTuple):
    first: str
    separator: str
    second: str
    third: str

    def to_date(self, order: str) -> date | None:
        """Return `None` if the date does not exist in that order."""
        parts = dict(zip("ymd" if len(self.first) == 4 else order, (self.first, self.second, self.third), strict=True))
        year = int(parts["y"])
        if len(parts["y"]) <= 2:
            year += 2000 if year < 69 else 1900
        try:
            return date(year, int(parts["m"]), int(parts["d"]))
        except ValueError:
            return None


class DateOrderDetector:
    """With `in_sequence` the dates are known to ascend, as a chat's do."""

    def __init__(self, *, in_sequence: bool) -> None:
        orders = ("dmy", "mdy", "ymd") if in_sequence else ("dmy", "mdy")
        self._in_sequence = in_sequence
        self._impossible, self._backwards = dict.fromkeys(orders, 0), dict.fromkeys(orders, 0)
        self._latest: dict[str, date] = {}
        self._last: NumericDate | None = None
        self._ambiguous: tuple[str, NumericDate] | None = None

    def add_date(self, written: NumericDate, place: str) -> None:
        if written == self._last or len(written.first) == 4:
            return
        self._last = written
        for order in self._impossible:
            if (day := written.to_date(order)) is None:
                self._impossible[order] += 1
            else:
                self._backwards[order] += self._in_sequence and day < self._latest.get(order, day)
                self._latest[order] = day
        if self._ambiguous is None and written.to_date("dmy") != written.to_date("mdy"):
            self._ambiguous = place, written

    def detect_order(self, chosen: str) -> str:
        """Return the order. The user's `chosen` order wins whenever the dates allow it."""
        fewest = min(self._impossible["dmy"], self._impossible["mdy"])
        possible = [order for order in ("dmy", "mdy") if self._impossible[order] == fewest]
        if chosen in possible:
            return chosen
        if len(ascending := [order for order in possible if not self._backwards[order]]) == 1:
            return ascending[0]
        if not ascending and self._impossible.get("ymd") == 0 == self._backwards["ymd"]:
            return "ymd"
        if len(possible) == 1 or self._ambiguous is None or self._ambiguous[1].separator == ".":
            return possible[0]
        place, (first, separator, second, third) = self._ambiguous
        date = separator.join((first, second, third))
        raise UnreadableInputError(user_message("ambiguous_date_order", place=place, date=date))
