"""Notes as Obsidian, Logseq and plain editors write them. All of it is made up."""

import base64
import random
import textwrap
from datetime import date

import pytest

from stilltrue.documents import digest
from stilltrue.sources.files.markdown import resolve_markup
from stilltrue.sources.inputs import content_digest, detect_encoding

DAY = date(2024, 3, 14)
BLOB = base64.b64encode(random.Random(1).randbytes(60_001)).decode()


def days(chunks):
    """A note that nothing dates has the time at which the test wrote it."""
    return [chunk.time.date() if chunk.time.year < 2025 else None for chunk in chunks]


def test_a_note_is_dated_by_its_name_or_its_folders(stored, write):
    names = (
        "Mar 14th, 2024|March 14th, 2024|mar_14th,_2024|14 March 2024|Thursday, 14th of March 2024|Call 14Mar2024"
        "|2024-Mar-14|2024-3-14|2024___03___14|14-03-2024|03-14-2024|14.3.2024 Notiz|14. März 2024|14 de marzo de 2024"
        "|14 марта 2024|2024. március 14|2024年3月14日|2024/03/14|2024/3/14 Thu|2024/March/14th|2024/03-March/Thu 14"
        "|2024-03/14|March 2024/14|2024/03-14|2024/March 14|2024/14 March|2024/03/14-03|2024/März/14|2024/2024-03/14"
        "|2024/03/14/standup|2024-03-14/standup|2024-03-14 Porto/day|2024年/3月/14日|14 March 2024/standup"
    ).split("|")
    chunks = stored([write(f"{name}.md", name) for name in names])
    assert dict(zip(names, days(chunks), strict=True)) == dict.fromkeys(names, DAY)


def test_numbers_that_are_no_day_date_nothing(stored, write):
    names = (
        "iPad 11 Pro 2024|March 2024|31 February 2024|Top 10 films 2024|v1.14.3.2024|2024/03/notes|2024/14|03/14"
        "|2024/03/32|2024/Taxes/14|Backup 2024-03-14/todo|2024/03/3D printing|Chapter 1 2 2024|2024/1.2 Scope"
    ).split("|")
    chunks = stored([write(f"{name}.md", name) for name in names])
    assert dict(zip(names, days(chunks), strict=True)) == dict.fromkeys(names)


@pytest.mark.parametrize(("order", "day"), [("dmy", date(2024, 4, 3)), ("mdy", date(2024, 3, 4)), ("auto", None)])
@pytest.mark.parametrize(("name", "text"), [("03-04-2024.md", "Sailed."), ("a.md", "Date: 03/04/2024\n\nSailed.")])
def test_an_ambiguous_date_follows_the_setting_or_is_not_guessed(keyword_memory, write, kept, name, text, order, day):
    keyword_memory.config.set("time.date_order", order)
    report = keyword_memory.add(write(name, text))
    assert days(kept()) == [day]
    assert any("time.date_order" in note for note in report.notes) == (day is None)


def test_equal_notes_of_two_days_in_a_zip_are_two(stored, zipped):
    chunks = stored(zipped("journal.zip", {"2024/03/14.md": "Went running.", "2024/04/14.md": "Went running."}))
    assert days(chunks) == [DAY, date(2024, 4, 14)]


@pytest.mark.parametrize(
    ("top", "day"),
    [
        ("Date: 14 March 2024", DAY),
        ("- **Date:** Thursday, March 14th, 2024 at 10am", DAY),
        ("date:: [[Mar 14th, 2024]]", DAY),
        ("#+DATE: <2024-03-14 Thu>", DAY),
        ("| Date | 2024-03-14T09:30 |", DAY),
        ("Datum: 14.03.2024", DAY),
        ("Date: 20240314", DAY),
        ("Due date: 14 March 2024", None),
        ("Date of birth: 14 March 2024", None),
        ("Date: 14 March 2024\nRan.\nDate: 15 March 2024", None),
        ("Words.\n" * 9 + "Date: 14 March 2024", None),
    ],
)
def test_a_date_line_near_the_top_dates_a_note(stored, write, top, day):
    assert days(stored(write("a.md", f"# Trip\n\n{top}\n\nSailed."))) == [day]


def test_a_newly_dated_note_keeps_the_identity_that_its_bytes_give(keyword_memory, write):
    path = write("Mar 14th, 2024.md", "Date: 1 May 2024\n\nSailed.")
    keyword_memory.add(path)
    with path.open("rb") as file, keyword_memory._context.database.read() as tx:
        assert tx.value("SELECT gid FROM documents") == digest(tx.scope, content_digest(file), path.stem)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Ask [[Ana]] or [[People/Dr Okafor|the dentist]].", "Ask Ana or the dentist (Dr Okafor)."),
        ("| [[Boat\\|my boat]] | [[Boat#Engine]] | [[Boat#^a1b2c3]] |", "| my boat | Boat > Engine | Boat |"),
        ("![[Pasted image 20240314.png|300]]![[Manual.pdf#page=3]]", "Manual.pdf > page=3"),
        ("It costs 40. ^a1b2c3\nx ^2", "It costs 40.\nx ^2"),
        ("> [!warning]- Deep water\n> [!tip]\n> Swim.", "> Deep water\n> Tip:\n> Swim."),
        ("Rent is ~~950~~875, ~~not~~ agreed<del> yet</del>.", "Rent is 875, agreed."),
        ("- ~~Sell it~~\n- [ ] ~~Paint it~~\n- [x] ~~Wash it~~\n", "- [x] Wash it\n"),
        ("Yes %%or no%% then.\n%%\n# Draft\n\n```\nx\n```\n%%\n<!-- hint -->End", "Yes then.\n\nEnd"),
        ("- {{[[TODO]]}} Row\n  id:: 65f2c1aa-0000-4000-8000-0123456789ab\n  collapsed:: true\n", "- [ ] Row\n"),
    ],
)
def test_markup_is_read_as_the_reading_view_shows_it(written, shown):
    assert resolve_markup(written) == shown


@pytest.mark.parametrize(
    "text",
    [
        "```sh\n[[ -f a ]] && printf '%% ~~a~~ %%'\n```",
        "Type `[[a|b]]` or `~~a~~`.",
        "I am 100%% sure.\n\nIt is ~~ 5 km, or ~~ 6.",
        "Bye~~\n\nHello~~",
        "See https://example.org/a~~b~~c and [[1]](https://example.org).",
        "- [x] Done\n- [-] Cancelled\n- [ ] Open",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert resolve_markup(text) == text


def test_a_script_is_not_read_as_markdown(stored, write):
    assert stored(write("a.sh", "[[ -f a ]] && echo ${a%%b} ${c%%d}"))[0].text == "[[ -f a ]] && echo ${a%%b} ${c%%d}"


ALIAS = "The yellow boat that we keep at the far end of the quay"
TAGGED = f"---\naliases:\n  - Big Bird\n  - {ALIAS}\ntags: [#harbour, boats]\nowner: '[[Ana]]'\n---\n"
TAGGED += "# A\n\nOne.\n\n# B\n\nThe mast."


def test_aliases_and_tags_find_every_passage_and_properties_are_text(keyword_memory, stored, write):
    assert stored(write("a.md", TAGGED))[0].text == f"aliases: Big Bird, {ALIAS}\ntags: #harbour, boats\nowner: 'Ana'"
    assert [len(keyword_memory.search(word).hits) for word in ("bird", "harbour", "Ana")] == [3, 3, 1]


def test_a_forgotten_alias_leaves_every_passage_and_stays_out(keyword_memory, write, kept):
    keyword_memory.add(write("a.md", TAGGED))
    keyword_memory.forget("chunk_1")
    assert "Bird" not in repr(kept()) and "The mast." in repr(kept())
    keyword_memory.add(write("a.md", TAGGED + " It leans."))
    assert "Bird" not in repr(kept()) and "It leans." in repr(kept())


@pytest.mark.parametrize(
    ("name", "blob"),
    [
        ("a.md", f"![sketch](data:image/png;base64,{BLOB})"),
        ("a.md", f"[image1]: <data:image/png;base64,{BLOB}>"),
        ("a.md", f'<img src="data:image/png;base64,{BLOB[:60]}">'),
        ("a.md", "```\n" + textwrap.fill(BLOB, 76) + "\n```"),
        ("a.txt", "![a](data:image/png;base64," + textwrap.fill(BLOB, 76) + ")"),
        ("a.txt", BLOB),
        ("a.txt", BLOB.encode().hex()),
        ("a.html", f"<p>{BLOB}</p>"),
        ("a.csv", f"name,photo\nAna,{BLOB}"),
    ],
    ids=range(9),
)
def test_encoded_data_is_not_stored(stored, write, name, blob):
    text = " ".join(chunk.text for chunk in stored(write(name, f"Before it.\n\n{blob}\n\nAfter it.")))
    assert "After it." in text and len(text) < 90 and BLOB[:8] not in text and BLOB[-8:] not in text


def test_checksums_and_long_tokens_are_not_taken_for_encoded_data(keyword_memory, write, kept):
    sums = "\n".join(digest(n).hex() * 2 for n in range(5))
    claims = base64.urlsafe_b64encode(b'{"sub":"' + BLOB[:400].encode() + b'"}').decode().rstrip("=")
    token = f"eyJhbGciOiJIUzI1NiJ9.{claims}.{BLOB[:43].replace('+', '-').replace('/', '_')}"
    keyword_memory.add(write("a.md", f"{sums}\n\nThe token is {token}"))
    assert "encoded data" not in repr(kept())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Café à Orléans", "cp1252"),
        ("Déjà vu", "cp1252"),
        ("Rent is £900", "cp1252"),
        ("Crème brûlée à 5€", "cp1252"),
        ("Ключ под ковриком", "cp1251"),
        ("Ключ лежит под ковриком", "koi8-r"),
        ("Το κλειδί είναι στο συρτάρι", "cp1253"),
        ("Anahtar kapının yanında, çiçeğin altında.", "cp1254"),
        ("Klíč je pod rohožkou u dveří.", "cp1250"),
        ("Klucz leży pod wycieraczką, proszę wziąć.", "iso8859-2"),
        ("鍵は玄関のマットの下です。", "cp932"),
        ("钥匙在门口的垫子下面。", "gbk"),
        ("열쇠는 현관 매트 아래에 있어요.", "cp949"),
    ],
)
def test_a_short_note_in_an_old_encoding_is_decoded(text, encoding):
    assert text.encode(encoding).decode(detect_encoding(text.encode(encoding))) == text


def test_a_zip_that_a_folder_passes_over_is_named(keyword_memory, write, zipped):
    zipped("letters.zip", {"a.md": "Dear Ana."})
    assert "letters.zip: It holds no export" in keyword_memory.add(write("b.md", "Dear Bo.").parent).notes[0]


def test_a_dot_in_a_title_starts_no_ending(keyword_memory, write, kept):
    titles = ["Minutes 14.03.2024", "Release 1.2 plans", "St.Ives trip", "Visit to Dr. Pellow"]
    others = [
        "passwords.kdbx copy",
        "main.py copy",
        "my script.py",
        "libz.so.1.2",
        "site.pem. old",
        "a b.7z",
        "core.12",
    ]
    folder, *_ = [write(name, f"It is {name}").parent for name in titles + others]
    report = keyword_memory.add(folder)
    assert [chunk.title for chunk in kept()] == titles
    assert "keys or passwords" in report.skipped[0].reason and "Passed over 6 files" in report.notes[0]
