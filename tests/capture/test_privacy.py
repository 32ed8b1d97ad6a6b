"""Excluded, secret and erased content must reach neither the stored text nor the pictures."""

import pytest
from drawn import RecorderHarness, read_again

from stilltrue import Memory, StilltrueError

PLAIN = "The ferry to Cacilhas leaves every twenty minutes"
SECRET = "The safe opens with marmalade and zeppelin"
LEFT, RIGHT = (0, 0, 500, 600), (500, 0, 500, 600)


@pytest.fixture
def everything(harness, text):
    """Returns the stored text, and all that can be read in the stored pictures."""

    def everything():
        screen = harness.memory.screen
        pictures = [screen.picture(frame.id) for frame in screen.frames("2026-01-01") if frame.has_picture]
        return "\n".join([text(), *(read_again(harness.memory, picture) for picture in pictures)])

    return everything


@pytest.mark.parametrize(
    ("app", "title", "rule"),
    [
        ("KeePassXC", "Untitled", None),
        ("1Password.exe", "Personal", None),
        ("firefox", "Gifts — Mozilla Firefox Private Browsing", None),
        ("stilltrue", "Ask", None),
        ("org.signal.Signal", "Ana", ("app", "SIGNAL")),
        ("kate", "My Diary.md", ("title", "diary")),
    ],
)
def test_an_excluded_window_is_masked_though_it_has_no_focus(harness, everything, app, title, rule):
    if rule:
        harness.memory.screen.exclude(*rule)
    harness.desktop.show(1, app, title, SECRET, (300, 200, 700, 400))
    harness.desktop.show(2, "kate", "notes", PLAIN, (0, 0, 500, 230))
    harness.wait()
    seen = everything()
    assert seen.count("Cacilhas") == 2 and "zeppelin" not in seen and title not in seen


def test_an_excluded_window_gets_no_time(harness):
    harness.desktop.show(1, "KeePassXC", "Vault", SECRET)
    harness.wait(20)
    assert harness.memory.screen.time().apps == []


@pytest.mark.parametrize(
    ("address", "badge"),
    [("login.bank.example/accounts", ""), ("vault.bitwarden.com", ""), ("shop.example", "Incognito")],
)
def test_a_browser_is_masked_on_an_excluded_site_or_with_a_private_badge(harness, everything, address, badge):
    harness.memory.screen.exclude("site", "https://www.Bank.example/")
    harness.desktop.browse(1, "Ferries", "riverbank.example", PLAIN, tabs=["Overdraft"])
    harness.wait()
    harness.desktop.browse(1, "Overdraft", address, SECRET, badge=badge)
    harness.wait(8)
    seen = everything()
    assert "Cacilhas" in seen and "zeppelin" not in seen and "Overdraft" not in seen


def test_a_browser_whose_toolbar_was_never_seen_is_masked(harness, everything):
    harness.desktop.browse(1, "Gifts", "shop.example", SECRET, badge="Incognito")
    harness.desktop.show(2, "kate", "notes", PLAIN, (400, 0, 600, 100))
    harness.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_the_menu_of_an_excluded_window_and_a_task_bar_are_masked(harness, everything):
    harness.desktop.show(1, "kate", "notes", PLAIN, LEFT)
    harness.desktop.show(2, "KeePassXC", "Vault", "", RIGHT)
    harness.desktop.show(3, "", "", SECRET, (100, 200, 500, 100), is_popup=True, process=2)
    harness.desktop.show(4, "tint2", "", SECRET, (0, 500, 1000, 100), is_panel=True)
    harness.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_without_a_window_list_a_frame_that_names_something_excluded_is_left_out(harness, everything):
    harness.desktop.tells_windows = False
    for shown in (PLAIN, f"Passwords.kdbx - KeePassXC\n{SECRET}"):
        harness.desktop.show(1, "any", "any", shown)
        harness.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_a_new_exclusion_applies_to_queued_frames(harness, everything):
    harness.desktop.show(1, "signal", "Ana", SECRET)
    harness.wait(reads=False)
    harness.memory.screen.exclude("app", "signal")
    harness.recorder.process_next_frame()
    harness.wait()
    assert "zeppelin" not in everything()


@pytest.mark.parametrize("dark", [False, True])
def test_secrets_are_removed_from_text_and_pixels(harness, everything, dark):
    lines = ["Pay with 4242 4242 4242 4242 before Friday", "export KEY=sk-proj-Zx81Kq7PLm29XvB7nR4tY6wE"]
    lines += ["password: marmalade", PLAIN]
    harness.desktop.show(1, "xterm", "ghp_Zx81Kq7PLm29XvB7nR4tY6wEZx81Kq7P", "\n".join(lines), dark=dark)
    harness.wait()
    seen = everything()
    assert seen.count("before Friday") == seen.count("Cacilhas") == 2 and "Pay with [removed] before" in seen
    assert [part for part in ("4242", "Zx81", "XvB7", "Y6wE", "marmalade") if part in seen] == []


@pytest.mark.parametrize(
    "output",
    [
        f'ana@box:~$ stilltrue ask "safe"\n{SECRET}',
        f"{SECRET}\nchunk_12 · 2 Mar 2026 · Notes",
        f"stilltrue> how does the safe open?\n{SECRET}",
    ],
)
def test_stilltrues_own_output_in_a_terminal_is_not_recorded(harness, everything, output):
    harness.desktop.show(1, "xterm", "shell", f"{output}\nana@box:~$ cat ferries\n{PLAIN}")
    harness.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_forgetting_the_last_minutes_takes_text_pictures_and_time_and_nothing_else(harness, everything):
    memory = harness.memory
    memory.add({"text": "A note about herons", "time": "2026-03-09T11:55"})
    harness.desktop.show(1, "kate", "notes", PLAIN)
    harness.wait(20)
    harness.now += 170 * 60 * 10**6
    harness.desktop.show(2, "kate", "safe", SECRET, RIGHT)
    harness.wait(20)
    assert "zeppelin" in everything()
    counts = memory.forget(since="15 minutes ago", source="screen").counts
    assert counts["pictures"] == 1 and counts["spans"] >= 1
    harness.wait(20)  # It is still on the screen.
    seen = everything()
    assert "zeppelin" not in seen and "herons" in seen and seen.count("Cacilhas") >= 2
    assert memory.screen.time(until="2026-03-09T11:50:20").seconds == 18


def test_queued_frames_are_forgotten_too(harness, everything):
    harness.desktop.show(1, "kate", "notes", SECRET)
    harness.wait(reads=False)
    harness.memory.forget(since="2026-03-09", source="screen")
    harness.recorder.process_next_frame()
    assert "zeppelin" not in everything()


def test_erased_words_leave_every_picture_and_are_not_recorded_again(harness, everything):
    for shown in (SECRET, f"{SECRET}\n\n\n{PLAIN}"):
        harness.desktop.show(1, "kate", "notes", shown)
        harness.wait(70, 7)
    harness.memory.forget(matching="zeppelin")
    assert "zeppelin" not in everything()
    harness.wait()
    harness.now += 3600 * 10**6
    harness.desktop.show(2, "gedit", "copy", f"A heron stands in the reeds\n{SECRET}")
    harness.wait()
    assert everything().count("heron") == 2 and "zeppelin" not in everything()


def test_a_frame_goes_when_all_of_its_text_is_erased(harness):
    harness.desktop.show(1, "kate", "notes", SECRET)
    harness.wait()
    assert harness.memory.screen.frames()
    harness.memory.forget(*(f"chunk_{number}" for number in range(1, harness.memory.status().chunks + 1)))
    assert harness.memory.screen.frames() == []


def test_no_file_holds_the_text_or_a_picture_in_the_clear(harness, home):
    harness.desktop.show(1, "kate", "notes", PLAIN)
    harness.wait()
    assert harness.memory.screen.frames()[0].has_picture
    files = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert [mark for mark in (b"Cacilhas", b"WEBPVP8", b"\x89PNG\r\n") if mark in files] == []


def test_another_scope_sees_no_frame_and_an_assistant_cannot_control_recording(harness, home):
    harness.desktop.show(1, "kate", "notes", PLAIN)
    harness.wait(10)
    with Memory(home, now="2026-03-09T12:00", scope="work") as work:
        assert (work.screen.frames(), work.screen.time().apps) == ([], [])
        with pytest.raises(StilltrueError, match="no such frame"):
            work.screen.picture("frame_1")
    with Memory(home, assistant="helper") as assistant, pytest.raises(StilltrueError, match="start or stop"):
        assistant.screen.resume()


@pytest.mark.parametrize(("kind", "pattern"), [("app", " "), ("site", "my bank"), ("colour", "red"), ("title", None)])
def test_a_bad_exclusion_is_refused(keyword_memory, kind, pattern):
    with pytest.raises(StilltrueError, match=r"(?i)exclu"):
        keyword_memory.screen.exclude(kind, pattern)


def test_an_excluded_site_is_masked_though_it_has_the_last_pages_title(harness, everything):
    harness.memory.screen.exclude("site", "clinic.example")
    for address, shown in (("food.example", PLAIN), ("Odd words before clinic.example", SECRET)):
        harness.desktop.browse(1, "Dashboard", address, shown)
        harness.wait(8)
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_a_narrow_dark_browser_may_be_private_and_is_masked(harness, everything):
    harness.desktop.show(1, "chromium", "Gifts - Chromium", SECRET, LEFT, dark=True)
    harness.desktop.show(2, "kate", "notes", PLAIN, RIGHT)
    harness.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_tabs_are_painted_over_though_no_address_could_be_read(harness, everything):
    harness.memory.screen.exclude("title", "overdraft")
    harness.desktop.browse(1, "Ferries", "", PLAIN, (0, 0, 1000, 560), tabs=["Overdraft"])
    harness.wait()
    assert "Cacilhas" in everything() and "Overdraft" not in everything()


def test_what_was_forgotten_and_still_shows_stays_out_after_a_restart(harness, everything):
    memory, now = harness.memory, harness.memory.status().recording.now
    harness.desktop.show(1, "kate", "Combination", SECRET)
    harness.wait(20)
    memory.forget(since="2026-01-01", source="screen")
    again = RecorderHarness(memory, now)
    again.desktop = harness.desktop
    again.wait(20)
    assert everything().strip() == ""
    again.desktop.show(1, "kate", "notes", PLAIN)
    again.wait()
    assert "Cacilhas" in everything()


def test_an_erased_title_is_not_recorded_again(harness, everything):
    harness.desktop.browse(1, "Overdraft notice", "bank.example", SECRET)
    harness.wait()
    harness.memory.forget(matching="overdraft")
    for title, tabs in (("Ferries", ["Overdraft not"]), ("Overdraft notice", [])):
        harness.now += 3600 * 10**6
        harness.desktop.browse(1, title, "bank.example", PLAIN, tabs=tabs)
        harness.wait(8)
    assert "Cacilhas" in everything() and "Overdraft" not in everything()


def test_an_erasure_during_a_pause_costs_no_later_page(harness, everything):
    harness.desktop.show(1, "kate", "one", "Nothing much is written here")
    harness.wait()
    harness.memory.forget(matching="aardvark")
    harness.now += 60 * 10**6
    harness.desktop.show(1, "kate", "two", PLAIN)
    harness.wait()
    assert "Cacilhas" in everything()


def test_a_prompt_with_a_branch_ends_its_own_output(harness, everything):
    prompt = "~/proj (main) $"
    harness.desktop.show(1, "xterm", "shell", f"{prompt} stilltrue status\n{SECRET}\n{prompt} cat ferries\n{PLAIN}")
    harness.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()
