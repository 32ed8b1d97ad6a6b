"""Has a model write the answer from the ranked evidence, and appends the quotations that must not be left out."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from stilltrue.answer.chat.summary import truncate_to_tokens
from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, unique_sources, unsure_message
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.llm import router, structured_answer
from stilltrue.answer.llm.answer_stream import StopStreamError, VerifiedAnswerStream
from stilltrue.answer.llm.evidence_set import EvidenceSet, PromptEvidence
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import reader_agreement
from stilltrue.answer.verify.checker import SentenceChecker, VerificationContext
from stilltrue.ids import Id
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError, Prompt, PromptMessage
from stilltrue.results.answers import EvidenceRankedEvent
from stilltrue.results.search import CitedSource
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.text.formatting import format_count, format_day, format_period
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms, split_words

# The most tokens of evidence, tokens of reply, and items of evidence. A laptop reads a few hundred tokens a second at
# best, and a small model is misled by irrelevant items.
_HOSTED_LIMITS, _LOCAL_LIMITS = (6000, 800, 60), (1500, 350, 10)
MAX_FOLLOW_UPS = 3
_SHORTENINGS = 2
_INSTRUCTION_TOKENS = 400


@dataclass(frozen=True)
class GenerationRequest:
    verification: VerificationContext
    messages: list[dict[str, str]]
    noted: str
    baseline: AnswerDraft
    """The answer by quotation, which is used if the model gives none."""
    is_complex: bool


def write(budget: CallBudget, trace: Trace, found: EvidenceSet, request: GenerationRequest) -> AnswerDraft:
    is_local, capabilities, baseline = budget.model.is_local, budget.capabilities("answer"), request.baseline
    route, opening = request.verification.route, baseline.opening.text if baseline.opening else ""
    is_form = is_local and capabilities.schema and route == "search"
    tokens, reply, most_items = _LOCAL_LIMITS if is_local else _HOSTED_LIMITS
    question = truncate_to_tokens(request.verification.question, tokens)
    request = replace(request, verification=replace(request.verification, question=question))
    if capabilities.context:
        used = reply + _INSTRUCTION_TOKENS + estimate_tokens(f"{request.messages} {request.verification.question}")
        tokens = min(tokens, capabilities.context - used)
    for shortening in range(_SHORTENINGS + 1):
        fitted = PromptEvidence({}, [], 0, 0) if route == "chat" else found.fit_to_budget(tokens, most_items)
        trace(EvidenceRankedEvent(list(fitted.items), fitted.left_out, fitted.tokens))
        checker = SentenceChecker(fitted.items, request.verification)
        stream = VerifiedAnswerStream(checker, trace, request.noted, opening)
        try:
            notes = _stream(budget, _prompt(request, fitted, reply, is_form), stream)
            break
        except ModelError as error:
            if error.fault != "too long" or shortening == _SHORTENINGS:
                raise
            tokens = min(tokens, fitted.tokens) // 2
            request = replace(request, messages=request.messages[len(request.messages) // 2 + 1 :])
    if not stream.text:
        return _fallback(baseline, stream)
    if stream.kinds["withheld"]:
        withheld = format_count(stream.kinds["withheld"], "sentence")
        notes.append(f"Withheld {withheld} that your memory does not bear out.")
    if route == "chat":
        notes.append("That is from the model alone, and not from your memory.")
    model_text = stream.text  # Before code adds its quotations.
    written = _finish_draft(stream, fitted, found, request, is_local)
    written = replace(written, model=budget.model.label(), notes=[*baseline.notes, *notes])
    return _with_certainty(written, request, model_text, stream.claims, is_local)


def _with_certainty(
    written: AnswerDraft, request: GenerationRequest, model_text: str, cited: Collection[Id], is_local: bool
) -> AnswerDraft:
    baseline = request.baseline
    if request.verification.route != "search":
        return replace(written, value=None, earlier=[], related=[], is_sure=baseline.is_sure or not baseline.has_answer)
    if is_local and baseline.certainty != "sure":
        note = unsure_message("a small model wrote this, and the reader is not sure of it")
        return reader_agreement.with_unsure_note(written, note)
    # The reader finds single values. A large model can also compare and summarise.
    kind = classify_question(request.verification.question)
    is_beyond_the_reader = request.is_complex or kind not in ("value", "followup")
    may_differ = is_beyond_the_reader and not is_local
    return reader_agreement.check_against_reader(written, baseline, model_text, cited, may_differ=may_differ)


def _prompt(request: GenerationRequest, fitted: PromptEvidence, reply_tokens: int, is_form: bool) -> Prompt:
    system = prompts.load_instructions(__package__, f"prompts/{request.verification.route}")
    period = request.baseline.range
    now = request.verification.calendar.present
    example: tuple[PromptMessage, ...] = ()
    if request.verification.route != "chat":
        frame = prompts.load_instructions(__package__, "prompts/form" if is_form else "prompts/answer")
        system = frame.replace("{otherwise}", system)
        asked, _, answered = prompts.load_instructions(__package__, "prompts/example").partition("\n---\n")
        answered = structured_answer.prose_to_json(answered) if is_form else answered
        example = PromptMessage("user", asked), PromptMessage("assistant", answered)
    data = {
        "Today": f"{now:%A} {format_day(now)}",
        "The user's names": request.verification.route != "chat" and request.verification.own_names,
        "Conversation": request.messages,
        "Evidence": fitted.shown,
        "Period": period and f"“{period.phrase}” is {format_period(period)}",
        "Question": request.verification.question,
    }
    messages = *example, PromptMessage("user", prompts.format_sections(data))
    return Prompt(system, messages, reply_tokens, schema=structured_answer.schema(fitted.items) if is_form else None)


def _stream(budget: CallBudget, prompt: Prompt, stream: VerifiedAnswerStream) -> list[str]:
    form = structured_answer.StructuredAnswerParser(stream.feed)

    def start_again() -> bool:
        form.reset()
        return stream.try_reset()

    try:
        is_whole = budget.call("answer", prompt, form.feed if prompt.schema else stream.feed, start_again).is_whole
        form.finish()
        notes = [] if is_whole else ["The model's answer was cut at its length limit."]
    except StopStreamError:
        is_whole, notes = False, ["The model ran on, and was stopped."]
    except ModelError as error:
        stream.finish(is_whole=False)
        if not stream.text:
            raise
        return [f"The answer is not whole. {error}"]
    stream.finish(is_whole=is_whole)
    return notes


def _fallback(baseline: AnswerDraft, stream: VerifiedAnswerStream) -> AnswerDraft:
    """Return the answer by quotation, for when the model wrote nothing that may be shown."""
    if stream.kinds["withheld"]:
        return baseline.with_note(
            "Your memory bears out nothing that the model wrote, so this is an answer by quotation."
        )
    if not stream.kinds["declining"]:
        return baseline.with_note("The model wrote no answer, so this is an answer by quotation.")
    # The model found no answer. A small model is often wrong about that, so the closest passages are still shown.
    if not baseline.has_answer or baseline.findings.quoted or baseline.findings.reminders or baseline.opening:
        return baseline
    if baseline.value:
        return baseline.as_unsure("the language model found no answer in this")
    return replace(answer_text.unknown_answer(baseline), related=baseline.sources, earlier=[])


def _finish_draft(
    stream: VerifiedAnswerStream, fitted: PromptEvidence, found: EvidenceSet, request: GenerationRequest, is_local: bool
) -> AnswerDraft:
    baseline, opening = request.baseline, request.baseline.opening or AnswerDraft()
    added = _required_quotations(list(stream.claims), fitted, found, request, is_local)
    quotations = [item.format_line() for item in added]
    text = join_paragraphs(opening.text, stream.text.removeprefix(f"{opening.text}\n\n"), *quotations)
    for quotation in quotations:
        stream.emit("\n\n", quotation)
    sources = [_source_with_best_quote(fitted.items[name], claimed) for name, claimed in stream.claims.items()]
    read = [*fitted.items.values(), *added]
    stored = [name for name in stream.claims if name.kind in ("chunk", "fact")]
    return replace(
        baseline,
        text=text,
        sources=unique_sources(*opening.sources, *sources, *(item.source for item in added)),
        facts=[fact for item in read for fact in item.facts],
        found=follow_up_results(stored, [name for name, _ in baseline.found])
        if request.verification.route != "chat"
        else [],
        is_answer=True,
        read=[item.id for item in read],
        follow_ups=_grounded_suggestions(stream.suggested, request.verification.question, fitted),
    )


def _required_quotations(
    cited: list[Id], fitted: PromptEvidence, found: EvidenceSet, request: GenerationRequest, is_local: bool
) -> list[EvidenceItem]:
    """Return the evidence that must be quoted after the model's text, because the model did not cite it."""
    baseline = request.baseline
    required = [name for source in cited for name in fitted.items[source].companions]
    required += [quoted.fact.id for quoted in baseline.findings.reminders]
    events = {source.id for source in baseline.opening.sources} if baseline.opening else set()
    if request.verification.route != "chat" and baseline.has_answer:
        required = _search_choices(baseline, cited, events, is_local) + required
    sources = {source.id: source for source in baseline.sources}
    items = found.get_by_ids(name for name in dict.fromkeys(required) if name not in cited and name not in events)
    return [replace(item, source=replace(item.source, quote=sources.get(item.id, item.source).quote)) for item in items]


def _search_choices(baseline: AnswerDraft, cited: list[Id], events: set[Id], is_local: bool) -> list[Id]:
    """Return the search's own sources if the model missed them, or is small and so picks worse than the search."""
    exact = {fact.id for fact in baseline.findings.facts} if baseline.findings.has_exact_answer else set()
    misses_value = baseline.value and baseline.sources[0].id not in cited
    if is_local or misses_value or events.issuperset(cited) or (exact and exact.isdisjoint(cited)):
        return [source.id for source in baseline.sources if source.id in exact or not exact]
    return []


def _grounded_suggestions(suggested: list[str], question: str, fitted: PromptEvidence) -> list[str]:
    known = " ".join([question, *fitted.shown])
    known_terms, kept = content_terms(known), []
    for text in dict.fromkeys(suggested):
        is_on_topic = 2 * len(content_terms(text) & known_terms) >= len(content_terms(text)) > 0
        if is_on_topic and len(split_words(text)) > 2 and text != question and router.is_grounded_question(text, known):
            kept.append(text)
    return kept[:MAX_FOLLOW_UPS]


def _source_with_best_quote(item: EvidenceItem, claimed: set[str]) -> CitedSource:
    """Return the item's source, quoting the sentence that is closest to the model's claim."""
    text = item.source.text
    if item.fact or item.id.kind != "chunk" or len(text) <= 200:
        return item.source
    sentences = (text[start:end] for start, end in sentence_spans(text))
    best = max(sentences, key=lambda sentence: len(claimed & content_terms(sentence)))
    return replace(item.source, quote=best.strip())
