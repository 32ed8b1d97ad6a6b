import json
import os
import plistlib
import shutil
import signal
import subprocess
import sys

import pytest
from processes import eventually

from stilltrue.own_command import own_command
from stilltrue.server.discovery import find_running_server
from stilltrue.upkeep.autostart import configure_autostart

ODD = 'a "home" of 100% $HOME `id` \\n & é'


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "user"


def test_a_desktop_starts_the_server_from_its_entry_whatever_the_home_is_called(cli, tmp_path, user, missing):
    launcher, home = shutil.which("gio") or missing("Install GLib's gio."), tmp_path / ODD
    assert "does not start" in cli("autostart").stdout
    path = json.loads(cli("--home", home, "autostart", "on", "--json").stdout)["path"]
    assert path == str(user / ".config/autostart/stilltrue.desktop")
    with subprocess.Popen([launcher, "launch", path], start_new_session=True, stdout=subprocess.DEVNULL) as launched:
        try:
            assert eventually(lambda: find_running_server(home))
        finally:
            os.killpg(launched.pid, signal.SIGKILL)
    assert "another home" in cli("autostart").stderr and cli("autostart", "maybe").returncode == 2
    assert "does not start" in cli("autostart", "off").stdout and list(user.rglob("*.desktop")) == []


def test_the_entries_of_macos_and_windows_name_the_home(keyword_memory, home, monkeypatch):
    keyword_memory.lock("a made-up passphrase")
    command = [*own_command(home), "serve", "--no-browser"]
    monkeypatch.setattr(sys, "platform", "darwin")
    with open((result := configure_autostart(home, True)).path, "rb") as file:  # noqa: PTH123
        assert plistlib.load(file)["ProgramArguments"] == command and "lock --keychain" in result.notes[0]
    monkeypatch.setattr(sys, "platform", "win32")
    with open(configure_autostart(home / "50% & more", True).path) as file:  # noqa: PTH123
        assert f'"--home" "{home}/50%% & more" "serve"' in file.read()


@pytest.mark.parametrize(
    ("typed", "offered"), [("syn", "sync"), ("sync --rem", "--remote"), ("config set sync.sc", "sync.screen")]
)
def test_bash_completes_commands_options_and_settings(typed, offered):
    folder = os.path.dirname(own_command(os.curdir)[0])  # noqa: PTH120
    script = (
        'eval "$(stilltrue --show-completion)"; COMP_WORDS=(stilltrue $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));'
        '_stilltrue_completion stilltrue; echo "${COMPREPLY[@]}"'
    )
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script, "bash", typed], env=environment, text=True).strip() == offered
