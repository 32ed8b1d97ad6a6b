"""Read JSON files of any size one value at a time, each labelled with its position, such as "Line 3"."""

import json
import re
from collections.abc import Callable
from itertools import count
from typing import TextIO

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.inputs import MB, LabeledRecords

_BETWEEN = re.compile(r"[\s,\ufeff]*+")
_TOO_DEEP = "it is nested about a thousand levels deep, or more"
# A value that is cut inside a number, a word such as `false` or an escape fails this near the cut.
_NEAR_THE_END = 12


def read_json_lines(
    file: TextIO, max_mb: int, problem: Callable[[str], None], advice: str, *, is_growing: bool = False
) -> LabeledRecords:
    """Read JSON Lines, reporting and skipping invalid lines. A growing file's last line may be half written."""
    for number, line in enumerate(iter(lambda: file.readline(max_mb * MB + 1), ""), 1):
        if len(line) > max_mb * MB:
            raise UnreadableInputError(
                f"Line {number} is over {max_mb} MB. Split or remove it, and add the file again."
            )
        may_be_unfinished = is_growing and not line.endswith("\n")
        if line := line.strip().lstrip("\ufeff"):
            try:
                yield f"Line {number}", json.loads(line.removesuffix(","), strict=False)
            except (ValueError, RecursionError) as error:
                if not may_be_unfinished:
                    problem(f"Line {number}: Not valid JSON ({_cause(error)}). {advice}")


def _cause(error: Exception) -> str:
    return _TOO_DEEP if isinstance(error, RecursionError) else getattr(error, "msg", "a number is too long")


def read_json_values(file: TextIO, noun: str, max_mb: int) -> LabeledRecords:
    """Read a list's items, or consecutive values. Everything before an error is still yielded."""
    decoder, text, at, in_list = json.JSONDecoder(strict=False), "", 0, False
    numbers = count(1)
    number = next(numbers)
    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        if text[at : at + 1] == ("]" if in_list else "["):
            at, in_list = at + 1, not in_list
            continue
        kept = f"What comes before {noun.lower()} {number:,} was read" if number > 1 else "Nothing was read"
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            if error.pos < len(text) - _NEAR_THE_END and not error.msg.startswith("Unterminated"):
                raise UnreadableInputError(
                    f"It is not valid JSON ({error.msg}). {kept}. Mend it, or export it again."
                ) from None
        except (ValueError, RecursionError) as error:
            cause = _cause(error)
            raise UnreadableInputError(f"It cannot be read as JSON: {cause}. {kept}. Export it again.") from None
        else:
            yield f"{noun} {number}", value
            number = next(numbers)
            continue
        text, at = text[at:], 0
        if len(text) > max_mb * MB:
            raise UnreadableInputError(f"{noun} {number:,} is over {max_mb} MB. {kept}. Split or remove that one.")
        more = file.read(min(max(len(text), MB), max_mb * MB + 1 - len(text)))
        if not more and (text or in_list):
            raise UnreadableInputError(f"It is cut short, and not valid JSON. {kept}. Download or export it again.")
        if not more:
            return
        text += more
