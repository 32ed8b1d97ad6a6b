"""What must be in neither the text nor the pictures."""

import pytest
from drawn import Sitting, read_again

from stilltrue import Memory, StilltrueError

PLAIN = "The ferry to Cacilhas leaves every twenty minutes"
SECRET = "The safe opens with marmalade and zeppelin"
LEFT, RIGHT = (0, 0, 500, 600), (500, 0, 500, 600)


@pytest.fixture
def everything(sitting, text):
    """Returns the stored text, and all that can be read in the stored pictures."""

    def everything():
        screen = sitting.memory.screen
        pictures = [screen.picture(frame.id) for frame in screen.frames("2026-01-01") if frame.has_picture]
        return "\n".join([text(), *(read_again(sitting.memory, picture) for picture in pictures)])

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
def test_an_excluded_window_is_masked_though_it_has_no_focus(sitting, everything, app, title, rule):
    if rule:
        sitting.memory.screen.exclude(*rule)
    sitting.desktop.show(1, app, title, SECRET, (300, 200, 700, 400))
    sitting.desktop.show(2, "kate", "notes", PLAIN, (0, 0, 500, 230))
    sitting.wait()
    seen = everything()
    assert seen.count("Cacilhas") == 2 and "zeppelin" not in seen and title not in seen


def test_an_excluded_window_gets_no_time(sitting):
    sitting.desktop.show(1, "KeePassXC", "Vault", SECRET)
    sitting.wait(20)
    assert sitting.memory.screen.time().apps == []


@pytest.mark.parametrize(
    ("address", "badge"),
    [("login.bank.example/accounts", ""), ("vault.bitwarden.com", ""), ("shop.example", "Incognito")],
)
def test_a_browser_is_masked_on_an_excluded_site_or_with_a_private_badge(sitting, everything, address, badge):
    sitting.memory.screen.exclude("site", "https://www.Bank.example/")
    sitting.desktop.browse(1, "Ferries", "riverbank.example", PLAIN, tabs=["Overdraft"])
    sitting.wait()
    sitting.desktop.browse(1, "Overdraft", address, SECRET, badge=badge)
    sitting.wait(8)
    seen = everything()
    assert "Cacilhas" in seen and "zeppelin" not in seen and "Overdraft" not in seen


def test_a_browser_whose_toolbar_was_never_seen_is_masked(sitting, everything):
    sitting.desktop.browse(1, "Gifts", "shop.example", SECRET, badge="Incognito")
    sitting.desktop.show(2, "kate", "notes", PLAIN, (400, 0, 600, 100))
    sitting.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_the_menu_of_an_excluded_window_and_a_task_bar_are_masked(sitting, everything):
    sitting.desktop.show(1, "kate", "notes", PLAIN, LEFT)
    sitting.desktop.show(2, "KeePassXC", "Vault", "", RIGHT)
    sitting.desktop.show(3, "", "", SECRET, (100, 200, 500, 100), is_popup=True, process=2)
    sitting.desktop.show(4, "tint2", "", SECRET, (0, 500, 1000, 100), is_panel=True)
    sitting.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_where_windows_are_not_told_a_frame_that_names_something_excluded_is_left_out(sitting, everything):
    sitting.desktop.tells_windows = False
    for shown in (PLAIN, f"Passwords.kdbx - KeePassXC\n{SECRET}"):
        sitting.desktop.show(1, "any", "any", shown)
        sitting.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_a_new_exclusion_holds_for_the_frames_that_wait(sitting, everything):
    sitting.desktop.show(1, "signal", "Ana", SECRET)
    sitting.wait(reads=False)
    sitting.memory.screen.exclude("app", "signal")
    sitting.recorder.process_next_frame()
    sitting.wait()
    assert "zeppelin" not in everything()


@pytest.mark.parametrize("dark", [False, True])
def test_secrets_are_removed_from_text_and_pixels(sitting, everything, dark):
    lines = ["Pay with 4242 4242 4242 4242 before Friday", "export KEY=sk-proj-Zx81Kq7PLm29XvB7nR4tY6wE"]
    lines += ["password: marmalade", PLAIN]
    sitting.desktop.show(1, "xterm", "ghp_Zx81Kq7PLm29XvB7nR4tY6wEZx81Kq7P", "\n".join(lines), dark=dark)
    sitting.wait()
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
def test_its_own_output_in_a_terminal_is_not_kept(sitting, everything, output):
    sitting.desktop.show(1, "xterm", "shell", f"{output}\nana@box:~$ cat ferries\n{PLAIN}")
    sitting.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_forgetting_the_last_minutes_takes_text_pictures_and_time_and_nothing_else(sitting, everything):
    memory = sitting.memory
    memory.add({"text": "A note about herons", "time": "2026-03-09T11:55"})
    sitting.desktop.show(1, "kate", "notes", PLAIN)
    sitting.wait(20)
    sitting.now += 170 * 60 * 10**6
    sitting.desktop.show(2, "kate", "safe", SECRET, RIGHT)
    sitting.wait(20)
    assert "zeppelin" in everything()
    counts = memory.forget(since="15 minutes ago", source="screen").counts
    assert counts["pictures"] == 1 and counts["spans"] >= 1
    sitting.wait(20)  # It is still on the screen.
    seen = everything()
    assert "zeppelin" not in seen and "herons" in seen and seen.count("Cacilhas") >= 2
    assert memory.screen.time(until="2026-03-09T11:50:20").seconds == 18


def test_what_waits_to_be_read_is_forgotten_too(sitting, everything):
    sitting.desktop.show(1, "kate", "notes", SECRET)
    sitting.wait(reads=False)
    sitting.memory.forget(since="2026-03-09", source="screen")
    sitting.recorder.process_next_frame()
    assert "zeppelin" not in everything()


def test_erased_words_leave_every_picture_and_are_not_recorded_again(sitting, everything):
    for shown in (SECRET, f"{SECRET}\n\n\n{PLAIN}"):
        sitting.desktop.show(1, "kate", "notes", shown)
        sitting.wait(70, 7)
    sitting.memory.forget(matching="zeppelin")
    assert "zeppelin" not in everything()
    sitting.wait()
    sitting.now += 3600 * 10**6
    sitting.desktop.show(2, "gedit", "copy", f"A heron stands in the reeds\n{SECRET}")
    sitting.wait()
    assert everything().count("heron") == 2 and "zeppelin" not in everything()


def test_no_file_holds_the_text_or_a_picture_in_the_clear(sitting, home):
    sitting.desktop.show(1, "kate", "notes", PLAIN)
    sitting.wait()
    assert sitting.memory.screen.frames()[0].has_picture
    files = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert [mark for mark in (b"Cacilhas", b"WEBPVP8", b"\x89PNG\r\n") if mark in files] == []


def test_another_scope_sees_no_frame_and_an_assistant_has_no_switch(sitting, home):
    sitting.desktop.show(1, "kate", "notes", PLAIN)
    sitting.wait(10)
    with Memory(home, now="2026-03-09T12:00", scope="work") as work:
        assert (work.screen.frames(), work.screen.time().apps) == ([], [])
        with pytest.raises(StilltrueError, match="no frame_1"):
            work.screen.picture("frame_1")
    with Memory(home, assistant="helper") as assistant, pytest.raises(StilltrueError, match="start or stop"):
        assistant.screen.resume()


@pytest.mark.parametrize(("kind", "pattern"), [("app", " "), ("site", "my bank"), ("colour", "red"), ("title", None)])
def test_a_bad_exclusion_is_refused(keyword_memory, kind, pattern):
    with pytest.raises(StilltrueError, match=r"(?i)exclu"):
        keyword_memory.screen.exclude(kind, pattern)


def test_an_excluded_site_is_masked_though_it_has_the_last_pages_title(sitting, everything):
    sitting.memory.screen.exclude("site", "clinic.example")
    for address, shown in (("food.example", PLAIN), ("Odd words before clinic.example", SECRET)):
        sitting.desktop.browse(1, "Dashboard", address, shown)
        sitting.wait(8)
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_a_narrow_dark_browser_may_be_private_and_is_masked(sitting, everything):
    sitting.desktop.show(1, "chromium", "Gifts - Chromium", SECRET, LEFT, dark=True)
    sitting.desktop.show(2, "kate", "notes", PLAIN, RIGHT)
    sitting.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()


def test_tabs_are_painted_over_though_no_address_could_be_read(sitting, everything):
    sitting.memory.screen.exclude("title", "overdraft")
    sitting.desktop.browse(1, "Ferries", "", PLAIN, (0, 0, 1000, 560), tabs=["Overdraft"])
    sitting.wait()
    assert "Cacilhas" in everything() and "Overdraft" not in everything()


def test_what_was_forgotten_and_still_shows_stays_out_after_a_restart(sitting, everything):
    memory, now = sitting.memory, sitting.memory.status().recording.now
    sitting.desktop.show(1, "kate", "Combination", SECRET)
    sitting.wait(20)
    memory.forget(since="2026-01-01", source="screen")
    again = Sitting(memory, now)
    again.desktop = sitting.desktop
    again.wait(20)
    assert everything().strip() == ""
    again.desktop.show(1, "kate", "notes", PLAIN)
    again.wait()
    assert "Cacilhas" in everything()


def test_an_erased_title_is_not_recorded_again(sitting, everything):
    sitting.desktop.browse(1, "Overdraft notice", "bank.example", SECRET)
    sitting.wait()
    sitting.memory.forget(matching="overdraft")
    for title, tabs in (("Ferries", ["Overdraft not"]), ("Overdraft notice", [])):
        sitting.now += 3600 * 10**6
        sitting.desktop.browse(1, title, "bank.example", PLAIN, tabs=tabs)
        sitting.wait(8)
    assert "Cacilhas" in everything() and "Overdraft" not in everything()


def test_an_erasure_during_a_pause_costs_no_later_page(sitting, everything):
    sitting.desktop.show(1, "kate", "one", "Nothing much is written here")
    sitting.wait()
    sitting.memory.forget(matching="aardvark")
    sitting.now += 60 * 10**6
    sitting.desktop.show(1, "kate", "two", PLAIN)
    sitting.wait()
    assert "Cacilhas" in everything()


def test_a_prompt_with_a_branch_ends_its_own_output(sitting, everything):
    prompt = "~/proj (main) $"
    sitting.desktop.show(1, "xterm", "shell", f"{prompt} stilltrue status\n{SECRET}\n{prompt} cat ferries\n{PLAIN}")
    sitting.wait()
    assert "Cacilhas" in everything() and "zeppelin" not in everything()
