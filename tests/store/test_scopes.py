import pytest

from stilltrue import Memory, StilltrueError


@pytest.fixture
def shop(memory, home):
    memory.add({"text": "My salary is 52,000.", "author": "Ana", "thread": "general"})
    with Memory(home, scope="Shop") as confined:
        confined.add({"text": "The shop runs on PostgreSQL.", "thread": "general"})
        yield confined


def test_the_owner_sees_every_scope_and_can_filter_by_one(memory, shop):
    assert {hit.scope for hit in memory.search("salary PostgreSQL").hits} == {"personal", "shop"}
    assert [hit.scope for hit in memory.search("salary PostgreSQL", scope="shop").hits] == ["shop"]


def test_a_confined_caller_reaches_no_other_scope_by_any_route(memory, shop):
    assert {hit.scope for hit in shop.search("what is my salary, or the database?").hits} == {"shop"}
    assert shop.search("salary", scope="personal").hits == []
    assert shop.search("Ana").hits == [] and shop.search("", author="Ana").hits == []
    assert not shop.ask("what is my salary?").found
    assert shop.show("chunk_2").before == []
    assert shop.status().scopes == {"shop": 1}
    with pytest.raises(StilltrueError, match="no chunk_1"):
        shop.show("chunk_1")


def test_a_confined_caller_cannot_enter_a_chat_that_the_owner_spoke_in(memory, shop):
    own = shop.ask("which database?").chat
    assert shop.ask("which database?", own).chat == own
    for chat in (memory.ask("my salary?").chat, memory.ask("my salary?", own).chat):
        with pytest.raises(StilltrueError, match="no chat"):
            shop.ask("and?", chat)


def test_one_file_in_two_scopes_is_two_documents(memory, shop, write):
    note = write("note.txt", "Shared by both.")
    assert memory.add(note).added == shop.add(note).added == 1
    note.write_text("Changed for the owner.")
    memory.add(note)
    assert shop.search("shared").hits[0].text == "Shared by both."


def test_a_scope_needs_a_usable_name(home):
    with pytest.raises(StilltrueError, match="cannot name a scope"):
        Memory(home, scope=" ")
