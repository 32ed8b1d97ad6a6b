"""Split a message into sentences, and build their claims from the statement model's tags."""

import re
from collections.abc import Callable, Iterator

from stilltrue.facts import vocabulary
from stilltrue.facts.extract import claim_text, pattern_claims, people
from stilltrue.facts.extract.claims import FactClaim, Sentence, make_note_claim
from stilltrue.facts.places import home_places
from stilltrue.facts.slots import TOOL_ATTRIBUTE, WE_SUBJECT
from stilltrue.models.statements.encoding import CharSpan, InputText
from stilltrue.models.statements.model import StatementModel, TaggedText, TaggedValue
from stilltrue.observations import ANY_ATTRIBUTE, USER
from stilltrue.results.search import TimeRange
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.text.languages import is_foreign
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.sentence_types import ends_with_question_mark, is_first_person
from stilltrue.text.sentence_windows import MAX_WINDOW_CHARACTERS
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import split_words

# Chosen on held-out statements. A value below the first threshold gives no claim, and stays in a note.
MIN_VALUE_PROBABILITY, MIN_CHANGE_PROBABILITY, MIN_AFFECTED_ATTRIBUTE_PROBABILITY = 0.4, 0.1, 0.08
# The model leans toward statements, and a question that is mistaken for a statement gets no answer.
MIN_STATEMENT_SHARE = 0.75

# The log odds from which a sentence is taken to end the very value that it was tagged as stating.
MIN_ENDED_LOGIT = 5

_SURE_VALUE_PROBABILITY = 0.75
_MAX_AFFECTED_ATTRIBUTES = 3
# Filed under anything else, an allergy would be missing where food is suggested.
_ALLERGIC = re.compile(r"\ballergic to (?:\w+ )?$", re.IGNORECASE)
_IN_THE_PAST = re.compile(r"^(?!.*\b(?:will|from|until|next)\b).*\b(?:\w+ed|since|ago|last|yesterday)\b", re.IGNORECASE)


def extract_claims(
    text: str, calendar: UserCalendar, speaker: str, get_model: Callable[[], StatementModel | None]
) -> list[Sentence]:
    """Read each sentence's claims. `speaker` is who "I" refers to. Without the model, only fixed patterns match."""
    spans = list(_sentence_spans(text))
    matched = [pattern_claims.match_claims(text[slice(*span)]) for span in spans]
    if all(matched) and (speaker == USER or not is_first_person(text)):
        return [
            Sentence(claims[0].sentence, claims, claims[0].sentence, concerns=(claims[0].attribute,))
            for claims in matched
        ]
    model = get_model()
    if model is None:
        return [Sentence(text[start:end], [], text[start:end], concerns=(ANY_ATTRIBUTE,)) for start, end in spans]
    sentences = []
    for run in _group_sentences(spans):
        offset = run[0][0]
        passage = text[offset : run[-1][1]]
        tags = model.tag(passage)
        for start, end in run:
            # The model reads English, and takes "Je n'aime pas" for a liking. Such a sentence is kept as a note.
            if is_foreign(sentence := text[start:end]):
                sentences.append(Sentence(sentence, [], sentence))
            else:
                sentences.append(
                    _parse_sentence(passage, (start - offset, end - offset), tags, calendar, speaker, model)
                )
    return sentences


def canonical_attribute(name: str, value: str) -> str:
    """Return the vocabulary's name for the attribute. For a home, the value decides between city and country."""
    name = vocabulary.canonical_attribute_name(name)
    return home_places.home_attribute_for(value) if name in vocabulary.HOME_ATTRIBUTES else name


def _sentence_spans(text: str) -> Iterator[CharSpan]:
    """Split into sentences, and also at lines, since people type one statement to a line with no full stop."""
    for start, end in sentence_spans(text):
        breaks = [start + line.end() for line in re.finditer(r"\n(?=[ \t]{0,8}(?:I|My|We|Our)\b)", text[start:end])]
        for first, last in zip([start, *breaks], [*breaks, end], strict=True):
            if trimmed := re.search(r"(?s)\S(?:.*\S)?", text[first:last]):
                yield first + trimmed.start(), first + trimmed.end()


def _group_sentences(spans: list[CharSpan]) -> list[list[CharSpan]]:
    """Group neighbouring sentences to be tagged together, since a sentence may take back the one before."""
    runs: list[list[CharSpan]] = []
    for span in spans:
        if runs and span[1] - runs[-1][0][0] <= MAX_WINDOW_CHARACTERS:
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs


def _parse_sentence(
    text: str, span: CharSpan, tags: TaggedText, calendar: UserCalendar, speaker: str, model: StatementModel
) -> Sentence:
    sentence, values = text[slice(*span)], _stated_values(text, span, tags, model)
    value_spans = [value.span for value in values]
    statement, question, has_lead_in = claim_text.split_statement_and_question(text, span, tags, value_spans)
    if not question and ends_with_question_mark(sentence):
        question = sentence
    if not (values or has_lead_in) and tags.role_probability("told", statement) < MIN_STATEMENT_SHARE:
        is_idle = tags.role_probability("idle", span) > 0.5
        return Sentence(sentence, [], "", "" if is_idle else sentence)
    claims = [_claim_from_tags(text, value, values, tags, speaker) for value in values]
    if tags.change_probability >= MIN_CHANGE_PROBABILITY:
        claims = [claim._replace(act="retract") if _is_ended(model, sentence, claim) else claim for claim in claims]
    whole = claim_text.capitalize_and_punctuate(text[slice(*statement)]) if statement != span else sentence
    claims = _word_and_deduplicate(text, statement, whole, claims, values)
    matched = pattern_claims.match_claims(sentence) if speaker == USER else []
    if matched and any(claim.value == matched[0].value for claim in claims):
        claims = matched  # Prefer the pattern, since the tags can take a subject from the sentence before.
    period = _change_period(text, statement, values, calendar) if values else None
    concerns = _affected_attributes(tags, claims, whole)
    return Sentence(sentence, claims, whole, question, concerns, has_lead_in, tags.change_probability, period)


def _stated_values(text: str, span: CharSpan, tags: TaggedText, model: StatementModel) -> list[TaggedValue]:
    """Return the likely values that the sentence at `span` states."""
    values = [
        value
        for value in tags.values
        if span[0] <= value.span[0] < span[1] and value.probability >= MIN_VALUE_PROBABILITY
        if tags.role_probability("told", value.span) > 0.5
    ]
    sentence = text[slice(*span)]
    if sentence == text or all(value.probability >= _SURE_VALUE_PROBABILITY for value in values):
        return values
    # A value that is much likelier without the neighbouring sentences may be quoted, or taken back.
    alone = {value.span[0] + span[0]: value.probability for value in model.tag(sentence).values}
    return [value for value in values if value.probability >= _SURE_VALUE_PROBABILITY * alone.get(value.span[0], 0)]


def _word_and_deduplicate(
    text: str, statement: CharSpan, whole: str, claims: list[FactClaim], values: list[TaggedValue]
) -> list[FactClaim]:
    """Give each distinct claim a sentence. A retraction, or a claim that is alone, keeps the `whole` statement."""
    stated = [(claim, value) for claim, value in zip(claims, values, strict=True) if claim.act == "state"]
    worded = claim_text.assign_claim_sentences(text, statement, stated, [value.span for value in values])
    worded += [claim._replace(sentence=whole) for claim in claims if claim.act != "state"]
    distinct = list({claim[:4] if claim.subject else claim: claim for claim in worded}.values())
    return distinct if len(distinct) > 1 else [claim._replace(sentence=whole) for claim in distinct]


def _claim_from_tags(
    text: str, tagged: TaggedValue, values: list[TaggedValue], tags: TaggedText, speaker: str
) -> FactClaim:
    value = " ".join(text[slice(*tagged.span)].split())
    attribute, fixed_value = _attribute_from_tags(text, tagged, values, tags)
    attribute = canonical_attribute(attribute if attribute.isupper() else attribute[:1].lower() + attribute[1:], value)
    if isinstance(tagged.subject, str):
        person = USER if USER in split_words(text) else speaker
        subject = WE_SUBJECT if tagged.subject == "we" and person == USER else person
    else:
        subject = people.normalize_subject(_clip_to_last_sentence(text, tagged.subject), speaker)
    if not (subject and attribute):
        return make_note_claim("")
    return FactClaim("retract" if tagged.has_ended else "state", subject, attribute, fixed_value or value)


def _attribute_from_tags(
    text: str, tagged: TaggedValue, values: list[TaggedValue], tags: TaggedText
) -> tuple[str, str]:
    """Return the attribute, and the value if the tag fixes it, as a tag of the form "attribute=value" does."""
    if _ALLERGIC.search(text, 0, tagged.span[0]):
        return "allergy", ""
    named = _clip_to_last_sentence(text, tagged.attribute_span) if tagged.attribute_span else ""
    attribute, _, fixed_value = tagged.attribute.partition("=") if tagged.attribute else (named, "", "")
    if attribute == TOOL_ATTRIBUTE and named:
        attribute = f"{TOOL_ATTRIBUTE} for {named}"
    elif attribute == TOOL_ATTRIBUTE and tags.change_probability > 0.5:
        # A switch of tools seldom names their purpose, so use the category of the new tool or of the old.
        tools = (text[slice(*value.span)] for value in (tagged, *values) if value.has_ended or value is tagged)
        attribute = next(filter(None, map(vocabulary.tool_category, tools)), TOOL_ATTRIBUTE)
    return attribute, fixed_value


def _clip_to_last_sentence(text: str, span: CharSpan) -> str:
    """Trim a span that the model ran from one sentence into the next, which happens when they are alike."""
    words = text[slice(*span)]
    return " ".join(words[slice(*sentence_spans(words)[-1])].split())


def _is_ended(model: StatementModel, sentence: str, claim: FactClaim) -> bool:
    """Check whether a value tagged as current has in fact ended, as in "Cork is behind me"."""
    if claim.act != "state" or not claim.value:
        return False
    fact = claim_text.claim_to_sentence(claim)
    start = fact.rfind(claim.value)
    marked = InputText(fact, marked=(start, start + len(claim.value)))
    return model.supersedes_logit(sentence, marked) >= MIN_ENDED_LOGIT


def _affected_attributes(tags: TaggedText, claims: list[FactClaim], statement: str) -> tuple[str, ...]:
    found = [claim.attribute for claim in claims if claim.attribute]
    if tags.change_probability >= MIN_CHANGE_PROBABILITY or (
        not claims and change_wording_logit(split_words(statement)) >= 0
    ):
        likeliest = sorted(tags.changed_attributes, key=lambda name: -tags.changed_attributes[name])[
            :_MAX_AFFECTED_ATTRIBUTES
        ]
        names = [name for name in likeliest if tags.changed_attributes[name] >= MIN_AFFECTED_ATTRIBUTE_PROBABILITY]
        found += [ANY_ATTRIBUTE, *(canonical_attribute(name.partition("=")[0], "") for name in names if name)]
    return tuple(dict.fromkeys(found))


def _change_period(
    text: str, statement: CharSpan, values: list[TaggedValue], calendar: UserCalendar
) -> TimeRange | None:
    """Return when the change happened, if stated. In "my birthday is 3 May" the date is the value, so is ignored."""
    words = text[slice(*statement)]
    mention = find_period(words, calendar) if _IN_THE_PAST.match(words) else None
    if mention is None or mention.period.start > calendar.present:
        return None
    start, end = statement[0] + mention.start, statement[0] + mention.end
    return None if any(value.span[0] < end and start < value.span[1] for value in values) else mention.period
