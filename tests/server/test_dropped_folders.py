import re
from pathlib import Path

from stilltrue.sources.formats import READERS_BY_EXTENSION


def test_the_app_takes_every_extension_that_has_a_reader_from_a_dropped_folder():
    source = (Path(__file__).parents[2] / "web/src/components/imports.tsx").read_text()
    pattern = re.search(r"READABLE_FILE =\s+/(.*)/i;", source)[1]
    assert [extension for extension in READERS_BY_EXTENSION if not re.search(pattern, f"notes{extension}")] == []
