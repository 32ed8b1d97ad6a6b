from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.date_orders import DateOrderDetector, NumericDate

AMBIGUOUS = "03/04/2024, 09:00 - Ana: Ferry at ten\n03/04/2024, 09:01 - Bo: Good\n"


@pytest.mark.parametrize(
    "stamp",
    [
        "[23/04/2024, 21:05:00] ",
        "\u200e[4/23/24, 9:05:00\u202fPM] ",
        "[23.04.24, 21:05:00] ",
        "[2024/4/23 下午9:05:00] ",
        "23/04/24, 21:05 - ",
        "4/23/24, 9:05\u202fPM - ",
        "04/23/2024, 09:05 p.\u00a0m. - ",
        "23-04-2024 21:05 - ",
        "2024-04-23, 21.05 - ",
        "23/04/2024 à 21:05 - ",
    ],
)
def test_every_phone_gives_the_same_message(stored, write, stamp):
    [chunk] = stored(write("WhatsApp Chat with Ana.txt", f"{stamp}Ana: Bring:\r\n- rope\r\n\r\nBo: says hi\r\n"))
    assert (chunk.time, chunk.author, chunk.title) == (datetime(2024, 4, 23, 21, 5, tzinfo=UTC), "Ana", "Ana")
    assert chunk.text == "Bring:\n- rope\n\nBo: says hi"


def test_midnight_and_noon_on_a_twelve_hour_clock(stored, write):
    chunks = stored(write("_chat.txt", "4/23/24, 12:05 AM - Ana: Night\n4/23/24, 12:05 PM - Ana: Noon\n"))
    assert [chunk.time.hour for chunk in chunks] == [0, 12]


def test_notices_and_placeholders_are_no_messages(stored, write):
    lines = [
        "Messages and calls are end-to-end encrypted.",
        'Ana changed the subject to "Trip: June"',
        "Ana: <Media omitted>",
        "Ana: This message was deleted",
        "Ana: IMG-20240423-WA0001.jpg (file attached)\nThe jetty",
        "Bo: Ten it is <This message was edited>",
    ]
    chunks = stored(write("export.txt", "".join(f"23/04/2024, 09:00 - {line}\n" for line in lines)))
    assert [(chunk.author, chunk.text) for chunk in chunks] == [("Ana", "The jetty"), ("Bo", "Ten it is")]


@pytest.mark.parametrize(("last", "month"), [("25/04/2024", 4), ("04/25/2024", 3)])
def test_the_last_line_settles_the_order_of_the_first(stored, write, last, month):
    assert stored(write("_chat.txt", AMBIGUOUS + f"{last}, 09:00 - Ana: Back\n"))[0].time.month == month


def test_an_ambiguous_chat_is_not_guessed_at_and_the_option_settles_it(cli, write, kept):
    path = write("_chat.txt", AMBIGUOUS)
    refused = cli("add", path)
    assert refused.returncode == 1 and "03/04/2024" in refused.stderr and "--date-order dmy" in refused.stderr
    assert kept() == []
    for order, month in (("mdy", 3), ("DMY", 4)):  # The second corrects the first.
        assert cli("add", path, "--date-order", order).returncode == 0
        assert [chunk.time.month for chunk in kept()] == [month, month]


def test_a_later_export_from_the_other_phone_adds_only_what_is_new(keyword_memory, write, zipped, kept):
    keyword_memory.add(write("WhatsApp Chat with Ana.txt", "23/04/2024, 09:00 - Ana: ok\n" * 2))
    later = "[4/23/24, 9:00:07 AM] Ana: ok\n[4/23/24, 9:00:30 AM] Ana: ok\n[4/24/24, 9:00:00 AM] Ana: ok\n"
    report = keyword_memory.add(zipped("WhatsApp Chat - Ana.zip", {"_chat.txt": later, "00001-PHOTO.jpg": b"\xff"}))
    assert (report.added, report.unchanged) == (1, 2)
    assert len(kept()[-1].before) == 2


def test_a_log_is_not_taken_for_a_chat(stored, write):
    [chunk] = stored(write("server.txt", "2024-04-23 09:00:00 - INFO: up\n2024-04-23 09:00:01 - ERROR: down\n" * 2))
    assert chunk.app is None


@pytest.mark.parametrize(
    "name", ["android_dmy_24h", "android_dotted_ampm", "android_us_12h", "ios_dotted_24h", "ios_us_12h"]
)
def test_the_public_samples(stored, samples, name):
    chunks = stored(samples / "whatsapp" / f"{name}.txt", date_order="mdy" if "us" in name else None)
    assert chunks and all(chunk.author and chunk.app == "WhatsApp" and chunk.time.year < 2026 for chunk in chunks)
    assert not any("omitted" in chunk.text or "\u200e" in chunk.text for chunk in chunks)


@given(st.lists(st.dates(date(2010, 1, 1), date(2030, 1, 1)), min_size=1, max_size=6), st.sampled_from(["dmy", "mdy"]))
def test_an_order_is_the_true_one_or_is_asked_for(days, order):
    form = "%d/%m/%y" if order == "dmy" else "%m/%d/%y"
    written = [NumericDate(text[:2], "/", text[3:5], text[6:]) for text in (day.strftime(form) for day in sorted(days))]
    evidence = DateOrderDetector(in_sequence=True)
    for one in written:
        evidence.add_date(one, "Line")
    try:
        found = evidence.detect_order("auto")
    except UnreadableInputError:
        assert all(day.day <= 12 for day in days)
        found = evidence.detect_order(order)
    assert [one.to_date(found) for one in written] == sorted(days)


def test_a_message_that_was_sent_to_two_chats_is_in_both(stored, write):
    chats = [
        write(f"WhatsApp Chat with {name}.txt", f"23/04/2024, 08:0{at} - {name}: Hi\n23/04/2024, 09:00 - Rui: Party!\n")
        for at, name in enumerate(["Ana", "Bo"])
    ]
    assert [chunk.title for chunk in stored(chats) if chunk.text == "Party!"] == ["Ana", "Bo"]


@pytest.mark.parametrize(
    "stamp",
    [
        "٢٣\u200f/٤\u200f/٢٠٢٤، ٩:٠٥ م - ",
        "\u200f[23\u200f/4\u200f/2024، 9:05:00 م] ",
        "[١٤\u200f/١٠\u200f/١٤٤٥ هـ، ٩:٠٥:٠٠ م] ",
        "۲۰۲۴/۴/۲۳،\u200f ۹:۰۵ بعدازظهر - ",
        "[\u200f۱۴۰۳/۲/۴، ۹:۰۵:۰۰ ب.ظ.] ",
        "\u200f23.4.2024, 9:05 אחה״צ - ",
    ],
)
def test_right_to_left_phones(stored, write, stamp):
    lines = [
        '\u202bד"ר לוי\u202c: \u200fالمفتاح هنا اليوم تحت الزهرية الزرقاء يا صديقي',
        "Bo: \u200f<تم استبعاد الوسائط>",
    ]
    [chunk] = stored(write("دردشة WhatsApp مع سلمى.txt", "".join(f"{stamp}{line}\n" for line in lines)))
    assert (chunk.time, chunk.author, chunk.title) == (datetime(2024, 4, 23, 21, 5, tzinfo=UTC), 'ד"ר לוי', "سلمى")
    assert chunk.text.startswith("المفتاح")


def android(*lines):
    return "".join(f"23/04/2024, 09:{minute:02} - {line}\n" for minute, line in enumerate(lines))


@pytest.mark.parametrize(
    "text",
    [
        "<see you at home>",
        "<Call me immediately>",
        "\u200eGate 4",
        "Use jetty.jpg (the blue one)",
        "The plan\n25/04/2024, 10:00 - dentist\n26/04/2024, 11:00 - ferry",
        "Log\n23.04.2024 09:00 - engine on",
    ],
)
def test_no_words_of_a_chat_are_lost(stored, write, text):
    chat = android(f"Ana: {text}", "Bo: <Medien ausgeschlossen>", "Ana added Cy", "Bo: Good")
    assert [chunk.text for chunk in stored(write("_chat.txt", chat))] == [text.lstrip("\u200e"), "Good"]


def test_a_placeholder_in_any_language_is_known_by_its_repeats(stored, write):
    chat = android(*["Ana: <Ficheiro não revelado>"] * 3, "Bo: <até logo>")
    assert [chunk.text for chunk in stored(write("_chat.txt", chat))] == ["<até logo>"]


def test_a_message_in_brackets_changes_no_other_messages_identity(keyword_memory, write):
    keyword_memory.add(write("a/_chat.txt", android("Ana: <Media omitted>", "Bo: Hi")))
    report = keyword_memory.add(write("b/_chat.txt", android("Ana: <see you at home>", "Bo: Hi")))
    assert (report.added, report.unchanged) == (1, 1)


@pytest.mark.parametrize(
    "lines",
    [
        ["07:30 - Swam in the lake", "12:00 - Lunch: soup", "12:30 - Note: buy tar", "21:00 - Read for an hour"],
        ["07:30 - Weather: rain", "21:00 - Mood: tired", "23:30 - Weather: clear"],
        ["07:30 - Asked Ana on WhatsApp about end-to-end tests", "09:00 - She said: later"],
    ],
)
def test_a_diary_is_no_chat(stored, write, lines):
    diary = "".join(f"23/04/2024, {line}\n" for line in lines)
    assert [(chunk.app, chunk.text) for chunk in stored(write("2024.txt", diary))] == [(None, diary.strip())]


def test_a_file_that_only_looks_like_a_chat_keeps_every_line(stored, write):
    text = "Trip log\n" + android("Ana: Hi", "Bo: Hello", "Ana took the helm")
    texts = [chunk.text for chunk in stored(write("trip.txt", text))]
    assert texts == ["Trip log", "Hi", "Hello", "Ana took the helm"]
