"""Targets for a coverage-guided fuzzer, one for each parser of our own. `scripts/fuzz NAME SECONDS` runs one."""

import io
import json
import re
import sys
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

NOW = datetime(2026, 3, 9, 12, tzinfo=ZoneInfo("Europe/Lisbon"))


def text_of(data):
    return data.decode(errors="ignore")


@cache
def calendar():
    from stilltrue.clock import Clock
    from stilltrue.search.filters import calendar_from_settings
    from stilltrue.settings import SETTINGS

    return calendar_from_settings(Clock(NOW), {name: setting.default for name, setting in SETTINGS.items()})


@cache
def memory():
    from stilltrue import Memory

    memory.folder = tempfile.TemporaryDirectory()
    opened = Memory(memory.folder.name, now=NOW)
    opened.config.set("embedder.model", "none")
    opened.add(
        {"text": "Let's meet at the harbour, by zoom.us.", "author": "Ana", "app": "Signal", "time": "2026-03-02"}
    )
    opened.remember("I live in Lisbon.")
    return opened


def periods(data):
    from stilltrue.text.periods import find_period

    for certain in (False, True):
        if mention := find_period(text_of(data), calendar(), certain=certain):
            assert mention.period.start.astimezone(UTC) < mention.period.end.astimezone(UTC)


def queries(data):
    from stilltrue.errors import UsageError

    with suppress(UsageError):
        assert all(hit.score == hit.score for hit in memory().search(text_of(data)).hits)
        answer = memory().ask(text_of(data), incognito=True)
        assert list(dict.fromkeys(re.findall(r"\[\[(\w+)\]\]", answer.text))) == [one.id for one in answer.sources]


def statements(data):
    from stilltrue.documents import sanitize_text
    from stilltrue.facts.extract.extractor import ClaimExtractor
    from stilltrue.facts.extract.model_claims import extract_claims

    for said in extract_claims(
        sanitize_text(text_of(data)), calendar(), "user", ClaimExtractor(memory()._context, print).load_model
    ):
        assert said.text.strip() and all(claim.sentence.strip() for claim in said.claims)


def exports(data):
    from stilltrue.clock import to_micros
    from stilltrue.errors import UnreadableInputError
    from stilltrue.sources.formats import SNIFF_BYTES, choose_reader
    from stilltrue.sources.inputs import SourceInput

    ignored = [].append
    given = SourceInput(
        io.BytesIO(data), len(data), b"", "chat", None, NOW, NOW.tzinfo, "dmy", ignored, ignored, iter, NOW, None
    )
    with suppress(UnreadableInputError):
        reader = choose_reader(data[:SNIFF_BYTES], PurePosixPath("chat.txt"))
        for document in reader(given) if reader else ():
            to_micros(document.time)
            for text in (document.title, document.author, document.thread, *(one.text for one in document.passages)):
                assert text is None or "\0" not in text.encode().decode()


def citations(data):
    from stilltrue.answer.verify.citations import SentenceSplitter, normalize

    splitter, text = SentenceSplitter(), text_of(data)
    sentences = [one for start in range(0, len(text), 7) for one in splitter.feed(text[start : start + 7])]
    for sentence in (*sentences, *splitter.finish(), splitter.take_remainder()):
        cited = normalize(sentence, {"chunk_1", "fact_2"}.__contains__)
        assert re.findall(r"\[\[((?:chunk|fact|web|query)_\d+)\]\]", cited.text) == cited.ids


def batches(data):
    from stilltrue.sync.batches import BadBatchError, pack, unpack

    with suppress(BadBatchError):
        batch = unpack(data)
        assert pack(unpack(pack(batch))) == pack(batch)


def _batch():
    from stilltrue.store.sync.row_versions import ZERO_VERSION
    from stilltrue.sync.batches import BatchEntry, SyncBatch, pack

    use = dict.fromkeys(("device", "seq", "gid", "observation", "time"), b"1")
    entries = [
        BatchEntry("uses", bytes(ZERO_VERSION), use),
        BatchEntry("chunks", bytes(ZERO_VERSION), bytes(16), b"12"),
    ]
    return pack(SyncBatch(b"id", "laptop", 1, 2, ("model", "print", 2), entries))


def _exports():
    said = {"author": {"role": "user"}, "create_time": 1.7e9, "content": {"content_type": "text", "parts": ["Hello."]}}
    node = {"id": "a", "parent": None, "children": [], "message": {"id": "a", **said}}
    yield json.dumps([{"title": "T", "create_time": 1.7e9, "current_node": "a", "mapping": {"a": node}}])
    turn = {"uuid": "b", "sender": "human", "text": "Hi.", "created_at": "2026-03-02T09:30:00Z", "content": []}
    yield json.dumps([{"uuid": "a", "name": "T", "chat_messages": [turn | {"attachments": [{"file_name": "a"}]}]}])
    line = {"type": "user", "uuid": "a", "sessionId": "s", "cwd": "/shop", "timestamp": "2026-03-02T09:30:00Z"}
    yield json.dumps(
        line | {"parentUuid": None, "message": {"role": "user", "content": [{"type": "text", "text": "Hi."}]}}
    )
    yield "02/03/2026, 09:30 - Ana: Hello.\nMore.\n[13.03.26, 9:31:05 PM] Rui: <Media omitted>\n"
    yield "WEBVTT\n\n1\n00:00:01.000 --> 00:00:04.000\n<v Ana>Hello.\n"
    yield "From a Mon Mar  2 09:30:00 2026\nFrom: a@example.com\nDate: 2 Mar 2026 09:30 +0000\n\nHi."
    event = "UID:a\nDTSTART;TZID=Asia/Tokyo:20260302T093000\nRRULE:FREQ=WEEKLY;COUNT=3\nSUMMARY:A"
    yield f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"


def seeds(name):
    """Made-up inputs to start from."""
    if name == "batches":
        return [_batch()]
    lines = {
        "periods": "last week|from 3 to 5 March 2024|two days before yesterday|Q3 FY25|between 9am and 11:30 pm|"
        "the first half of 1999|3 years and 2 months ago|since 2026-03-02T09:30|next Friday night|mid-March '24",
        "queries": 'where did Ana say we meet last week?|"zoom.us" C++ harb*|what was said the day before that?|'
        "where did I live in 2020?|how long was I in Signal today?|what is on my calendar?|summarise March",
        "statements": "I moved from Porto to Lisbon last May.|We switched from Jest to Vitest for tests.|"
        "I'm no longer allergic to nuts, but my sister's dog is Rex.|I love tea and hate coffee; I quit my job.",
        "citations": "It is so [[chunk_1]]. And so [fact 2, chunk_9].|`a[[0]]` (chunk_1)\n- 【fact_2】 [[web_3]]",
    }
    return [text.encode() for text in (_exports() if name == "exports" else lines[name].split("|"))]


TARGETS = {target.__name__: target for target in (periods, queries, statements, exports, citations, batches)}

if __name__ == "__main__":
    import atheris

    name, seconds = sys.argv[1:3]
    with atheris.instrument_imports(include=["stilltrue"]), tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds(name)):
            Path(corpus, str(number)).write_bytes(seed)
            TARGETS[name](seed)
        atheris.Setup([sys.argv[0], corpus, f"-max_total_time={seconds}", "-timeout=10", *sys.argv[3:]], TARGETS[name])
        atheris.Fuzz()
