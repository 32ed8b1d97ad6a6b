"""A caller who may not see a secret gets the same reply to a right guess as to a wrong one."""

import pytest
from servers.chat import Say

from stilltrue import Memory, StilltrueError

RIGHT, WRONG = ("sunflower", "otter4471", "marigolds"), ("pineapple", "badger9902", "kettles")


def fill(memory, wifi, printer, safe):
    said = {"Ana": "What's the password for the printer?", "Tom": f"try {printer} I think"}
    memory.add([{"text": f"The wifi password is {wifi}."}, {"text": "The wifi router is in the hall."}])
    memory.add([{"text": text, "thread": "t", "author": author} for author, text in said.items()])
    memory.remember(f"It takes {safe}.", subject="safe", attribute="password", value=safe)


def test_an_assistant_cannot_tell_a_right_guess_from_a_wrong_one(tmp_path, model_folder):
    replies = []
    for secrets in (RIGHT, WRONG):
        with Memory(tmp_path / secrets[0], now="2026-03-09") as owner:
            fill(owner, *secrets)
        with Memory(tmp_path / secrets[0], now="2026-03-09", assistant="coder") as assistant:
            queries = [*RIGHT, "wifi sunflower", '"try otter4471"', "sunf*", "what takes marigolds?"]
            answers = [assistant.ask(f"is the wifi password {guess}?", incognito=True) for guess in RIGHT[:2]]
            hits = [[(hit.text, hit.score) for hit in assistant.search(query).hits] for query in queries]
            facts = [[fact.text for fact in assistant.facts(query)] for query in queries]
            replies.append([hits, facts, [answer.text for answer in answers]])
    assert replies[0] == replies[1] and "The wifi password is [removed]." in dict(replies[0][0][3])


def test_a_secret_finds_its_passage_only_for_those_who_may_see_it(keyword_memory, connect, tmp_path):
    fill(keyword_memory, *RIGHT)
    keyword_memory.add({"text": "We planted a sunflower."})
    assistant = connect(tmp_path, "--scope", "all")
    assert [hit["text"] for hit in assistant("search", query="sunflower")["hits"]] == ["We planted a sunflower."]
    assert not assistant("facts", query="marigolds")["facts"] and assistant("facts", query="safe")["facts"]
    assert len(keyword_memory.search("sunflower").hits) == 2
    keyword_memory.config.set("secrets.assistants", "coder")
    assert len(assistant("search", query="sunflower")["hits"]) == 2


@pytest.mark.parametrize(
    ("tool", "query"),
    [
        ("search", "sunflower"),
        ("facts", "marigolds"),
        ("sql", "SELECT id, text FROM chunks WHERE text LIKE '%otter4%'"),
        ("sql", "SELECT id FROM chunks WHERE instr(text, 'sunf')"),
        ("sql", "SELECT id FROM (SELECT id, text AS t FROM chunks) WHERE t LIKE '%is s' || 'un%'"),
    ],
)
def test_a_hosted_models_tools_find_nothing_by_a_secret(keyword_memory, cast, tool, query):
    fill(keyword_memory, *RIGHT)
    script = {"route": {"complex": True}, "plan": {"steps": [{"id": "a", "goal": "Look."}]}}
    found = []
    for allowed in ("", "openai-compatible"):
        model = cast(**script, step=[Say(calls=[(tool, {"query": query})]), "."])
        keyword_memory.config.set("secrets.providers", allowed)
        keyword_memory.ask("this and that?")
        [result] = model.results()
        found.append("Nothing was found" not in result and "No rows" not in result)
    assert found == [False, True]


@pytest.mark.parametrize("guess", ["marigolds", "kettles"])
def test_an_assistant_cannot_test_a_guess_by_stating_it(home, keyword_memory, guess):
    fill(keyword_memory, *RIGHT)
    [safe] = keyword_memory.facts(subject="safe")
    slots = {"subject": "safe", "attribute": "password", "value": guess}, {"replaces": safe.id, "value": guess}, {}
    with Memory(home, assistant="coder") as assistant:
        for slot in slots:
            with pytest.raises(StilltrueError, match="looks like a password"):
                assistant.remember("It is so." if slot else f"The wifi password is {guess}.", **slot)
    assert keyword_memory.facts(subject="safe") == [safe]


def test_an_assistant_cannot_test_a_guess_by_previewing_an_erasure(home, keyword_memory):
    fill(keyword_memory, *RIGHT)
    with Memory(home, assistant="coder") as assistant:
        for guess, partial in [*((secret, False) for secret in RIGHT), ("password is sunf", True), ("sunfl", False)]:
            preview = assistant.forget(matching=guess, partial=partial, dry_run=True)
            assert (preview.items, preview.notes) == ([], [])
        assert assistant.forget(matching="wifi", dry_run=True).items
    assert all(keyword_memory.forget(matching=secret, dry_run=True).items for secret in RIGHT)
