"""The lines of an answer with no language model: facts and quotations, each dated and cited."""

from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import Draft, joined
from stilltrue.answer.quotes.relevance import choose, runners_up
from stilltrue.answer.quotes.select_facts import Findings, Given
from stilltrue.answer.quotes.select_sentences import Quote, quotable_spans, quotes_of
from stilltrue.facts.fact_text import defused, scope_of, slot_of, sources_of
from stilltrue.facts.slots import OWN
from stilltrue.ids import Id
from stilltrue.observations import USER
from stilltrue.results.facts import HOLDING, Verdict
from stilltrue.results.search import Chunk, Source
from stilltrue.search.searcher import Found
from stilltrue.text.formatting import written_day

HITS_READ = 12
# For a question that names only a person or an app.
MOST_LISTED = 5
_TITLE = 80
NOTHING = "I don't know: I found nothing in your memory that answers that."
UNSURE = "I am not sure"


def quotes(found: Found, stating: set[str], listed: int) -> tuple[list[Quote], list[Id]]:
    """Those to give, and the chunks that are relevant at all.

    An outdated chunk counts only if it is among those `stating` a fact, which then leads to what holds.
    """
    hits = [hit for hit in found.result.hits if not hit.outdated or hit.id in stating]
    if found.is_listing:
        return [Quote(hit, *quotable_spans(hit)[0], 0, 0) for hit in hits[:listed]], [hit.id for hit in hits]
    candidates = quotes_of(found, hits[:HITS_READ])
    chosen = choose(found, candidates)
    return chosen, runners_up(found, candidates) if chosen else []


def write(findings: Findings, chosen: Sequence[Quote]) -> tuple[str, list[Source]]:
    """Facts come first, then passages, then the constraints that bear on the question."""
    passages = [quoted_line(source_of_quotes([quote])) for quote in chosen]
    parts = [*map(given_line, findings.given), *passages, *map(given_line, findings.reminders)]
    sources = [*map(source_of, findings.given), *sources_of_quotes(chosen), *map(source_of, findings.reminders)]
    return joined(*parts), sources


def unknown(draft: Draft, why: str = "") -> Draft:
    """It says so first. A constraint that bears on the question still follows."""
    reminders = draft.findings.reminders
    return replace(
        draft,
        text=joined(f"{NOTHING} {why}".strip(), *map(given_line, reminders)),
        sources=list(map(source_of, reminders)),
        facts=[*draft.facts, *(given.fact for given in reminders)],
        is_answer=False,
    )


def unsure(why: str) -> str:
    return f"{UNSURE}: {why}."


def earlier_line(source: Source) -> str:
    """For a source whose standing names the value that it gave."""
    return defused(f"{source.standing}, {source.time:%B %Y}") + f" [[{source.id}]]"


def noted(verdicts: list[Verdict]) -> str:
    """It cites nothing, since hearing a fact is no use of it."""
    lines = []
    for verdict in verdicts:
        if (fact := verdict.fact) and fact.subject is None and verdict.action != "retract":
            old = ", ".join(other.value or f"“{other.text}”" for other in verdict.retired)
            lines.append(f"Kept as a note: “{fact.text}”" + (f" That replaces {old}." if old else ""))
        elif fact:
            whose = "" if fact.subject in (None, *OWN) else f"{fact.subject}'s ".replace(f"{USER}'s", "your")
            slot, value = whose + (fact.attribute or "note"), fact.value or fact.text
            old = ", ".join(other.value or other.text for other in verdict.retired)
            if verdict.action == "retract":
                value = f"no longer {old or value}"
            elif fact.status not in HOLDING:
                value += ", in the past"
            elif old or fact.status == "contested":
                value += f", in place of {old}" if old else ", which is contested"
            lines.append(f"{slot[0].upper()}{slot[1:]}: {value}.")
        lines += [f"Your Inbox asks whether that changes “{other.text}”" for other in verdict.doubted]
    return defused(" ".join(["Noted.", *dict.fromkeys(lines)])) if verdicts else ""


def given_line(given: Given) -> str:
    fact, label = given.fact, slot_of(replace(given.fact, text=given.quote))
    dated = f"published {written_day(fact.published)}" if fact.published else written_day(fact.confirmed)
    link = fact.url if fact.kind in ("visa", "advisory") else None
    where = [sources_of(fact), dated, link, scope_of(fact)]
    line = f"“{' '.join(given.quote.split())}”{f' ({label})' if label else ''} — {', '.join(filter(None, where))}"
    return defused(f"{given.standing}: {line}" if given.standing else line) + f" [[{fact.id}]]"


def source_of(given: Given) -> Source:
    fact = given.fact
    return Source(
        *(fact.id, fact.text, fact.confirmed, fact.sources[-1], None, slot_of(fact), fact.url, None, None, None),
        *(fact.scope, fact.status not in HOLDING, given.quote, given.standing),
    )


def quoted_line(source: Source) -> str:
    title = source.title and (source.title if len(source.title) <= _TITLE else source.title[:_TITLE] + "…")
    title = None if title == source.quote else title
    where = [source.author, title, f"page {source.page}" if source.page else "", written_day(source.time)]
    line = f"“{source.quote}” — {', '.join(filter(None, where))}"
    return defused(f"{source.standing}: {line}" if source.standing else line) + f" [[{source.id}]]"


def quoting(chunk: Chunk, quote: str) -> Source:
    return Source(**{name: getattr(chunk, name) for name in Chunk.__dataclass_fields__}, quote=quote)


def sources_of_quotes(quotes: Sequence[Quote]) -> list[Source]:
    by_chunk: dict[str, list[Quote]] = {}
    for quote in quotes:
        by_chunk.setdefault(quote.hit.id, []).append(quote)
    return list(map(source_of_quotes, by_chunk.values()))


def source_of_quotes(of_one_chunk: list[Quote]) -> Source:
    source = quoting(of_one_chunk[0].hit, " … ".join(quote.text for quote in of_one_chunk))
    said = "; ".join(dict.fromkeys(quote.standing for quote in of_one_chunk if quote.standing))
    return replace(source, standing=said, outdated=any(quote.is_outdated for quote in of_one_chunk)) if said else source
