"""Keep track of which languages a memory's text is in."""

from stilltrue.store.database import Database
from stilltrue.store.index import languages
from stilltrue.store.index.languages import LanguageCounts
from stilltrue.text.languages import ENGLISH, detect_language, is_foreign

_MAX_SAMPLED = 2000
# A real share is this much of the passages, in several documents or one long one. So one spam mail is never enough.
_MIN_SHARE, _MIN_DOCUMENTS, _MIN_PASSAGES_OF_FEWER_DOCUMENTS = 0.04, 3, 20
# This many foreign passages are worth finding in a memory of any size, unless they are as rare as spam.
_ENOUGH_PASSAGES, _MIN_SHARE_IF_ENOUGH = 200, 0.01
_MAX_LANGUAGES, _MIN_SHARE_OF_FOREIGN = 3, 0.1


def count_new_text(database: Database) -> LanguageCounts:
    """Add the chunks that were stored since the last call to the counts, and return the counts."""
    with database.read() as tx:
        counts, last = languages.get_counts(tx), languages.last_chunk(tx)
        if last <= (first := counts.last_chunk):
            return counts
        step = -(-(last - first) // _MAX_SAMPLED)
        sample = languages.sample_chunks(tx, range(first + 1, last + 1, step))
    foreign = [(document, text) for document, text in sample if is_foreign(text)]
    counts.last_chunk, counts.passages = last, counts.passages + step * len(sample)
    counts.foreign_passages += step * len(foreign)
    counts.foreign_documents += len({document for document, _ in foreign})
    for language in filter(None, (detect_language(text) for _, text in foreign)):
        counts.by_language[language] = counts.by_language.get(language, 0) + step
    with database.write() as tx:
        if languages.get_counts(tx).last_chunk == first:  # Otherwise another process has counted them.
            languages.set_counts(tx, counts)
    return counts


def is_multilingual(counts: LanguageCounts) -> bool:
    """Return whether a real share of the text is not English."""
    foreign, share = counts.foreign_passages, counts.foreign_passages / max(counts.passages, 1)
    is_varied = counts.foreign_documents >= _MIN_DOCUMENTS or foreign >= _MIN_PASSAGES_OF_FEWER_DOCUMENTS
    return (share >= _MIN_SHARE and is_varied) or (foreign >= _ENOUGH_PASSAGES and share >= _MIN_SHARE_IF_ENOUGH)


def common_languages(counts: LanguageCounts) -> list[str]:
    """Return the memory's main languages other than English."""
    by_count = sorted(counts.by_language, key=lambda language: -counts.by_language[language])[:_MAX_LANGUAGES]
    least = _MIN_SHARE_OF_FOREIGN * sum(counts.by_language.values())
    return [language for language in by_count if counts.by_language[language] >= least and language != ENGLISH]


def query_languages(counts: LanguageCounts, query: str) -> list[str]:
    """Return the languages other than English that the query may be in, the likeliest first."""
    if not counts.foreign_passages and query.isascii():
        return []
    if (detected := detect_language(query)) == ENGLISH:
        return []
    common = common_languages(counts)
    # A short query is easily taken for a related language, so the memory's own languages are the better guess.
    return [detected] if detected in common else [*common, *filter(None, [detected])]
