"""Completes a question from its chat without a model: "and on Monday?", "and Sam?", "how much did it cost?"."""

import re
from dataclasses import replace

from stilltrue.answer import evidence
from stilltrue.answer.chat import follow_ups
from stilltrue.answer.events import relative_periods
from stilltrue.answer.events.relative_periods import RelativePeriod
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.question import ContextualQuestion
from stilltrue.context import Context
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import cited_ids
from stilltrue.observations import USER
from stilltrue.store.chats import ChatMessageRow
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.periods import PeriodMatch, UserCalendar, find_period
from stilltrue.text.terms import split_words

_SHORT = re.compile(r"(?:(?:and|so|ok)\W+)?(?:(?:what|how) about )?(.{1,60}?)[?.\s]*", re.IGNORECASE)
_ADJACENT_PERIOD = re.compile(r"((?:the \w+ )?(?:before|after)|since)( that| then)?", re.IGNORECASE)
_PERSON = re.compile(r"\b(?:he|she|him|her|his)\b", re.IGNORECASE)
# Noun phrases, by their form: a name, or a determiner and up to three words.
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]+(?: [A-Z][a-z]+)?")
_THING = re.compile(r"\b(?:the|my|our)(?: [\w'’-]+){1,3}", re.IGNORECASE)
_SELF = re.compile(r"\b(?:(?P<do>do )|(?P<am>am ))?I\b|\b(?P<my>my)\b", re.IGNORECASE)
_PAST_OF = {"is": "was", "am": "was", "are": "were", "do": "did", "does": "did"}
_AUXILIARY = re.compile(rf"(?: ({'|'.join(_PAST_OF)})|(?:(?<=[Ww]hat)|(?<=[Ww]ho)|(?<=here)|(?<=hen))['’]s)\b")
_MAX_MESSAGE_CHARACTERS = 400


def complete_question(
    context: Context, question: ContextualQuestion, lines: list[ChatMessageRow]
) -> ContextualQuestion:
    text, after = _rewrite(question.text, lines, context.calendar())
    if (last := follow_ups.last_answer_with_results(lines)) is None:
        return replace(question, text=text, previous=after)
    with fact_read_transaction(context) as fact_reader:
        names = [name for name in cited_ids(last.text) if name in dict(last.found)]
        cited = tuple(item.source for item in evidence.load_by_ids(fact_reader, names, ""))
    people = [name for name in {source.author for source in cited} if name and name not in (USER, "assistant")]
    if len(people) == 1 and not _NAME.search(text) and _PERSON.search(text):
        text = _PERSON.sub(lambda _: people[0], text, count=1)
        after = None if classify_question(text) == "passage" else after
    return replace(question, text=text, cited=cited, previous=after)


def _rewrite(message: str, lines: list[ChatMessageRow], calendar: UserCalendar) -> tuple[str, str | None]:
    """Return the completed question, and the earlier question that it still depends on, if any."""
    sent = [line.text[:_MAX_MESSAGE_CHARACTERS] for line in lines if line.role == "user"]
    questions = [text for text in sent if not (follow_ups.parse_reference(text) or follow_ups.small_talk_reply(text))]
    earlier = next((text for text in reversed(questions) if not _ADJACENT_PERIOD.fullmatch(_strip_lead_in(text))), "")
    subject, short = _last_subject(questions, calendar), _strip_lead_in(message)
    is_of_time = _ADJACENT_PERIOD.fullmatch(short) or find_period(short, calendar, certain=True)
    text = _with_period(message, earlier, sent[-1:] == [earlier], calendar) if is_of_time else None
    text = text or _with_new_subject(message, subject, calendar) or message
    return text, subject if subject and text == message and _is_follow_up(message) else None


def _last_subject(questions: list[str], calendar: UserCalendar) -> str:
    """Return the last self-contained question, updated with the names and periods from later follow-ups."""
    subject = ""
    for question in questions:
        if find_period(_strip_lead_in(question), calendar, certain=True):
            subject = _with_period(question, subject, True, calendar) or subject
        elif not _ADJACENT_PERIOD.fullmatch(_strip_lead_in(question)):
            is_follow_up = subject and _is_follow_up(question)
            subject = _with_new_subject(question, subject, calendar) or (subject if is_follow_up else question)
    return subject


def _is_follow_up(message: str) -> bool:
    """Return whether a message needs the previous question. Bare keywords never do, however few."""
    return classify_question(message) == "followup" and not STOP_WORDS.isdisjoint(split_words(message))


def _with_new_subject(message: str, earlier: str, calendar: UserCalendar) -> str | None:
    """Rewrite the earlier question for the person or thing in the message: "and Sam?", "what about the water?"."""
    short = _strip_lead_in(message)
    if not (earlier and short) or message.strip().startswith(short):
        return None
    if name := re.fullmatch(r"(?:for )?([A-Z][a-z]+(?: [A-Z][a-z]+)?)(?:['’]s)?", short):
        dated = find_period(earlier, calendar)
        names = (match for match in _NAME.finditer(earlier) if not (dated and dated.start < match.end() <= dated.end))
        if old := next(names, None):
            return f"{earlier[: old.start()]}{name[1]}{earlier[old.end() :]}"
        if pronoun := _SELF.search(earlier):
            verb = "does " if pronoun["do"] else "is " if pronoun["am"] else ""
            new = f"{name[1]}'s" if pronoun["my"] else f"{verb}{name[1]}"
            return f"{earlier[: pronoun.start()]}{new}{earlier[pronoun.end() :]}"
    elif not (_THING.fullmatch(short) and (old := next(reversed([*_THING.finditer(earlier)]), None))):
        return None
    elif not earlier[old.end() :].strip("?. ") and STOP_WORDS.isdisjoint(split_words(old[0])[1:]):
        return f"{earlier[: old.start()]}{short}?"
    return None


def _in_the_past_tense(question: str) -> str:
    return _AUXILIARY.sub(lambda match: f" {_PAST_OF[match[1] or 'is']}", question, count=1)


def _strip_lead_in(text: str) -> str:
    match = _SHORT.fullmatch(text.strip())
    return match[1] if match else ""


def _with_period(message: str, earlier: str, is_just_asked: bool, calendar: UserCalendar) -> str | None:
    """Rewrite the earlier question for the period that the message names."""
    short, counted = _strip_lead_in(message), relative_periods.parse(earlier, calendar)
    dated = None if counted else find_period(earlier, calendar)
    if not (short and (named := find_period(short, calendar, certain=True))):
        return _with_adjacent_period(short, earlier, dated if is_just_asked else None, counted, calendar)
    is_added = not (dated or counted or message.strip().startswith(short))
    if is_added and earlier and is_just_asked and classify_question(earlier) in ("value", "list", "count"):
        asked = _in_the_past_tense(earlier) if named.period.end <= calendar.present else earlier
        return f"{asked.rstrip('?. ')} {short}?"
    # "And Monday?" is not a question to put another day into.
    if dated and not find_period(_strip_lead_in(earlier), calendar, certain=True):
        return f"{earlier[: dated.start]}{short}{earlier[dated.end :]}"
    return short


def _with_adjacent_period(
    short: str, earlier: str, dated: PeriodMatch | None, counted: RelativePeriod | None, calendar: UserCalendar
) -> str | None:
    """Rewrite the earlier question for a message such as "and the day before?"."""
    if not (earlier and (step := _ADJACENT_PERIOD.fullmatch(short))):
        return None
    if dated and find_period(f"{step[1]} {dated.period.phrase}", calendar, certain=True):
        before = re.sub(r"(?i)\b(?:on|in) $", "", earlier[: dated.start])
        return f"{before}{step[1]} {dated.period.phrase}{earlier[dated.end :]}"
    if counted and counted.side != "of" and not step[2]:
        return f"{counted.rest.rstrip('?')} {step[1]} {counted.events[0]}?"
    return f"What happened {step[1]} that?"
