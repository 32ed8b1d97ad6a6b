import zipfile

import pytest

HOME, TASKS, OARS, SAIL = (letter * 32 for letter in "abcd")
EXPORT = "Export-12345678-1234-1234-1234-123456789abc"
RELATION = f"Boat (old) (../Boat%20(old)%20{HOME}.md)"
EXPECTED = [
    ("Boat", "Moored at pier 4. See Tasks."),
    ("Mend sail", "Use waxed thread."),
    ("Tasks", "Name: Buy oars\nStatus: Done"),
    ("Tasks", "Name: Mend sail\nStatus: Open\nFor: Boat (old)"),
]


def workspace(folder=f"Boat {HOME}", rows=f"Tasks {TASKS}"):
    return {
        f"Boat {HOME}.md": f"# Boat\n\nMoored at pier 4. See [Tasks](Boat/Tasks%20{TASKS}.csv).\n\n![](Boat/a.png)\n",
        f"{folder}/Tasks {TASKS}.csv": "\ufeffName,Status\nMend sail,Open\n",
        f"{folder}/Tasks {TASKS}_all.csv": f"\ufeffName,Status,For\nBuy oars,Done,\nMend sail,Open,{RELATION}\n",
        f"{folder}/{rows}/Buy oars {OARS}.md": "# Buy oars\n\nStatus: Done",
        f"{folder}/{rows}/Mend sail {SAIL}.md": f"# Mend sail\n\nStatus: Open\nFor: {RELATION}\n\nUse waxed thread.",
    }


def contents(chunks):
    return sorted((chunk.title, chunk.text.removeprefix(f"{chunk.title}\n\n")) for chunk in chunks)


@pytest.mark.parametrize("folders", [(), ("Boat", "Tasks"), ("Boat", "Tasks bbbb-bbbb")])
def test_a_folder_gives_each_thing_once_without_ids(stored, write, folders):
    first, *_ = [write(name, content) for name, content in workspace(*folders).items()]
    assert contents(stored(first.parent)) == EXPECTED


def test_the_parts_of_a_zip_are_read_as_one(stored, zipped):
    files = list(workspace().items())
    parts = {
        f"{EXPORT}-Part-{n}.zip": zipped(
            "part", {f"{EXPORT}-Part-{n}/{name}": text for name, text in part}
        ).read_bytes()
        for n, part in enumerate((files[:2], files[2:4], files[4:]), 1)
    }
    assert contents(stored(zipped("notion.zip", parts))) == EXPECTED


def test_a_row_that_the_database_lacks_keeps_its_properties(stored, zipped):
    files = {name: text for name, text in workspace().items() if "_all" not in name}
    assert ("Buy oars", "Status: Done") in contents(stored(zipped("notion.zip", files)))


def test_a_later_zip_replaces_edited_pages_and_rows(stored, zipped):
    def edit(text):
        return text.replace("pier 4", "pier 5").replace("Done", "Late")

    stored(
        zipped("one.zip", {zipfile.ZipInfo(name, (2024, 1, 1, 0, 0, 0)): text for name, text in workspace().items()})
    )
    later = {zipfile.ZipInfo(name, (2024, 2, 1, 0, 0, 0)): edit(text) for name, text in workspace().items()}
    assert contents(stored(zipped("two.zip", later))) == [(title, edit(text)) for title, text in EXPECTED]


@pytest.mark.parametrize("cause", ["damaged", "unpacks to over"])
def test_a_bad_part_is_reported_and_the_others_are_read(keyword_memory, zipped, kept, cause):
    bad = b"Not a ZIP" if cause == "damaged" else zipped("bomb", {"a.md": bytes(40 * 2**20)}).read_bytes()
    parts = {f"{EXPORT}-Part-1.zip": bad, f"{EXPORT}-Part-2.zip": zipped("part", workspace()).read_bytes()}
    [skipped] = keyword_memory.add(zipped("notion.zip", parts)).skipped
    assert cause in skipped.reason
    assert contents(kept()) == EXPECTED
