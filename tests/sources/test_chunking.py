import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from stilltrue.documents import sanitize_text
from stilltrue.models.embedders.onnx_embedder import MAX_INPUT_TOKENS
from stilltrue.sources.chunking import MAX_CHUNK_TOKENS, chunk_paragraphs, chunk_record, estimate_tokens
from stilltrue.sources.files.plain_text import split_paragraphs
from stilltrue.text.sentences import sentence_spans

PIECES = st.one_of(st.text(max_size=30), st.sampled_from([". ", "\n\n", "\n- ", "word " * 90, "x" * 900, "語" * 300]))


@given(st.lists(PIECES).map("".join))
def test_chunks_lose_nothing_and_each_fits(text):
    chunks = [chunk.text for chunk in chunk_record(text)]
    assert "".join("".join(chunks).split()) == "".join(sanitize_text(text).split())
    assert all(0 < estimate_tokens(chunk) <= MAX_CHUNK_TOKENS for chunk in chunks)


@given(st.lists(PIECES).map("".join))
def test_sentences_cover_the_text(text):
    assert "".join(text[start:end] for start, end in sentence_spans(text)) == text


@pytest.mark.parametrize(
    ("sentence", "most"),
    [
        ("The committee postponed its decision on the harbour's redevelopment until 14 March 2027. ", 256),
        ("    result = self._cache.get((key, 0x1F), None) or fetch_user_by_id(ids[3:])\n", MAX_INPUT_TOKENS),
        ("Die Grundstücksverkehrsgenehmigung wurde überraschenderweise zurückgezogen. ", MAX_INPUT_TOKENS),
        ("Заседание комитета перенесли на следующую неделю. ", MAX_INPUT_TOKENS),
        ("会議は来週の月曜日に延期されました。", MAX_INPUT_TOKENS),
        ("회의는 다음 주 월요일로 연기되었습니다. ", MAX_INPUT_TOKENS),
    ],
)
def test_chunks_fit_the_real_embedder_and_end_with_a_sentence(model_folder, sentence, most):
    tokenizer = Tokenizer.from_file(str(model_folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    for chunk in chunk_record(sentence * 60):
        assert len(tokenizer.encode(chunk.text).ids) <= most
        assert "=" in sentence or chunk.text.endswith(sentence.strip())


def test_an_insertion_leaves_most_chunks_of_a_text_with_no_headings_as_they_were():
    chance = random.Random(3)
    lines = [" ".join(f"w{chance.random():.3f}" for _ in range(chance.randint(3, 30))) + "\n\n" for _ in range(300)]

    def chunks(given):
        return {chunk.text for chunk in chunk_paragraphs(split_paragraphs("".join(given).splitlines(keepends=True)))}

    assert len(chunks(lines) - chunks(["A new opening paragraph. " * 9 + "\n\n", *lines])) <= 5


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee paid 3.50 for it, e.g. in cash. ", "Was it worth it? ", "“Yes.” ", "ok"],
        ["J. R. Smith went to zoom.us today. ", "So did I. ", "Fine."],
        ["Bring:\n", "- a hat\n", "1. a coat"],
        ["今日は晴れ。", "明日は雨。"],
        ["This line is long enough to have been wrapped by an editor, and\nso it goes on."],
    ],
)
def test_sentences_end_where_a_reader_would_say(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences
