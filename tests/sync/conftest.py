from contextlib import ExitStack

import pytest
from devices import CHEAP, PASSPHRASE, device

from stilltrue.store.database_file import keys


@pytest.fixture(autouse=True)
def quick_keys(monkeypatch):
    monkeypatch.setattr(keys, "_COST", CHEAP)
    for name in ("STILLTRUE_SYNC_PASSPHRASE", "STILLTRUE_RELAY_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote"


@pytest.fixture
def new(tmp_path):
    """Opens a home by name. It does not sync yet."""
    with ExitStack() as opened:
        yield lambda name, **options: opened.enter_context(device(tmp_path / name, **options))


@pytest.fixture
def joined(new, remote):
    def joined(name, **options):
        memory = new(name, **options)
        memory.sync(remote, PASSPHRASE)
        return memory

    return joined


@pytest.fixture
def pair(joined):
    return joined("laptop"), joined("desktop")
