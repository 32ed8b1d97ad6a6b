"""From a message to its sentences and their claims, by the statement model's tags."""

import re
from collections.abc import Callable, Iterator

from stilltrue.facts import vocabulary
from stilltrue.facts.extract import claim_text, pattern_claims, people
from stilltrue.facts.extract.claims import FactClaim, Sentence
from stilltrue.facts.places import home_places
from stilltrue.facts.slots import TOOL_ATTRIBUTE, WE_SUBJECT
from stilltrue.models.statements.encoding import CharSpan, InputText
from stilltrue.models.statements.model import StatementModel, TaggedText, TaggedValue
from stilltrue.observations import ANY_ATTRIBUTE, USER
from stilltrue.results.search import TimeRange
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.sentence_types import is_first_person, is_question
from stilltrue.text.sentence_windows import MAX_WINDOW_CHARACTERS
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import split_words

# Chosen on the statements that were kept back from training. A value under the first is left to its note.
MIN_VALUE_PROBABILITY, MIN_CHANGE_PROBABILITY, MIN_AFFECTED_ATTRIBUTE_PROBABILITY = 0.4, 0.1, 0.08
# The model leans toward a statement, and a question that is taken for one would get no answer.
MIN_STATEMENT_SHARE = 0.75

# In log odds, that a sentence ends the very value that it is tagged as stating.
MIN_ENDED_LOGIT = 5

_SURE_VALUE_PROBABILITY = 0.75
_MAX_AFFECTED_ATTRIBUTES = 3
# Filed under anything else, an allergy would be missing where food is suggested.
_ALLERGIC = re.compile(r"\ballergic to (?:\w+ )?$", re.IGNORECASE)
_IN_THE_PAST = re.compile(r"^(?!.*\b(?:will|from|until|next)\b).*\b(?:\w+ed|since|ago|last|yesterday)\b", re.IGNORECASE)


def extract_claims(
    text: str, calendar: UserCalendar, speaker: str, get_model: Callable[[], StatementModel | None]
) -> list[Sentence]:
    """`speaker` is whom "I" means. Without the model, all but the plainest statements are notes."""
    spans = list(_sentence_spans(text))
    claims = [pattern_claims.match_claims(text[slice(*span)]) for span in spans]
    if all(claims) and (speaker == USER or not is_first_person(text)):
        return [Sentence(own[0].sentence, own, own[0].sentence, concerns=(own[0].attribute,)) for own in claims]
    model = get_model()
    if model is None:
        return [_untagged_sentence(text[slice(*span)]) for span in spans]
    said = []
    for run in _group_sentences(spans):
        start = run[0][0]
        passage = text[start : run[-1][1]]
        tags = model.tag(passage)
        said += [
            _parse_sentence(passage, (one - start, other - start), tags, calendar, speaker, model) for one, other in run
        ]
    return said


def canonical_attribute(name: str, value: str) -> str:
    """A home is a city or a country by its value."""
    name = vocabulary.canonical_attribute_name(name)
    return home_places.home_attribute_for(value) if name in vocabulary.HOME_ATTRIBUTES else name


def _sentence_spans(text: str) -> Iterator[CharSpan]:
    """People also type one statement to a line, with no full stop."""
    for start, end in sentence_spans(text):
        breaks = [start + line.end() for line in re.finditer(r"\n(?=[ \t]{0,8}(?:I|My|We|Our)\b)", text[start:end])]
        for first, last in zip([start, *breaks], [*breaks, end], strict=True):
            if trimmed := re.search(r"(?s)\S(?:.*\S)?", text[first:last]):
                yield first + trimmed.start(), first + trimmed.end()


def _group_sentences(spans: list[CharSpan]) -> list[list[CharSpan]]:
    """Neighbouring sentences are read together, since one may take another back."""
    runs: list[list[CharSpan]] = []
    for span in spans:
        if runs and span[1] - runs[-1][0][0] <= MAX_WINDOW_CHARACTERS:
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs


def _untagged_sentence(sentence: str) -> Sentence:
    return Sentence(sentence, [], sentence, concerns=(ANY_ATTRIBUTE,))


def _parse_sentence(
    text: str, span: CharSpan, tags: TaggedText, calendar: UserCalendar, speaker: str, model: StatementModel
) -> Sentence:
    sentence = text[slice(*span)]
    values = [
        one for one in tags.values if span[0] <= one.span[0] < span[1] and one.probability >= MIN_VALUE_PROBABILITY
    ]
    values = [one for one in values if tags.role_probability("told", one.span) > 0.5]
    if sentence != text and any(one.probability < _SURE_VALUE_PROBABILITY for one in values):
        values = _drop_quoted_values(values, model.tag(sentence), span[0])
    told, asked, has_lead_in = claim_text.split_statement_and_question(text, span, tags, [one.span for one in values])
    asked = asked or sentence * is_question(sentence)
    if not (values or has_lead_in) and tags.role_probability("told", told) < MIN_STATEMENT_SHARE:
        is_idle = tags.role_probability("idle", span) > 0.5
        return Sentence(sentence, [], "", "" if is_idle else sentence)
    claims = [_claim_from_tags(text, one, values, tags, speaker) for one in values]
    if tags.news >= MIN_CHANGE_PROBABILITY:
        claims = [claim._replace(act="retract") if _is_ended(model, sentence, claim) else claim for claim in claims]
    stated = [(claim, one) for claim, one in zip(claims, values, strict=True) if claim.act == "state"]
    worded = claim_text.assign_claim_sentences(text, told, stated, [one.span for one in values])
    whole = claim_text.format_as_sentence(text[slice(*told)]) if told != span else sentence
    claims = [*worded, *(claim._replace(sentence=whole) for claim in claims if claim.act != "state")]
    claims = list({claim[:4] if claim.subject else claim: claim for claim in claims}.values())
    claims = claims if len(claims) > 1 else [claim._replace(sentence=whole) for claim in claims]
    plainly = pattern_claims.match_claims(sentence) if speaker == USER else []
    if plainly and any(claim.value == plainly[0].value for claim in claims):
        claims = plainly  # The tags can take a subject from the sentence before.
    period = _change_period(text, told, values, calendar) if values else None
    return Sentence(
        sentence, claims, whole, asked, _affected_attributes(tags, claims, whole), has_lead_in, tags.news, period
    )


def _drop_quoted_values(values: list[TaggedValue], alone: TaggedText, start: int) -> list[TaggedValue]:
    """A value that is much likelier without the neighbouring sentences may be quoted, or taken back."""
    likelier = {value.span[0] + start: value.probability for value in alone.values}
    return [value for value in values if value.probability >= _SURE_VALUE_PROBABILITY * likelier.get(value.span[0], 0)]


def _claim_from_tags(
    text: str, tagged: TaggedValue, beside: list[TaggedValue], tags: TaggedText, speaker: str
) -> FactClaim:
    value = " ".join(text[slice(*tagged.span)].split())
    named = _clip_to_last_sentence(text, tagged.named) if tagged.named else ""
    attribute, _, fixed = (tagged.attribute or named.lower()).partition("=") if tagged.attribute else (named, "", "")
    if _ALLERGIC.search(text, 0, tagged.span[0]):
        attribute, fixed = "allergy", ""
    if attribute == TOOL_ATTRIBUTE and named:
        attribute = f"{TOOL_ATTRIBUTE} for {named}"
    elif attribute == TOOL_ATTRIBUTE and tags.news > 0.5:
        # A switch seldom names the purpose, which the new tool's sort or the old one's tells.
        sorts = (
            vocabulary.tool_category(text[slice(*one.span)])
            for one in (tagged, *beside)
            if one.has_ended or one is tagged
        )
        attribute = next(filter(None, sorts), TOOL_ATTRIBUTE)
    attribute = canonical_attribute(attribute if attribute.isupper() else attribute[:1].lower() + attribute[1:], value)
    if isinstance(tagged.subject, str):
        own = USER if USER in split_words(text) else speaker
        subject = WE_SUBJECT if tagged.subject == "we" and own == USER else own
    else:
        subject = people.normalize_subject(_clip_to_last_sentence(text, tagged.subject), speaker)
    if not (subject and attribute):
        return FactClaim("state", "", "", None)
    return FactClaim("retract" if tagged.has_ended else "state", subject, attribute, fixed or value)


def _clip_to_last_sentence(text: str, span: CharSpan) -> str:
    """The model can point from one sentence into the next, where they are alike."""
    words = text[slice(*span)]
    return " ".join(words[slice(*sentence_spans(words)[-1])].split())


def _is_ended(model: StatementModel, sentence: str, claim: FactClaim) -> bool:
    """The tags can take the value that ends for the one that holds, as in "Cork is behind me"."""
    if claim.act != "state" or not claim.value:
        return False
    fact = claim_text.claim_to_sentence(claim)
    start = fact.rfind(claim.value)
    return (
        model.supersedes_logit(sentence, InputText(fact, marked=(start, start + len(claim.value)))) >= MIN_ENDED_LOGIT
    )


def _affected_attributes(tags: TaggedText, claims: list[FactClaim], statement: str) -> tuple[str, ...]:
    found = [claim.attribute for claim in claims if claim.attribute]
    if tags.news >= MIN_CHANGE_PROBABILITY or (not claims and change_wording_logit(split_words(statement)) >= 0):
        likeliest = sorted(tags.concerns, key=lambda name: -tags.concerns[name])[:_MAX_AFFECTED_ATTRIBUTES]
        names = [name for name in likeliest if tags.concerns[name] >= MIN_AFFECTED_ATTRIBUTE_PROBABILITY]
        found += [ANY_ATTRIBUTE, *(canonical_attribute(name.partition("=")[0], "") for name in names if name)]
    return tuple(dict.fromkeys(found))


def _change_period(
    text: str, statement: CharSpan, values: list[TaggedValue], calendar: UserCalendar
) -> TimeRange | None:
    """In "my birthday is 3 May" the date is the value, and dates nothing."""
    words = text[slice(*statement)]
    mention = find_period(words, calendar) if _IN_THE_PAST.match(words) else None
    if mention is None or mention.period.start > calendar.present:
        return None
    start, end = statement[0] + mention.start, statement[0] + mention.end
    return None if any(value.span[0] < end and start < value.span[1] for value in values) else mention.period
