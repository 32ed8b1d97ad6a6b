"""A mistyped folder must not become a new remote."""

import pytest
from devices import PASSPHRASE, settle
from terminals import at_terminal

from stilltrue import StilltrueError


@pytest.fixture
def remote(tmp_path):
    (tmp_path / "Dropbox").mkdir()
    return tmp_path / "Dropbox/stilltrue"


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("Dropbox/stiltrue", "Did you mean .*Dropbox/stilltrue"),
        ("Dropbox/memory", "Did you mean"),
        ("Dropbox", "Did you mean"),
        ("Dropbox/stilltrue/stilltrue", "Did you mean"),
        ("Dropbx/stilltrue", "Dropbx does not exist"),
    ],
)
def test_a_second_devices_typo_is_refused(joined, new, tmp_path, typed, hint):
    joined("laptop")
    phone, before = new("phone"), set(tmp_path.glob("Drop*/**/*"))
    with pytest.raises(StilltrueError, match=f"{hint}.*--create"):
        phone.sync(tmp_path / typed, PASSPHRASE)
    assert phone.syncing.status() is None and set(tmp_path.glob("Drop*/**/*")) == before
    assert "new remote" in phone.sync(tmp_path / typed, PASSPHRASE, create=True).notes[0]


def test_a_remote_in_a_sync_services_folder_is_found_from_anywhere(joined, new, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    joined("laptop")
    (tmp_path / "Documents").mkdir()
    with pytest.raises(StilltrueError, match=r"Did you mean .*Dropbox/stilltrue"):
        new("phone").sync(tmp_path / "Documents/stilltrue", PASSPHRASE)


@pytest.mark.parametrize("typed", ["Dropbox/stilltru", "Dropbox/memory", "Documents/stilltrue"])
def test_a_device_leaves_its_remote_for_an_empty_one_only_when_told_to(joined, remote, tmp_path, typed):
    laptop = joined("laptop")
    (tmp_path / "Documents").mkdir()
    with pytest.raises(StilltrueError, match=f"syncs through {remote}.*--create"):
        laptop.sync(tmp_path / typed, "another passphrase")
    assert laptop.syncing.status().remote == str(remote) and not (tmp_path / typed).exists()
    assert f"has left {remote}" in laptop.sync(tmp_path / typed, "another passphrase", create=True).notes[1]


def test_a_device_that_stopped_syncing_does_not_start_again_alone(pair, tmp_path):
    pair[1].add({"text": "A note."})
    settle(*pair)
    pair[0].syncing.stop()
    (tmp_path / "Documents").mkdir()
    with pytest.raises(StilltrueError, match="has synced with desktop before"):
        pair[0].sync(tmp_path / "Documents/stilltrue", PASSPHRASE)


def test_a_script_starts_a_first_remote_and_status_says_that_it_is_alone(cli, keyword_memory, remote):
    started = cli("sync", "--remote", remote, env={"STILLTRUE_SYNC_PASSPHRASE": PASSPHRASE})
    assert started.returncode == 0 and "is a new remote" in started.stderr
    assert "No other device is here" in cli("status").stdout


def test_somebody_elses_remote_beside_it_is_no_sign_of_a_typo(joined, new, remote):
    joined("laptop")
    assert "new remote" in new("Ana's").sync(remote.with_name("stilltrue2"), "her own passphrase").notes[0]


def test_a_terminal_asks_before_any_new_remote(remote):
    assert at_terminal("sync", "--remote", remote, answers=[("new remote there?", "")])[0] == 1
    assert not remote.exists()
    answers = [("new remote there?", "y"), ("Choose", PASSPHRASE), ("Repeat", PASSPHRASE)]
    assert at_terminal("sync", "--remote", remote, answers=answers)[0] == 0 and remote.exists()
