"""Name pages in a message."""

from itertools import groupby

_MAX_RANGES = 12


def format_pages(numbers: list[int]) -> str:
    """Write ascending page numbers as "page 3" or "pages 1–4, 9"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MAX_RANGES])
    more = sum(map(len, runs[_MAX_RANGES:]))
    return f"page{'s' * (len(numbers) > 1)} {shown}" + (f" and {more:,} more" if more else "")
