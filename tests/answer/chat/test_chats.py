import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers.cast import part
from servers.chat import Say

from stilltrue import Memory, StilltrueError
from stilltrue.answer.chat import summary
from stilltrue.answer.llm import scheduler
from stilltrue.results.answers import PlanStep
from stilltrue.sources.chunking import estimate_tokens

WHERE = "where does Ana want to meet?"
GOOD = "Ana wants to meet at the harbour [[chunk_1]]."


def long_chat(memory, turns, chat=None, **how):
    for turn in range(turns):
        chat = memory.ask(f"Turn {turn}: {WHERE} " + "Is it so? " * 70, chat, **how).chat
    return chat


def everything(sql):
    connection = sql()
    tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {name: list(connection.execute(f"SELECT * FROM {name}")) for name in tables if name != "keyword_instances"}


@pytest.mark.parametrize("incognito", [False, True])
def test_history_stays_under_its_limit_with_the_last_two_pairs_whole(life, cast, incognito):
    model = cast(answer=GOOD, summary=lambda _: f"Summary {len(model.of('summary'))}.")
    long_chat(life, 9, incognito=incognito)
    histories = [part(asked, "Conversation") for asked in model.of("answer")]
    assert max(estimate_tokens(json.dumps(said)) for said in histories) < summary.MAX_HISTORY_TOKENS
    assert len(model.asked) <= 3 * 9 and {asked.model for asked in model.of("summary")} == {"small"}
    first, second = model.of("summary")[:2]
    assert "Turn 0" in first.messages[0][1] and "Turn 0" not in second.messages[0][1]
    assert part(second, "Earlier summary") == ["Summary 1."]
    assert "summary" in histories[-1][0] and [said["user"][:6] for said in histories[-1][-4::2]] == ["Turn 6", "Turn 7"]
    assert histories[-1][-2]["user"].strip().endswith("so?") and "[[" not in json.dumps(histories[-1][-1])


def test_a_huge_last_message_and_a_failed_summary_do_not_break_the_limit(life, cast):
    chat = life.ask("harbour? " * 9000, long_chat(life, 3)).chat
    model = cast(summary=Say(status=400), answer=GOOD)
    answer = life.ask(WHERE, chat)
    assert estimate_tokens(json.dumps(part(model.of("answer")[0], "Conversation"))) < summary.MAX_HISTORY_TOKENS
    assert answer.text == GOOD and "older turns" in answer.notes[0]


@given(st.text("ab 語.", max_size=300), st.integers(1, 50))
def test_a_text_is_cut_to_its_tokens(text, tokens):
    assert estimate_tokens(short := summary.truncate_to_tokens(text, tokens)) <= tokens and text.startswith(
        short.removesuffix("…")
    )


@given(st.lists(st.sets(st.integers(0, 5)), min_size=1, max_size=6))
def test_each_step_is_in_the_level_after_the_last_that_it_needs(needs):
    steps = [PlanStep(str(n), "", "", tuple(str(m) for m in after if m < n)) for n, after in enumerate(needs)]
    level = {step.id: n for n, group in enumerate(scheduler.dependency_levels(steps[::-1])) for step in group}
    assert all(level[step.id] == max((level[name] + 1 for name in step.after), default=0) for step in steps)


def test_erasing_a_chunk_erases_the_answers_and_summaries_that_drew_on_it(life, cast, sql):
    cast(answer=GOOD, summary="They will gather by the waterfront.")
    long_chat(life, 6)
    assert "waterfront" in repr(everything(sql)["messages"])
    life.forget("chunk_1")
    assert list(sql().execute("SELECT DISTINCT role FROM messages")) == [("user",)]


def test_erasing_a_question_erases_the_answer_that_a_model_made_of_it(life, cast):
    cast(answer=GOOD)
    life.ask(f"Secretly, {WHERE}")
    assert life.forget(matching="secretly").counts["messages"] == 2


def test_chats_are_listed_renamed_resumed_and_deleted(life):
    one, other = life.ask(WHERE).chat, life.ask("who renewed the certificate?").chat
    life.ask("when was that?", one)
    assert [(chat.id, chat.title, chat.messages) for chat in life.chats()] == [
        (one, WHERE, 4),
        (other, "who renewed the certificate?", 2),
    ]
    assert life.rename(one, " Boat\ntrip ").title == "Boat trip" == life.chats(1)[0].title
    asked, answered, *_ = life.messages(one)
    assert (asked.text, answered.sources[0].id) == (WHERE, "chunk_1") and "[[chunk_1]]" in answered.text
    assert life.forget(matching="boat trip").counts["titles"] == 1 and life.chats()[0].title == WHERE
    life.forget(one)
    assert [chat.id for chat in life.chats()] == [other]
    with pytest.raises(StilltrueError, match="no chat_1"):
        life.rename(one, "Gone")


def test_a_confined_caller_sees_none_of_the_owners_chats(life, home):
    chat = life.ask(WHERE).chat
    with Memory(home, scope="personal") as confined:
        assert confined.chats() == []
        for attempt in (confined.messages, lambda id: confined.rename(id, "x"), lambda id: confined.ask("why?", id)):
            with pytest.raises(StilltrueError):
                attempt(chat)


def test_an_incognito_chat_has_follow_ups_and_stores_nothing(life, sql, home):
    life.remember("I live in Lisbon.")
    life.ask(WHERE)
    before = everything(sql)
    chat = life.ask("I moved to Faro. When does Ana want to meet?", incognito=True).chat
    assert life.ask("who said that?", chat).text.startswith("That is from Ana.")
    assert life.ask("where do I live?", chat).sources[0].id == "fact_1" and everything(sql) == before
    with Memory(home) as later, pytest.raises(StilltrueError, match="has ended"):
        later.ask("who said that?", chat)


def test_an_erasure_empties_an_incognito_chat(life, cast):
    model = cast(answer=GOOD)
    chat = life.ask(WHERE, incognito=True).chat
    life.forget("chunk_1")
    life.ask("who renewed the certificate?", chat)
    assert "harbour" not in model.of("route")[-1].messages[0][1]


def test_an_export_keeps_titles_summaries_and_what_was_found(life, cast, tmp_path):
    cast(answer=GOOD)
    chat = long_chat(life, 6)
    life.use_model("none")
    life.ask("when was the last time I went to the dentist?", chat)
    life.rename(chat, "Boats")
    life.export(exported := io.StringIO())
    (tmp_path / "all.jsonl").write_text(exported.getvalue())
    with Memory(tmp_path / "other") as other:
        assert other.add(tmp_path / "all.jsonl", embed=False).skipped == []
        assert (other.chats(), other.messages(chat)) == (life.chats(), life.messages(chat))
        assert other.ask("what else?", chat).sources[0].id == "chunk_3"
        assert other.forget("chunk_1").counts["messages"] == life.forget("chunk_1").counts["messages"] > 6
