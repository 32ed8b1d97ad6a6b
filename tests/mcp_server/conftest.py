import os
import subprocess

import pytest


@pytest.fixture(autouse=True)
def user(monkeypatch, tmp_path):
    """A made-up user's home folder, so that no real configuration is in reach."""
    folder = tmp_path / "user"
    folder.mkdir()
    # The embedding model stays where it was downloaded.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or f"{cache}/huggingface")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("CODEX_HOME", "GEMINI_CLI_HOME", "CURSOR_DATA_DIR", "XDG_DATA_HOME", "LOCALAPPDATA", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "XDG_CONFIG_HOME", "APPDATA", "STILLTRUE_PASSPHRASE"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def git():
    def git(folder, *arguments):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)

    return git


@pytest.fixture
def repository(tmp_path, git):
    def repository(name, origin=None):
        (folder := tmp_path / name).mkdir(parents=True)
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", "Start")
        if origin:
            git(folder, "remote", "add", "origin", origin)
        return folder

    return repository


@pytest.fixture
def shop(repository):
    return repository("shop")
