"""An answer with no language model: the facts and the few sentences that answer, each dated and cited."""

from dataclasses import replace

from stilltrue.answer.quoting.facts import Findings, Given
from stilltrue.answer.quoting.quotes import Quote, quotable_spans, quotes_of
from stilltrue.answer.quoting.relevance import choose, is_by_the_named, runners_up, unmentioned
from stilltrue.facts.phrasing import defused, scope_of, slot_of, sources_of
from stilltrue.facts.slots import OWN
from stilltrue.observations import USER
from stilltrue.recall.search import Found
from stilltrue.results.facts import HOLDING, Verdict
from stilltrue.results.search import Chunk, Source
from stilltrue.wording import counted, written_day, written_period

HITS_READ = 12
# For a question that names only a person or an app.
MOST_LISTED = 5
_TITLE = 80
NOTHING = "I found nothing about that in your memory."


def quotes(found: Found, stating: set[str], listed: int) -> tuple[list[Quote], list[str]]:
    """Those to give, and the chunks that are relevant at all.

    An outdated chunk counts only if it is among those `stating` a fact, which then leads to what holds.
    """
    hits = [hit for hit in found.result.hits if not hit.outdated or hit.id in stating]
    if found.is_listing:
        return [Quote(hit, *quotable_spans(hit)[0], 0, 0) for hit in hits[:listed]], [hit.id for hit in hits]
    candidates = quotes_of(found, hits[:HITS_READ])
    chosen = choose(found, candidates)
    return chosen, runners_up(found, candidates) if chosen else []


def write(found: Found, findings: Findings, chosen: list[Quote]) -> tuple[str, list[Source]]:
    """Facts come first, then passages, then the constraints that bear on the question."""
    if findings.given:
        preface = "" if findings.is_exact or chosen else "This is the closest that I know."
        if findings.left_out:
            preface = f"Leaving out {counted(findings.left_out, 'more fact')}. `stilltrue facts` lists them all."
    elif findings.reminders and not chosen:
        preface = "Nothing in your memory answers that directly, but this bears on it."
    else:
        preface = _preface(found, chosen)
    passages = [quoted_line(_source([quote])) for quote in chosen]
    parts = [preface, *map(given_line, findings.given), *passages, *map(given_line, findings.reminders)]
    sources = [*map(source_of, findings.given), *_sources(chosen), *map(source_of, findings.reminders)]
    return "\n\n".join(filter(None, parts)), sources


def noted(verdicts: list[Verdict]) -> str:
    """It cites nothing, since hearing a fact is no use of it."""
    lines = []
    for verdict in verdicts:
        if fact := verdict.fact:
            whose = "" if fact.subject in (None, *OWN) else f"{fact.subject}'s ".replace(f"{USER}'s", "your")
            slot, value = whose + (fact.attribute or "note"), fact.value or fact.text
            old = ", ".join(other.value or other.text for other in verdict.retired)
            if verdict.action == "retract":
                value = f"no longer {old or value}"
            elif fact.status not in HOLDING:
                value += ", in the past"
            elif old or verdict.action == "contest":
                value += f", in place of {old}" if old else ", which is contested"
            lines.append(f"{slot[0].upper()}{slot[1:]}: {value}.")
    return defused(" ".join(["Noted.", *dict.fromkeys(lines)])) if verdicts else ""


def given_line(given: Given) -> str:
    fact, label = given.fact, slot_of(given.fact)
    dated = f"published {written_day(fact.published)}" if fact.published else written_day(fact.confirmed)
    link = fact.url if fact.kind in ("visa", "advisory") else None
    where = [sources_of(fact), dated, link, scope_of(fact)]
    line = f"“{' '.join(fact.text.split())}”{f' ({label})' if label else ''} — {', '.join(filter(None, where))}"
    return defused(f"{given.standing}: {line}" if given.standing else line) + f" [[{fact.id}]]"


def source_of(given: Given) -> Source:
    fact = given.fact
    return Source(
        *(fact.id, fact.text, fact.confirmed, fact.sources[-1], None, slot_of(fact), fact.url, None, None, None),
        *(fact.scope, fact.status not in HOLDING, fact.text, given.standing),
    )


def _preface(found: Found, quotes: list[Quote]) -> str:
    period = found.result.range
    if not quotes:
        return NOTHING
    if found.is_listing and len(found.result.hits) > len(quotes):
        return f"These are the latest {len(quotes)}. A search lists the rest."
    if period and not any(period.start <= quote.hit.time < period.end for quote in quotes):
        return f"Nothing dated {written_period(period)} answers that. From other dates:"
    if found.query.authors and not any(is_by_the_named(found, quote) for quote in quotes):
        return defused(f"Nothing from {' or '.join(sorted(found.named_authors)[:3])} answers that. From others:")
    if word := unmentioned(found, quotes):
        return f"Nothing in your memory mentions ‘{word}’. The closest is:"
    return ""


def quoted_line(source: Source) -> str:
    title = source.title and (source.title if len(source.title) <= _TITLE else source.title[:_TITLE] + "…")
    title = None if title == source.quote else title
    where = [source.author, title, f"page {source.page}" if source.page else "", written_day(source.time)]
    line = f"“{source.quote}” — {', '.join(filter(None, where))}"
    return defused(f"{source.standing}: {line}" if source.standing else line) + f" [[{source.id}]]"


def quoting(chunk: Chunk, quote: str) -> Source:
    return Source(**{name: getattr(chunk, name) for name in Chunk.__dataclass_fields__}, quote=quote)


def _sources(quotes: list[Quote]) -> list[Source]:
    by_chunk: dict[str, list[Quote]] = {}
    for quote in quotes:
        by_chunk.setdefault(quote.hit.id, []).append(quote)
    return list(map(_source, by_chunk.values()))


def _source(of_one_chunk: list[Quote]) -> Source:
    source = quoting(of_one_chunk[0].hit, " … ".join(quote.text for quote in of_one_chunk))
    said = "; ".join(dict.fromkeys(quote.standing for quote in of_one_chunk if quote.standing))
    return replace(source, standing=said, outdated=True) if said else source
