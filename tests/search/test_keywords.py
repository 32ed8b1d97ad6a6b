import pytest
from hypothesis import given
from hypothesis import strategies as st

from stilltrue import Memory, StilltrueError

# Each query, the text that it must find first, and one that is nearly it.
EXACT = [
    ("zoom.us", "Join at https://zoom.us/j/5551 today.", "Zoom us in, zoom us out, they told us."),
    ("C++", "The engine is written in C++ now.", "Vitamin C, and the C language in C."),
    ("C#", "The client is C#.", "Plan C is fine."),
    ("a-b:c", "Set the flag a-b:c first.", "Options a, b, c are listed."),
    ("INV-2041", "INV-2041 was paid.", "INV-2042 was paid, in 2041 parts."),
    ("ERR_CONN_RESET", "It logs ERR_CONN_RESET twice.", "err, conn reset and conn reset."),
    ("3.11", "We need Python 3.11 for it.", "At 3:11 we had 11 of 3."),
    ("ana@example.org", "Write to ana@example.org soon.", "Ana gave an example of an org."),
    ('"to the moon"', "She flew to the moon.", "The moon, the moon, belongs to us."),
    ("to be or not to be", "To be, or not to be.", "Not to worry, be calm or be off."),
    ("🎉", "Shipped 🎉", "Shipped 👍"),
    ("cafe zurich", "Ein Café in Zürich.", "Ein Park in Bern."),
    ("STRASSE", "Die Straße ist lang.", "Der Weg ist lang."),
    ("Lodz", "Mieszka w Łódź.", "Mieszka w domu."),
    ("北京", "我下周去北京开会。", "京都在北边。"),
    ("猫", "我家有一只猫。", "我家有一只狗。"),
    ("東京タワー", "昨日は東京タワーに行きました。", "タワーは京都の東にある。"),
    ("กรุงเทพ", "ฉันจะไปกรุงเทพพรุ่งนี้", "ฉันจะไปเชียงใหม่พรุ่งนี้"),
    ("서울", "내일 서울에서 만나요", "내일 부산에서 만나요"),
    ("किताब", "यह किताब अच्छी है", "यह कुत्ता अच्छा है"),
    ("Москва", "МОСКВА большая", "Париж большой"),
]


@pytest.fixture(scope="module", params=["with vectors", "keywords only"])
def mixed(request, tmp_path_factory, model_folder):
    with Memory(tmp_path_factory.mktemp("mixed")) as memory:
        memory.add([{"text": text} for _, *texts in EXACT for text in texts], embed=request.param == "with vectors")
        yield memory


@pytest.mark.parametrize(("query", "wanted"), [case[:2] for case in EXACT])
def test_identifiers_accents_and_scripts_are_found_exactly(mixed, query, wanted):
    assert mixed.search(query).hits[0].text == wanted


SYNTAX = st.sampled_from(
    ['"', "NEAR(", "*", "^", "AND", " OR ", "body:", "-", "\0", "\ud800", "'", "%", "{", " in May "]
)


@given(st.lists(st.text(max_size=8) | SYNTAX, max_size=6).map("".join))
def test_any_text_is_a_valid_query(mixed, query):
    scores = [hit.score for hit in mixed.search(query).hits]
    assert scores == sorted(scores, reverse=True)


def test_forms_of_a_word_find_each_other(keyword_memory):
    keyword_memory.add([{"text": "She bought two canoes."}, {"text": "He is running late."}])
    assert [keyword_memory.search(word).hits[0].id for word in ("buy", "canoe", "ran")] == [
        "chunk_1",
        "chunk_1",
        "chunk_2",
    ]


def test_titles_file_names_and_urls_are_searched(keyword_memory, write):
    keyword_memory.add(
        [write("budget_2025.md", "# Plans\n\nOne."), {"text": "Two.", "url": "https://example.org/otters"}]
    )
    assert [keyword_memory.search(query).hits[0].id for query in ("budget", "example.org/otters")] == [
        "chunk_1",
        "chunk_2",
    ]


@pytest.mark.parametrize(("query", "limit"), [("x" * 100_001, 10), (None, 10), ("x", 0), ("x", 10**6)], ids=range(4))
def test_a_query_past_the_limits_is_refused(keyword_memory, query, limit):
    with pytest.raises(StilltrueError):
        keyword_memory.search(query, limit)


def test_a_very_common_word_is_found_without_being_counted(keyword_memory, monkeypatch):
    monkeypatch.setattr("stilltrue.search.bm25._MAX_COUNTED", 2)
    texts = ["otter otter pond", "otter reed pond", "heron reed pond", "heron nest tree"]
    keyword_memory.add([{"text": text} for text in texts])
    assert [hit.text for hit in keyword_memory.search("otter pond").hits] == texts[:3]
