import tempfile
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from stilltrue import Memory
from stilltrue.facts.resolution import SlotRules, resolve
from stilltrue.observations import KeyedObservation, Observation, Slot

SLOT = Slot("personal", "user", "homecity")
SOURCES = [("user", "user"), ("a", "user"), ("b", "user"), ("c", "user"), ("coder", "assistant")]


@st.composite
def histories(draw):
    entries = []
    for number in range(1, draw(st.integers(1, 12)) + 1):
        act = draw(st.sampled_from(["state"] * 4 + ["retract", "confirm"] + ["void"] * (number > 1)))
        value, target = draw(st.sampled_from("ABC")), None
        if act == "void":
            undone, value = draw(st.sampled_from(entries))
            target = undone.gid
        fields = (
            bytes([number]),
            "personal",
            b"",
            act,
            "user",
            "home",
            value,
            value,
            None,
            draw(st.integers(0, 30)) == 9,
        )
        rest = (*draw(st.sampled_from(SOURCES)), draw(st.sampled_from([0.5, 1])), draw(st.integers(0, 5)), target)
        entries.append(KeyedObservation(Observation(*fields, *rest, number=number, seq=number), value))
    return entries


def resolved(entries):
    return resolve(SLOT, entries, SlotRules(False, "personal"))


@given(histories(), st.randoms())
def test_any_order_gives_the_same_facts(entries, random):
    assert resolved(random.sample(entries, len(entries))) == resolved(entries)


@given(histories())
def test_two_values_hold_at_once_only_in_a_contest_or_a_slot_of_many(entries):
    facts = resolved(entries).facts
    holding = [fact for fact in facts if fact.end is None]
    assert len(holding) < 2 or all(fact.contested or fact.many for fact in holding)
    for value in "ABC":
        periods = [fact for fact in facts if fact.value == value]
        assert all(one.start <= one.end <= other.start for one, other in pairwise(periods))


@given(histories())
def test_no_assistant_retires_what_the_user_stated(entries):
    resolution = resolved(entries)
    own = {fact.number for fact in resolution.facts if fact.own}
    for observation, _ in entries:
        assert observation.trust == "user" or own.isdisjoint(resolution.outcomes[observation.number].retired)


STATEMENTS = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "user"]),
        st.integers(1, 6),
        st.sampled_from(
            [
                *(f"Ana lives in {town}." for town in ("Oslo", "Rome")),
                *("Ana no longer lives in Rome.", "Ana loves jazz.", "Ana hates jazz.", "Ana uses Jest for tests."),
                *("Ana is allergic to eggs.", "Ana no longer uses Jest.", "A note."),
            ]
        ),
    ),
    min_size=1,
    max_size=8,
    unique_by=lambda statement: statement[:2],
)


def stored(statements):
    def facts():
        return sorted(
            (fact.text, fact.status, fact.valid_from, str(fact.valid_until), sorted(fact.sources), fact.contradictions)
            for fact in memory.facts(retired=True)
        )

    with tempfile.TemporaryDirectory() as home, Memory(home, now="2026-03-09") as memory:
        memory.config.set("embedder.model", "none")
        for source, day, text in statements:
            memory.remember(text, source=source, time=f"2026-02-{day:02}")
        found = facts(), sorted((hit.text, hit.time, hit.outdated) for hit in memory.search("Ana", 50).hits)
        memory.reindex()
        assert facts() == found[0]
        return found


@settings(max_examples=25)
@given(STATEMENTS, st.randoms())
def test_order_and_repeats_of_stored_statements_do_not_matter(statements, random):
    assert stored(random.sample(statements * 2, 2 * len(statements))) == stored(statements)


@settings(max_examples=6)
@given(st.permutations([(1, "Oslo"), (2, "Rome"), (3, "Oslo")]))
def test_a_then_b_then_a_gives_three_periods(moves):
    facts, _ = stored([("user", day, f"I live in {town}.") for day, town in moves])
    assert sorted((start.day, text, status) for text, status, start, *_ in facts) == [
        (1, "I live in Oslo.", "superseded"),
        (2, "I live in Rome.", "superseded"),
        (3, "I live in Oslo.", "current"),
    ]


def test_a_value_that_was_judged_against_itself_can_still_end():
    def observation(number, act, source, trust, **more):
        fields = (bytes([number]), "personal", b"", act, "user", "gym", "A", "A", None, False, source, trust, 1, number)
        return Observation(*fields, number=number, seq=number, **more)

    # An alias can put both statements of a judgement into one slot, with one value.
    first, second = observation(1, "state", "user", "user"), observation(2, "state", "coder", "assistant", concerns="*")
    judgement = first.make_judgement("supersede", second)._replace(number=3)
    history = (first, second, judgement, observation(4, "retract", "user", "user"))
    [fact] = resolved([KeyedObservation(entry, "A") for entry in history]).facts
    assert fact.end == 4
