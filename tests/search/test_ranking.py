import json
from datetime import date, datetime, timedelta

import pytest

from stilltrue import StilltrueError


def refs(result):
    return [hit.ref for hit in result.hits]


def distractors(count, **fields):
    """Distinct records that match "harbour" better than the one that a test looks for."""
    return [{"text": f"harbour harbour n{n}", "time": "2025-01-01", **fields} for n in range(count)]


def test_meaning_finds_what_shares_no_word(memory):
    memory.add([{"text": "Our beagle turned nine.", "ref": "dog"}, {"text": "Rent goes up in June.", "ref": "rent"}])
    assert refs(memory.search("how old is the dog?"))[0] == "dog"


def test_a_reply_that_repeats_what_it_answers_ranks_lower_and_a_correction_does_not(memory):
    told = "We went camping by the lake in June."
    for app, second in (("echo", "Ben"), ("correction", "Ana")):
        turns = [
            ("Ana", told),
            (second, "Camping by the lake in June?"),
            ("Eva", "I went camping on Skye with my son."),
        ]
        memory.add([{"text": text, "author": author, "thread": app, "app": app, "ref": app} for author, text in turns])

    def score(app):
        [hit] = [hit for hit in memory.search("who went camping?", app=app).hits if hit.text.endswith("?")]
        return hit.score

    assert score("echo") < score("correction") - 0.2


def test_a_reply_is_found_by_the_question_before_it(keyword_memory):
    turns = ["Lovely weather.", "Which restaurant did you book?", "The Blue Door, for eight.", "Great.", "Bye.", "Bye!"]
    keyword_memory.add([{"text": text, "thread": "t", "ref": str(n)} for n, text in enumerate(turns)])
    assert set(refs(keyword_memory.search("which restaurant was booked?"))[:2]) == {"1", "2"}
    assert refs(keyword_memory.search("restaurant")) == ["1"]


@pytest.mark.parametrize(
    "limits",
    [{"since": "2026-01-01"}, {"since": "last week"}, {"app": "SIGNAL"}, {"author": "ana"}, {"author": "Ana Costa"}],
)
def test_filters_apply_before_the_best_are_cut(keyword_memory, limits):
    wanted = {"text": "A long line that has the harbour once.", "time": "2026-03-03", "author": "Ana Costa"}
    keyword_memory.add([*distractors(400, author="Ben", app="Mail"), {**wanted, "app": "Signal", "ref": "wanted"}])
    assert refs(keyword_memory.search("harbour", **limits)) == ["wanted"]


def test_a_filter_holds_for_meaning_and_for_neighbours(memory):
    turns = [("Ben", "How old is your dog?"), ("Ana", "Our beagle turned nine."), ("Ben", "A fine age for a dog.")]
    memory.add([{"author": author, "text": text, "thread": "t"} for author, text in turns])
    assert [hit.author for hit in memory.search("how old is the dog?", author="Ana").hits] == ["Ana"]


def test_a_source_is_a_file_or_a_whole_folder(keyword_memory, write):
    files = [write(name, f"harbour {n}") for n, name in enumerate(["work/a.txt", "work/b.txt", "workshop/c.txt"])]
    keyword_memory.add(files)
    assert [len(keyword_memory.search("harbour", source=place).hits) for place in (files[0], files[0].parent)] == [1, 2]
    assert "Nothing here is from" in keyword_memory.search("harbour", source="elsewhere").notes[0]


def test_since_and_until_are_strict_and_a_named_day_is_included(keyword_memory):
    keyword_memory.add([{"text": f"harbour {day}", "time": f"2026-03-0{day}T12:00", "ref": day} for day in (1, 2, 3)])
    noon = datetime(2026, 3, 2, 12)
    for limits, wanted in [({"since": noon}, "23"), ({"until": noon}, "1"), ({"until": "2026-03-02"}, "12")]:
        assert sorted(refs(keyword_memory.search("harbour", **limits))) == list(wanted)
    assert refs(keyword_memory.search("harbour", since=date(2026, 3, 2), until=date(2026, 3, 2))) == ["2"]
    assert [len(keyword_memory.search("harbour", since=f"{n} minutes ago").hits) for n in (8639, 8640)] == [0, 1]
    for limits in ({"since": "whenever"}, {"since": "2026-03-03", "until": "2026-03-01"}):
        with pytest.raises(StilltrueError):
            keyword_memory.search("harbour", **limits)


def test_a_period_in_the_query_ranks_its_chunks_first_and_hides_nothing(keyword_memory):
    keyword_memory.add(
        [*distractors(400), {"text": "A long line with the harbour once.", "time": "2026-03-03", "ref": "in"}]
    )
    result = keyword_memory.search("harbour last week")
    assert refs(result)[0] == "in" and len(result.hits) == 10 and result.more
    assert (result.range.start.day, result.range.end.day, result.range.phrase) == (2, 9, "last week")


def test_a_date_may_be_what_was_spoken_about(memory):
    memory.add([{"text": f"Lunch was {food}.", "time": "2022-05-10"} for food in ("soup", "rice", "toast")])
    memory.add({"text": "We got married in May 2022, in the rain.", "time": "2026-01-05", "ref": "about"})
    assert "about" in refs(memory.search("what did she say about May 2022?", limit=3))
    assert refs(memory.search("who got married in May 2022?"))[0] == "about"


def test_a_query_that_is_only_a_period_or_a_name_lists_it_newest_first(keyword_memory):
    days = {"a": (8, "Ana"), "b": (7, "Ana"), "c": (8, "Ben")}
    keyword_memory.add(
        [{"text": k * 3, "ref": k, "time": f"2026-03-0{d}", "author": who} for k, (d, who) in days.items()]
    )
    assert [refs(keyword_memory.search(query)) for query in ("yesterday", "Ana")] == [["c", "a"], ["a", "b"]]


def test_a_listing_hides_nothing_that_mentions_the_name_or_the_date(keyword_memory):
    keyword_memory.add({"text": "Hello.", "author": "Ana", "time": "2022-05-03", "ref": "by"})
    keyword_memory.add({"text": "I met Ana in May 2022.", "time": "2021-01-01", "ref": "about"})
    assert refs(keyword_memory.search("Ana")) == refs(keyword_memory.search("May 2022")) == ["by", "about"]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("what did Ana say about the harbour?", "Ana Costa"),
        ("what did ben say about the harbour", "Ben"),
        ("what did Will say about the harbour?", "Will"),
        ("what did I say about the harbour?", "user"),
        ("harbour on slack", "Cy"),
    ],
)
def test_an_author_or_app_in_the_question_counts(keyword_memory, query, first):
    authors = ["Ana Costa", "Ben", "Will", "user", "Cy"]
    keyword_memory.add([{"text": "The harbour is nice.", "author": a, "app": "Slack" * (a == "Cy")} for a in authors])
    keyword_memory.add(distractors(300, author="Dee"))
    assert keyword_memory.search(query).hits[0].author == first


def test_i_is_also_the_name_that_the_user_sets(keyword_memory):
    keyword_memory.add([{"text": "The harbour is nice.", "author": author} for author in ("Ana", "Ben", "Cy")])
    for name in ("Ana", "Ben"):
        keyword_memory.config.set("user.name", f"Nobody, {name.lower()}")
        assert keyword_memory.search("what did I think of the harbour?").hits[0].author == name


def test_a_word_that_is_also_a_name_stays_a_word(keyword_memory):
    keyword_memory.add([{"text": "The bill was 40.", "author": "Ana"}, {"text": "It was sunny.", "author": "Bill"}])
    assert keyword_memory.search("how much was the bill?").hits[0].author == "Ana"


@pytest.mark.parametrize(("query", "author"), [("Will", "Will"), ("messages from April", "April")])
def test_a_name_that_is_also_a_word_is_found(keyword_memory, query, author):
    keyword_memory.add([{"text": "Two messages. We will see.", "author": name} for name in ("Will", "April", "Ana")])
    assert keyword_memory.search(query).hits[0].author == author


def test_a_long_record_does_not_crowd_out_the_others(keyword_memory):
    long = "\n\n".join(f"The harbour, harbour {n}. " + " ".join(f"w{n}x{k}" for k in range(30)) for n in range(400))
    others = [{"text": f"Note {n} is on the harbour. " + "More words. " * 50, "ref": str(n)} for n in range(4)]
    keyword_memory.add([{"text": long, "ref": "long"}, *others])
    assert set(refs(keyword_memory.search("harbour"))) == {"long", "0", "1", "2", "3"}


def test_near_duplicates_are_one_hit_that_says_how_often_and_when(keyword_memory):
    screen = (
        "Inbox (3) The quarterly harbour report is ready for review by the whole team before the board meets {:%H:%M}"
    )
    times = [datetime(2026, 3, 1) + timedelta(minutes=n) for n in range(500)]
    keyword_memory.add([{"text": screen.format(time), "time": time} for time in times])
    keyword_memory.add({"text": "Another harbour, " + "and other words " * 20})
    folded, other = sorted(keyword_memory.search("harbour").hits, key=lambda hit: hit.time)
    assert folded.time.replace(tzinfo=None) == times[-1] and other.copies == []
    assert [copy.time.replace(tzinfo=None) for copy in folded.copies] == times[:-1]


@pytest.mark.parametrize(
    "texts",
    [
        ("The meeting is in room 4.", "The meeting is in room 5."),
        ("The meeting is at 14:00.", "The meeting is at 15:00."),
        *(
            tuple(f"The meeting {part} " + " ".join(f"w{n}" for n in range(40)) for part in parts)
            for parts in [("costs £84.20", "costs £91.75"), ("was positive", "was negative"), ("at 09:15", "at 17:40")]
        ),
        ("At the meeting Ana paid Ben.", "At the meeting Ben paid Ana."),
        tuple(f"The meeting did {word} agree " + " ".join(f"w{n}" for n in range(40)) for word in ("not", "all")),
    ],
)
def test_a_difference_that_matters_is_not_folded_away(keyword_memory, texts):
    keyword_memory.add([{"text": text} for text in texts])
    assert len(keyword_memory.search("meeting").hits) == 2


def test_recall_on_a_real_conversation_stays_high(memory, shared):
    memory.add(shared / "locomo" / "conv-30.jsonl")
    lines = (shared / "locomo" / "conv-30.questions.jsonl").read_text().splitlines()
    questions = [question for question in map(json.loads, lines) if question["category"] != 5]
    found = [len({*q["evidence"]} & {*refs(memory.search(q["question"]))}) / len({*q["evidence"]}) for q in questions]
    assert sum(found) / len(found) >= 0.8
