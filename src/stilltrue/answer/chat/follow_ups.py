"""Answers questions that refer to an earlier answer's results: "the second one", "what else?", "when was that?"."""

import re
from dataclasses import replace
from datetime import time
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from stilltrue.answer import evidence
from stilltrue.answer.draft import AnswerDraft, join_paragraphs, unique_sources
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.context import Context
from stilltrue.documents import sanitize_text
from stilltrue.facts.fact_text import escape_citations, format_fact_sources
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id, cited_ids
from stilltrue.observations import USER
from stilltrue.store import chunks
from stilltrue.store.chats import ChatMessageRow
from stilltrue.text.formatting import format_count, format_day, format_period
from stilltrue.text.mentioned_dates import find_mentioned_periods
from stilltrue.text.periods import UserCalendar
from stilltrue.text.periods.spans import DAY
from stilltrue.text.periods.tokens import CARDINALS, ORDINALS
from stilltrue.text.terms import content_terms, split_words

RESULTS_PER_REPLY = 3
_MAX_REFERENCE_CHARACTERS = 120
_REPLACED_STANDING = "Earlier, and since replaced"
_NOUN = r"(?:one|thing|result|source|item|hit|match|answer|article|note|message|mail|email|page|link|quote|file|bit)"
_FOUND = r"(?: (?:that )?you (?:\w+ )?(?:found|mentioned|showed(?: me)?|listed|gave(?: me)?|had|saw|cited|quoted))?"
_NTH = rf"{'|'.join(ORDINALS)}|last|\d\d?(?:st|nd|rd|th)"
_WHICH = (
    rf"(?:(?:the |that )?(?:(?:first (?P<count>two|three|few))|(?P<nth>{_NTH})(?: {_NOUN})?"
    rf"|(?P<previous>previous(?: {_NOUN})?|{_NOUN} before(?: that| it)?)|(?P<earlier>time before(?: that)?)"
    rf"|(?P<other>other|next|another)(?: {_NOUN})?|(?P<others>others|rest|other {_NOUN}s)){_FOUND}"
    rf"|the one (?:from|by|about|on|with|at|in) (?P<words>\w+(?: \w+){{0,3}})"
    rf"|(?:{_NOUN} |number |no |#)(?P<number>\d\d?|{'|'.join(CARDINALS)})|(?P<same>(?:that|this)(?: {_NOUN})?|it))"
)
_ASKS = {
    "when": r"(?:remind me |tell me )?when {} was|what (?:s|is|was) the (?:date|time) (?:on|of|for) {}"
    r"|(?:when(?: exactly)?|(?:on )?(?:what|which) (?:date|day|time)|how long ago)"
    r"(?: (?:was|is|did)(?: (?:i|he|she|they) (?:read|see|say|write|send|get))? {}"
    r"(?: happen| said| written| sent| from| posted| exactly)?)?",
    "who": r"(?:who(?: (?:said|wrote|sent|told me|was|is) {}(?: from| by)?)?|says who)",
    "where": r"(?:where (?:(?:is|s|was|did|does) {} (?:come )?from|did (?:i|you) (?:read|see|find|get) {})"
    r"|(?:what is|what s) the (?:source|link|url)(?: (?:of|for) {})?|source)",
    "more": r"(?:(?:(?:tell|show) me |say |read )?more(?: (?:about|on|of) {})?|go on|(?:open|expand(?: on)?) {})",
    "show": r"(?:(?:what|how) about |what (?:was|is|s|were|are) |(?:show|give)(?: me)? |tell me about "
    r"|(?:go )?back to )?{}(?: about)?",
}
_ELSE = re.compile(
    r"(?:what else|anything (?:else|more)|(?:is|was) there (?:anything else|more)|any (?:others?|more)"
    r"|did you find anything else)(?: (?:did you find|have you got|do you have|was there|is there|you found))?"
)
_OPENER = re.compile(
    r"(?:(?:and|so|ok|okay|but|now|then|thanks|great|hmm|please|can you|could you|no(?! \d)|sorry|actually|i meant?) )*"
)
_SECOND_OF_ANYTHING = re.compile(rf"(?:(?:what|how) about )?the (?!first|last)(?P<nth>{_NTH}) \w+")
_SMALL_TALK = re.compile(
    r"\W*(?:hi|hello|hey|thanks?(?: you)?(?: a lot)?|cheers|ok(?:ay)?|great|cool|help)(?: there)?\W*", re.I
)


class ResultReference(NamedTuple):
    asks: str
    which: int | str
    """A position from 1, "last", "other", "next", "previous", "others", "same", "first 2", or "with" and words."""


def parse_reference(message: str) -> ResultReference | None:
    if len(message) > _MAX_REFERENCE_CHARACTERS:
        return None
    text = " ".join(re.findall(r"#?\w+", message.lower())).removesuffix(" please").removesuffix(" again")
    text = _OPENER.sub("", text, count=1)
    if _ELSE.fullmatch(text):
        return ResultReference("show", "others")
    for asks, form in _ASKS.items():
        if re.fullmatch(form.replace("{}", re.sub(r"\?P<\w+>", "?:", _WHICH)), text):
            return ResultReference(asks, _parse_selector(re.search(rf"(?<!\w){_WHICH}\b", text)))
    match = _SECOND_OF_ANYTHING.fullmatch(text)
    return ResultReference("show", _parse_position(match["nth"])) if match else None


def asks_for_source_date(message: str) -> bool:
    """Tell "when was that?", which asks for the passage's date, from "when is it?", which asks what it says."""
    return not {"was", "did", "ago", "on", "of"}.isdisjoint(split_words(message))


def _parse_selector(match: re.Match[str] | None) -> int | str:
    if match is None or match["same"]:
        return "same"
    if word := match["nth"] or match["number"]:
        return word if word == "last" else _parse_position(word)
    if match["count"]:
        return f"first {CARDINALS.get(match['count'], RESULTS_PER_REPLY)}"
    if match["words"]:
        return f"with {match['words']}"
    if match["other"] == "other" and " you " not in match[0]:
        return "other"
    return "previous" if match["previous"] else "others" if match["others"] else "next"


def _parse_position(word: str) -> int:
    return {**ORDINALS, **CARDINALS}.get(word) or int(re.sub(r"\D", "", word) or 0)


def last_answer_with_results(lines: list[ChatMessageRow]) -> ChatMessageRow | None:
    """Return the last answer or, if that found nothing, a recent answer that did."""
    answers = [line for line in lines[-6:] if line.role == "assistant"]
    return next((line for line in reversed(answers) if line.found or line.outside), answers[-1] if answers else None)


def small_talk_reply(message: str) -> AnswerDraft | None:
    if not _SMALL_TALK.fullmatch(message):
        return None
    text = 'Ask me what you read, wrote or said, such as "what did I do on Tuesday?", or tell me a fact to keep.'
    return AnswerDraft(text)


def quote_referenced_results(context: Context, reference: ResultReference, last: ChatMessageRow) -> AnswerDraft:
    """Show the results referred to. The result list is kept, so that "the third one" can follow "the second one"."""
    found = dict.fromkeys(cited_ids(last.text) if last.outside else (), True) | dict(last.found)
    own_names = context.settings.get("user.name")
    with fact_read_transaction(context) as fact_reader:
        load = partial(_load_result, fact_reader, last, own_names)
        if str(reference.which).startswith("with "):
            wanted = content_terms(str(reference.which))
            texts = {name: item.format_line() for name in found for item in load(name)[:1]}
            names = [name for name, text in texts.items() if wanted <= content_terms(text)][:1]
        else:
            names = _referenced_ids(reference, found, [name for name in cited_ids(last.text) if name in found])
        groups = list(filter(None, map(load, names)))
        if groups and reference.asks == "more" and groups[0][0].id.kind == "chunk":
            groups = [_with_neighbours(fact_reader, groups[0], own_names)]
    if not groups:
        return AnswerDraft(_no_result_message(reference, found, names), found=list(last.found))
    draft = _quote_results(groups, reference.asks, context.calendar())
    return replace(draft, found=[(name, is_shown or name in names) for name, is_shown in last.found])


def _load_result(fact_reader: FactReader, last: ChatMessageRow, own_names: str, name: Id) -> list[EvidenceItem]:
    """Load one result of the last answer. A passage that the answer gave as an earlier value is marked as such."""
    if external := [row for row in last.outside if row["id"] == name]:
        return [EvidenceItem(evidence.deserialize_source(external[-1], fact_reader.tx.scope))]
    earlier = {block.source for block in last.blocks if block.kind == "earlier" or block.standing == _REPLACED_STANDING}
    items = evidence.load_by_ids(fact_reader, [name], own_names)
    return [_as_earlier(item) if item.id in earlier and item.id.kind == "chunk" else item for item in items]


def _with_neighbours(fact_reader: FactReader, group: list[EvidenceItem], own_names: str) -> list[EvidenceItem]:
    chunk = chunks.fetch_with_neighbours(fact_reader.tx, group[0].id.number, 2)
    near = ([other for other in side if abs(other.time - chunk.time) < DAY] for side in (chunk.before, chunk.after))
    before, after = (evidence.from_chunks(fact_reader, side, own_names, with_history=True) for side in near)
    return [*before, *group, *after]


def _quote_results(groups: list[list[EvidenceItem]], asks: str, calendar: UserCalendar) -> AnswerDraft:
    parts, shown = [], dict[str, EvidenceItem]()
    for group in groups:
        parts.append(escape_citations(_describe_source(asks, group[0], calendar)))
        parts += [_without_blank_lines(item).format_line() for item in group if item.id not in shown]
        shown |= {item.id: _without_blank_lines(item) for item in group}
    sources = unique_sources(*(item.source for item in shown.values()))
    return AnswerDraft(join_paragraphs(*parts), sources, [fact for item in shown.values() for fact in item.facts])


def suggest_questions(draft: AnswerDraft) -> list[str]:
    """Suggest only follow-up questions that are known to have an answer."""
    return ["What else did you find?"] if any(not is_shown for _, is_shown in draft.found) else []


def _referenced_ids(reference: ResultReference, found: dict[Id, bool], focus: list[Id]) -> list[Id]:
    names, shown = list(found), [name for name, is_shown in found.items() if is_shown]
    if isinstance(reference.which, int):
        return names[reference.which - 1 : reference.which] if reference.which else []
    if reference.which == "last":
        return shown[-1:]
    if reference.which == "same":
        return focus[:RESULTS_PER_REPLY]
    if reference.which.startswith("first "):
        return names[: int(reference.which[-1])]
    if reference.which == "previous":
        return names[: names.index(focus[0])][-1:] if focus else []
    unshown = [name for name in names if name not in shown]
    if reference.which == "others":
        return unshown[:RESULTS_PER_REPLY]
    return _next_result(reference, names, shown, unshown, focus)


def _next_result(
    reference: ResultReference, names: list[Id], shown: list[Id], unshown: list[Id], focus: list[Id]
) -> list[Id]:
    passed = [name for name in shown if name not in focus]
    # Of two that were given, "the other one" is the second. "The other thing you found" may not have been given.
    if reference.which == "other" and len(shown) == 2:
        return (passed or shown)[-1:]
    following = names[names.index(focus[0]) + 1 :] if len(focus) == 1 else []
    return (following or unshown or passed or focus[1:])[:1]


def _no_result_message(reference: ResultReference, found: dict[Id, bool], names: list[Id]) -> str:
    if names:
        return "That has changed or been erased since. Ask the question again."
    if not found:
        return "The last answer found nothing to point at. Ask a whole question."
    if isinstance(reference.which, int):
        return f"The last answer found only {format_count(len(found), 'thing')}."
    return "None of what I found has that." if reference.which.startswith("with ") else "That is all that I found."


def _as_earlier(item: EvidenceItem) -> EvidenceItem:
    return replace(item, source=replace(item.source, standing=_REPLACED_STANDING, outdated=True))


def _without_blank_lines(item: EvidenceItem) -> EvidenceItem:
    """Remove blank lines from the quote, since one would end the paragraph."""
    return replace(item, source=replace(item.source, quote=re.sub(r"\n\s*\n", "\n", item.source.quote).strip()))


def _describe_source(asks: str, item: EvidenceItem, calendar: UserCalendar) -> str:
    source = item.source
    if asks == "when":
        moment = item.fact.valid_from if item.fact else source.time
        clock = f", at {moment:%H:%M}" if moment.time() != time() else ""
        meant = [
            f" In it, “{mention.period.phrase}” is {format_period(mention.period)}."
            for mention in find_mentioned_periods(source.text, source.time, calendar)[:2]
        ]
        passed = (calendar.local_now.date() - moment.date()).days
        ago = f" That was {format_count(passed, 'day')} ago." if passed > 0 else ""
        return f"That is from {moment:%A} {format_day(moment)}{clock}.{ago}{''.join(meant)}"
    if asks == "who":
        who = format_fact_sources(item.fact) if item.fact else "you" if source.author == USER else source.author
        return f"That is from {who}." if who else "That has no author on record."
    if asks == "where":
        places = list(filter(None, [source.title, source.app, unquote(source.url or "").removeprefix("file://")]))
        if item.fact or not places:
            return "That was given to me directly."
        return sanitize_text(f"That is from {', '.join(places)}.")
    return ""
