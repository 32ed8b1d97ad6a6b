"""From a message to its sentences and their claims, by the statement model's tags."""

import re
from collections.abc import Callable, Iterator

from stilltrue.facts import vocabulary
from stilltrue.facts.extract import claim_text, pattern_claims, people
from stilltrue.facts.extract.claims import Claim, Said
from stilltrue.facts.places import home_places
from stilltrue.facts.slots import TOOL, WE
from stilltrue.models.statements.encoding import Span, Text
from stilltrue.models.statements.model import StatementModel, TaggedValue, Tags
from stilltrue.observations import ANYTHING, USER
from stilltrue.results.search import Period
from stilltrue.search.follow_forward import worded_as_change
from stilltrue.text.periods import Calendar, find_period
from stilltrue.text.sentence_types import is_of_self, is_question
from stilltrue.text.sentence_windows import WINDOW
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import words

# Chosen on the statements that were kept back from training. A value under the first is left to its note.
LEAST_VALUE, LEAST_NEWS, LEAST_CONCERN = 0.4, 0.1, 0.08
# The model leans toward a statement, and a question that is taken for one would get no answer.
LEAST_TOLD = 0.75

# In log odds, that a sentence ends the very value that it is tagged as stating.
LEAST_ENDED = 5

_SURE_VALUE = 0.75
_MOST_CONCERNS = 3
# Filed under anything else, an allergy would be missing where food is suggested.
_ALLERGIC = re.compile(r"\ballergic to (?:\w+ )?$", re.IGNORECASE)
_IN_THE_PAST = re.compile(r"^(?!.*\b(?:will|from|until|next)\b).*\b(?:\w+ed|since|ago|last|yesterday)\b", re.IGNORECASE)


def extract(text: str, calendar: Calendar, speaker: str, get_model: Callable[[], StatementModel | None]) -> list[Said]:
    """`speaker` is whom "I" means. Without the model, all but the plainest statements are notes."""
    spans = list(_sentences(text))
    claims = [pattern_claims.claims_of(text[slice(*span)]) for span in spans]
    if all(claims) and (speaker == USER or not is_of_self(text)):
        return [Said(own[0].sentence, own, own[0].sentence, concerns=(own[0].attribute,)) for own in claims]
    model = get_model()
    if model is None:
        return [_unread(text[slice(*span)]) for span in spans]
    said = []
    for run in _runs(spans):
        start = run[0][0]
        passage = text[start : run[-1][1]]
        tags = model.tag(passage)
        said += [_said(passage, (one - start, other - start), tags, calendar, speaker, model) for one, other in run]
    return said


def attribute_named(name: str, value: str) -> str:
    """A home is a city or a country by its value."""
    name = vocabulary.name_of(name)
    return home_places.attribute_for(value) if name in vocabulary.HOMES else name


def _sentences(text: str) -> Iterator[Span]:
    """People also type one statement to a line, with no full stop."""
    for start, end in sentence_spans(text):
        breaks = [start + line.end() for line in re.finditer(r"\n(?=[ \t]{0,8}(?:I|My|We|Our)\b)", text[start:end])]
        for first, last in zip([start, *breaks], [*breaks, end], strict=True):
            if own := re.search(r"(?s)\S(?:.*\S)?", text[first:last]):
                yield first + own.start(), first + own.end()


def _runs(spans: list[Span]) -> list[list[Span]]:
    """Neighbouring sentences are read together, since one may take another back."""
    runs: list[list[Span]] = []
    for span in spans:
        if runs and span[1] - runs[-1][0][0] <= WINDOW:
            runs[-1].append(span)
        else:
            runs.append([span])
    return runs


def _unread(sentence: str) -> Said:
    return Said(sentence, [], sentence, concerns=(ANYTHING,))


def _said(text: str, span: Span, tags: Tags, calendar: Calendar, speaker: str, model: StatementModel) -> Said:
    sentence = text[slice(*span)]
    values = [one for one in tags.values if span[0] <= one.span[0] < span[1] and one.probability >= LEAST_VALUE]
    values = [one for one in values if tags.share("told", one.span) > 0.5]
    if sentence != text and any(one.probability < _SURE_VALUE for one in values):
        values = _owned(values, model.tag(sentence), span[0])
    told, asked, has_lead_in = claim_text.parts(text, span, tags, [one.span for one in values])
    asked = asked or sentence * is_question(sentence)
    if not (values or has_lead_in) and tags.share("told", told) < LEAST_TOLD:
        is_idle = tags.share("idle", span) > 0.5
        return Said(sentence, [], "", "" if is_idle else sentence)
    claims = [_claim(text, one, values, tags, speaker) for one in values]
    if tags.news >= LEAST_NEWS:
        claims = [claim._replace(act="retract") if _is_ended(model, sentence, claim) else claim for claim in claims]
    stated = [(claim, one) for claim, one in zip(claims, values, strict=True) if claim.act == "state"]
    worded = claim_text.worded(text, told, stated, [one.span for one in values])
    whole = claim_text.as_sentence(text[slice(*told)]) if told != span else sentence
    claims = [*worded, *(claim._replace(sentence=whole) for claim in claims if claim.act != "state")]
    claims = list({claim[:4] if claim.subject else claim: claim for claim in claims}.values())
    claims = claims if len(claims) > 1 else [claim._replace(sentence=whole) for claim in claims]
    plainly = pattern_claims.claims_of(sentence) if speaker == USER else []
    if plainly and any(claim.value == plainly[0].value for claim in claims):
        claims = plainly  # The tags can take a subject from the sentence before.
    period = _period(text, told, values, calendar) if values else None
    return Said(sentence, claims, whole, asked, _concerns(tags, claims, whole), has_lead_in, tags.news, period)


def _owned(values: list[TaggedValue], alone: Tags, start: int) -> list[TaggedValue]:
    """A value that is much likelier without the neighbouring sentences may be quoted, or taken back."""
    likelier = {one.span[0] + start: one.probability for one in alone.values}
    return [one for one in values if one.probability >= _SURE_VALUE * likelier.get(one.span[0], 0)]


def _claim(text: str, tagged: TaggedValue, beside: list[TaggedValue], tags: Tags, speaker: str) -> Claim:
    value = " ".join(text[slice(*tagged.span)].split())
    named = _in_one_sentence(text, tagged.named) if tagged.named else ""
    attribute, _, fixed = (tagged.attribute or named.lower()).partition("=") if tagged.attribute else (named, "", "")
    if _ALLERGIC.search(text, 0, tagged.span[0]):
        attribute, fixed = "allergy", ""
    if attribute == TOOL and named:
        attribute = f"{TOOL} for {named}"
    elif attribute == TOOL and tags.news > 0.5:
        # A switch seldom names the purpose, which the new tool's sort or the old one's tells.
        sorts = (
            vocabulary.sort_of_tool(text[slice(*one.span)])
            for one in (tagged, *beside)
            if one.has_ended or one is tagged
        )
        attribute = next(filter(None, sorts), TOOL)
    attribute = attribute_named(attribute if attribute.isupper() else attribute[:1].lower() + attribute[1:], value)
    if isinstance(tagged.subject, str):
        own = USER if USER in words(text) else speaker
        subject = WE if tagged.subject == "we" and own == USER else own
    else:
        subject = people.subject_of(_in_one_sentence(text, tagged.subject), speaker)
    if not (subject and attribute):
        return Claim("state", "", "", None)
    return Claim("retract" if tagged.has_ended else "state", subject, attribute, fixed or value)


def _in_one_sentence(text: str, span: Span) -> str:
    """The model can point from one sentence into the next, where they are alike."""
    own = text[slice(*span)]
    return " ".join(own[slice(*sentence_spans(own)[-1])].split())


def _is_ended(model: StatementModel, sentence: str, claim: Claim) -> bool:
    """The tags can take the value that ends for the one that holds, as in "Cork is behind me"."""
    if claim.act != "state" or not claim.value:
        return False
    fact = claim_text.spelt_out(claim)
    start = fact.rfind(claim.value)
    return model.ends(sentence, Text(fact, marked=(start, start + len(claim.value)))) >= LEAST_ENDED


def _concerns(tags: Tags, claims: list[Claim], told: str) -> tuple[str, ...]:
    found = [claim.attribute for claim in claims if claim.attribute]
    if tags.news >= LEAST_NEWS or (not claims and worded_as_change(words(told)) >= 0):
        likeliest = sorted(tags.concerns, key=lambda name: -tags.concerns[name])[:_MOST_CONCERNS]
        names = [name for name in likeliest if tags.concerns[name] >= LEAST_CONCERN]
        found += [ANYTHING, *(attribute_named(name.partition("=")[0], "") for name in names if name)]
    return tuple(dict.fromkeys(found))


def _period(text: str, told: Span, values: list[TaggedValue], calendar: Calendar) -> Period | None:
    """In "my birthday is 3 May" the date is the value, and dates nothing."""
    own = text[slice(*told)]
    mention = find_period(own, calendar) if _IN_THE_PAST.match(own) else None
    if mention is None or mention.period.start > calendar.present:
        return None
    start, end = told[0] + mention.start, told[0] + mention.end
    return None if any(one.span[0] < end and start < one.span[1] for one in values) else mention.period
