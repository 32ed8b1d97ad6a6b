from datetime import UTC, datetime

import pytest

TEAMS = """WEBVTT

NOTE made up

a1/10-0
00:00:01.000 --> 00:00:03.000
<v Ana Costa>We ship on
Friday.</v>

a1/11-0
00:03.500 --> 00:05.000 align:start
<v Ana Costa>R&amp;D agrees.</v>

00:01:05.000 --> 00:01:07.000
<v.loud Bo Lind><i>Good.</i></v>
"""
ZOOM = """WEBVTT

1
00:00:01.000 --> 00:00:03.000
Ana Costa: We ship on Friday.

2
00:00:03.500 --> 00:00:05.000
Ana Costa: R&D agrees.

3
00:01:05.000 --> 00:01:07.000
Bo Lind: Good.
"""
SRT = ZOOM.removeprefix("WEBVTT\n\n").replace(".000", ",000").replace("Ana Costa: R", "R")


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        ("vtt", TEAMS),
        ("vtt", ZOOM),
        ("srt", SRT),
        ("SRT", SRT.replace("\n\n", "\n")),
        ("txt", SRT.replace("\n", "\r\n")),
    ],
)
def test_a_turn_has_its_speaker_and_its_time(stored, write, ending, content):
    ana, bo = stored(write(f"GMT20240301-093000_Planning.{ending}", content))
    assert (ana.author, ana.text, bo.author, bo.text) == (
        "Ana Costa",
        "We ship on Friday. R&D agrees.",
        "Bo Lind",
        "Good.",
    )
    assert (bo.time, bo.heading) == (datetime(2024, 3, 1, 9, 31, 5, tzinfo=UTC), "0:01:05")
    assert [chunk.id for chunk in bo.before] == [ana.id]


def test_rolling_captions_are_read_once_and_a_colon_makes_no_speaker(keyword_memory, write, kept):
    lines = [
        "first we boil",
        "first we boil\nNote: it is hot",
        "Note: it is hot\nthen we stir",
        "then we stir\nand serve",
    ]
    cues = "".join(f"\n00:0{n}.000 --> 00:0{n + 1}.000\n{line}\n" for n, line in enumerate(lines))
    assert "no date" in keyword_memory.add(write("talk.en.vtt", "WEBVTT\n" + cues)).notes[0]
    assert [(one.author, one.title, one.text) for one in kept()] == [
        (None, "talk", "first we boil Note: it is hot then we stir and serve")
    ]


def test_a_cut_transcript_gives_what_is_there_and_says_so(keyword_memory, write):
    report = keyword_memory.add(write("a.vtt", ZOOM[: ZOOM.index("00:01:07")]))
    assert report.added == 1 and "cut short" in report.skipped[0].reason


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("Planning-20240301_093000-Meeting Recording", (9, 30)),
        ("Planning (2024-03-01 09_30 GMT)", (9, 30)),
        ("Recording 2024-03-01 at 3.30.00 PM", (15, 30)),
        ("Planning 2024-03-01 101", (0, 0)),
        ("Planning 2024-03-01 2500", (0, 0)),
    ],
)
def test_a_recording_starts_at_the_time_in_its_name(stored, write, name, start):
    [said] = stored(write(f"{name}.vtt", "WEBVTT\n\n00:00.000 --> 00:04.000\nGood morning.\n"))
    assert said.time == datetime(2024, 3, 1, *start, tzinfo=UTC)


def test_a_file_with_no_captions_names_what_it_lacks(keyword_memory, write):
    assert "-->" in keyword_memory.add(write("a.srt", "Only words.")).skipped[0].reason
