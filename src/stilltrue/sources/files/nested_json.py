"""Stream chosen values from deep inside one large JSON object, such as the messages in an export of every chat."""

import re
from collections.abc import Collection, Iterator
from typing import Any, TextIO

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.inputs import MB

MAX_VALUE_MB = 16
_MAX_DEPTH = 1000
# Telegram writes a control character as \x1B, which is not JSON. The first branch steps over an escaped backslash.
_HEX_ESCAPE = re.compile(r"\\\\|\\x([01][0-9A-Fa-f])")
_KEPT = "What comes before that was read."


class _LimitedReader:
    """Gives the parser UTF-8, and stops it before one value fills the memory."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.value_size = 0

    def read(self, size: int) -> bytes:
        if self.value_size > MAX_VALUE_MB * MB:
            raise UnreadableInputError(f"One entry in it is over {MAX_VALUE_MB} MB. {_KEPT} Remove that entry.")
        text = self._file.read(size) + self._file.readline(size)
        data = _HEX_ESCAPE.sub(lambda match: rf"\u00{match[1]}" if match[1] else match[0], text).encode()
        self.value_size += len(data)
        return data


def read_nested_values(file: TextIO, paths: Collection[str], starts: Collection[str] = ()) -> Iterator[tuple[str, Any]]:
    """Yield each value at one of `paths`, with its path. "chats.item.name" is the name of each chat in a list.

    Where an object opens at one of `starts`, yield that path and `None`.
    """
    import ijson

    reader = _LimitedReader(file)
    builder, wanted = None, ""
    try:
        for path, event, value in _events_with_paths(ijson.basic_parse(reader, use_float=True)):
            if builder is None and path in paths:
                builder, wanted = ijson.ObjectBuilder(), path
            if builder is None:
                reader.value_size = 0
                if event == "start_map" and path in starts:
                    yield path, None
                continue
            builder.event(event, value)
            if path == wanted and event not in ("start_map", "start_array", "map_key"):
                yield path, builder.value
                builder, reader.value_size = None, 0
    except (ijson.JSONError, UnicodeDecodeError) as error:
        raise UnreadableInputError(f"It is cut short, or not valid JSON. {_KEPT} Export it again.") from error


def _events_with_paths(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, str, Any]]:
    """Like `ijson.parse`, which has no limit on depth and would fill the memory with paths."""
    containers: list[str] = []
    path = ""
    for event, value in events:
        if event == "map_key":
            yield containers[-1], event, value
            path = f"{containers[-1]}.{value[:100]}".lstrip(".")
            continue
        if event in ("end_map", "end_array"):
            path = containers.pop()
        yield path, event, value
        if event in ("start_map", "start_array"):
            if len(containers) >= _MAX_DEPTH:
                raise UnreadableInputError(f"It is nested over {_MAX_DEPTH:,} levels deep. {_KEPT} Export it again.")
            containers.append(path)
            path = f"{path}.item".lstrip(".")
