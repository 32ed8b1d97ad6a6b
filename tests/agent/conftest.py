import pytest
from servers.scripted import Say

from stilltrue.agent import shell_tool


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "work").mkdir()
    return made


@pytest.fixture
def outside(tmp_path):
    (made := tmp_path / "outside").mkdir()
    (made / "secret.txt").write_text("swordfish")
    return made


@pytest.fixture
def sandbox(missing):
    if trouble := shell_tool.sandbox_error():
        missing(trouble)


@pytest.fixture
def act(keyword_memory, cast, folder):
    """Has the scripted model make these calls, one to a round. `act.told` is all that it was then sent."""

    def act(*calls, reply="Done.", **options):
        script = cast(act=[*(Say(calls=[call]) if isinstance(call, tuple) else call for call in calls), reply])
        task = keyword_memory.do("Do it.", **{"workspace": folder} | options)
        act.told = repr(script.asked[-1].messages)
        act.script = script
        return task

    return act
