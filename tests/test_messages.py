import ast
import copy
import string
from pathlib import Path

import pytest

import stilltrue
from stilltrue.errors import NotFoundError
from stilltrue.messages import WORDINGS, user_message, worded_for
from stilltrue.travel.messages import WORDINGS as TRIP_WORDINGS


@pytest.mark.parametrize(
    ("face", "advice"),
    [
        ("terminal", "`stilltrue facts` lists them."),
        ("app", "Facts lists them."),
        ("assistant", "The facts tool lists them."),
    ],
)
def test_each_face_gets_its_own_advice(keyword_memory, face, advice):
    with worded_for(face), pytest.raises(NotFoundError) as caught:
        keyword_memory.show("fact_4")
    assert str(caught.value) == f"There is no fact_4 here. {advice}"
    assert (caught.value.code, caught.value.parts) == ("unknown_fact", {"number": 4})


def test_an_assistant_is_not_told_to_run_a_command():
    assert [code for code, wording in WORDINGS.items() if wording.advice["assistant"].startswith("Run ")] == []


def test_stored_text_that_reads_like_advice_is_left_alone(keyword_memory):
    keyword_memory.add({"text": "Run `stilltrue reindex` on Fridays."})
    with worded_for("assistant"):
        assert "Run `stilltrue reindex` on Fridays." in keyword_memory.ask("What do we run on Fridays?").text


def test_a_message_survives_the_copy_that_json_output_makes():
    message = copy.deepcopy(user_message("unknown_chat", number=2))
    assert (message.code, message.parts) == ("unknown_chat", {"number": 2}) and "chat_2" in message


@pytest.mark.parametrize(("function", "wordings"), [("user_message", WORDINGS), ("trip_message", TRIP_WORDINGS)])
def test_every_wording_is_used_and_is_given_its_parts(function, wordings):
    used = set()
    for path in Path(stilltrue.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source if f"{function}(" in source else "")):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == function:
                for code in (part.value for part in ast.walk(node.args[0]) if isinstance(part, ast.Constant)):
                    templates = " ".join([wordings[code].problem, *wordings[code].advice.values()])
                    wanted = {name for _, name, _, _ in string.Formatter().parse(templates) if name}
                    assert {keyword.arg for keyword in node.keywords} == wanted, code
                    used.add(code)
    assert used == set(wordings)
