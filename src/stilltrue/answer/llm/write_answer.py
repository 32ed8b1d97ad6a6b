"""Has a model write the answer from the ranked evidence, and appends the quotations that must not be left out."""

from dataclasses import dataclass, replace

from stilltrue.answer.chat.summary import truncate_to_tokens
from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, unique_sources
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.llm import router, structured_answer
from stilltrue.answer.llm.answer_stream import StopStreamError, VerifiedAnswerStream
from stilltrue.answer.llm.evidence_set import EvidenceSet, PromptEvidence
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import reader_agreement
from stilltrue.answer.verify.checker import SentenceChecker, VerificationContext
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError, Prompt, PromptMessage
from stilltrue.results.answers import EvidenceRankedEvent
from stilltrue.results.search import CitedSource
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.text.formatting import format_count, format_day, format_period
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms, split_words

# A laptop reads a few hundred tokens a second at best.
MAX_EVIDENCE_TOKENS, MAX_LOCAL_EVIDENCE_TOKENS = 6000, 1500
MAX_REPLY_TOKENS, MAX_LOCAL_REPLY_TOKENS = 800, 350
# A small model is led astray by what is beside the point.
MAX_EVIDENCE_ITEMS, MAX_LOCAL_EVIDENCE_ITEMS = 60, 10
MAX_FOLLOW_UPS = 3
_SHORTENINGS = 2
_INSTRUCTION_TOKENS = 400


@dataclass(frozen=True)
class GenerationRequest:
    setting: VerificationContext
    said: list[dict[str, str]]
    noted: str
    first: AnswerDraft
    """The answer by quotation, which is used if the model gives none."""
    is_complex: bool


def write(budget: CallBudget, trace: Trace, found: EvidenceSet, brief: GenerationRequest) -> AnswerDraft:
    is_local, able, first = budget.model.is_local, budget.capabilities("answer"), brief.first
    size, is_form = able.context, is_local and able.schema and brief.setting.route == "search"
    tokens, reply = (
        (MAX_LOCAL_EVIDENCE_TOKENS, MAX_LOCAL_REPLY_TOKENS) if is_local else (MAX_EVIDENCE_TOKENS, MAX_REPLY_TOKENS)
    )
    brief = replace(brief, setting=replace(brief.setting, question=truncate_to_tokens(brief.setting.question, tokens)))
    if size:
        tokens = min(
            tokens, size - reply - _INSTRUCTION_TOKENS - estimate_tokens(f"{brief.said} {brief.setting.question}")
        )
    for shortening in range(_SHORTENINGS + 1):
        fitted = (
            found.fit_to_budget(tokens, MAX_LOCAL_EVIDENCE_ITEMS if is_local else MAX_EVIDENCE_ITEMS)
            if brief.setting.route != "chat"
            else PromptEvidence({}, [], 0, 0)
        )
        trace(EvidenceRankedEvent(list(fitted.pieces), fitted.left_out, fitted.tokens))
        checker = SentenceChecker(fitted.pieces, brief.setting)
        page = VerifiedAnswerStream(checker, trace, brief.noted, first.opening.text if first.opening else "")
        try:
            notes = _stream(budget, _prompt(brief, fitted, reply, is_form), page)
            break
        except ModelError as error:
            if error.fault != "too long" or shortening == _SHORTENINGS:
                raise
            tokens = min(tokens, fitted.tokens) // 2
            brief = replace(brief, said=brief.said[len(brief.said) // 2 + 1 :])
    if not page.text:
        return (
            _fallback_when_declined(first)
            if page.kinds["declining"] and not page.kinds["withheld"]
            else _fallback_when_unsupported(first, page)
        )
    if page.kinds["withheld"]:
        notes.append(f"Withheld {format_count(page.kinds['withheld'], 'sentence')} that your memory does not bear out.")
    if brief.setting.route == "chat":
        notes.append("That is from the model alone, and not from your memory.")
    said = page.text  # Before code adds its quotations.
    written = replace(
        _finish_draft(page, fitted, found, brief, is_local), model=budget.model.label(), notes=[*first.notes, *notes]
    )
    if brief.setting.route != "search":
        return replace(written, value=None, earlier=[], related=[], is_sure=first.is_sure or not first.has_answer)
    if is_local and first.certainty != "sure":
        return reader_agreement.with_unsure_note(
            written, answer_text.unsure_message("a small model wrote this, and the reader is not sure of it")
        )
    # The reader finds single values. A large model can also compare and summarise.
    is_beyond_the_reader = brief.is_complex or classify_question(brief.setting.question) not in ("value", "followup")
    return reader_agreement.check_against_reader(
        written, first, said, page.claims, may_differ=is_beyond_the_reader and not is_local
    )


def _prompt(brief: GenerationRequest, fitted: PromptEvidence, reply_tokens: int, is_form: bool) -> Prompt:
    system, period = prompts.load_instructions(__package__, f"prompts/{brief.setting.route}"), brief.first.range
    now = brief.setting.calendar.present
    example: tuple[PromptMessage, ...] = ()
    if brief.setting.route != "chat":
        frame = prompts.load_instructions(__package__, "prompts/form" if is_form else "prompts/answer")
        system = frame.replace("{otherwise}", system)
        asked, _, answered = prompts.load_instructions(__package__, "prompts/example").partition("\n---\n")
        example = (
            PromptMessage("user", asked),
            PromptMessage("assistant", structured_answer.prose_to_json(answered) if is_form else answered),
        )
    data = {
        "Today": f"{now:%A} {format_day(now)}",
        "The user's names": brief.setting.route != "chat" and brief.setting.own_names,
        "Conversation": brief.said,
        "Evidence": fitted.shown,
        "Period": period and f"“{period.phrase}” is {format_period(period)}",
        "Question": brief.setting.question,
    }
    messages = *example, PromptMessage("user", prompts.format_sections(data))
    return Prompt(system, messages, reply_tokens, schema=structured_answer.schema(fitted.pieces) if is_form else None)


def _stream(budget: CallBudget, prompt: Prompt, page: VerifiedAnswerStream) -> list[str]:
    form = structured_answer.StructuredAnswerParser(page.feed)

    def start_again() -> bool:
        form.reset()
        return page.try_reset()

    try:
        is_whole = budget.call("answer", prompt, form.feed if prompt.schema else page.feed, start_again).is_whole
        form.finish()
        notes = [] if is_whole else ["The model's answer was cut at its length limit."]
    except StopStreamError:
        is_whole, notes = False, ["The model ran on, and was stopped."]
    except ModelError as error:
        page.finish(is_whole=False)
        if not page.text:
            raise
        return [f"The answer is not whole. {error}"]
    page.finish(is_whole=is_whole)
    return notes


def _fallback_when_declined(first: AnswerDraft) -> AnswerDraft:
    """Handle a model that found no answer. A small model is often wrong there, so the closest passages are shown."""
    if not first.has_answer or first.findings.given or first.findings.reminders or first.opening:
        return first
    if first.value:
        return first.as_unsure(answer_text.unsure_message("the language model found no answer in this"))
    return replace(answer_text.unknown_answer(first), related=first.sources, earlier=[])


def _fallback_when_unsupported(first: AnswerDraft, page: VerifiedAnswerStream) -> AnswerDraft:
    why = (
        "Your memory bears out nothing that the model wrote" if page.kinds["withheld"] else "The model wrote no answer"
    )
    return replace(first, notes=[*first.notes, f"{why}, so this is an answer by quotation."])


def _finish_draft(
    page: VerifiedAnswerStream, fitted: PromptEvidence, found: EvidenceSet, brief: GenerationRequest, is_local: bool
) -> AnswerDraft:
    first, question, route, answering = brief.first, brief.setting.question, brief.setting.route, list(page.claims)
    owed = [name for cited in answering for name in fitted.pieces[cited].beside]
    owed += [given.fact.id for given in first.findings.reminders]
    events = {source.id for source in first.opening.sources} if first.opening else set()
    settled = {given.fact.id for given in first.findings.given} if first.findings.has_exact_answer else set()
    is_beside_the_point = events.issuperset(answering) or (settled and settled.isdisjoint(answering))
    is_beside_the_point = is_beside_the_point or bool(first.value and first.sources[0].id not in answering)
    # A small model picks the right passage less often than the search does, so the search's choice is given too.
    if (is_beside_the_point or is_local) and route != "chat" and first.has_answer:
        owed = [source.id for source in first.sources if source.id in settled or not settled] + owed
    quoted = {source.id: source for source in first.sources}
    added = found.get_by_ids(name for name in dict.fromkeys(owed) if name not in answering and name not in events)
    added = [
        replace(piece, source=replace(piece.source, quote=quoted.get(piece.id, piece.source).quote)) for piece in added
    ]
    opening, quotations = first.opening.text if first.opening else "", [piece.format_line() for piece in added]
    text = join_paragraphs(opening, page.text.removeprefix(f"{opening}\n\n"), *quotations)
    for quotation in quotations:
        page.emit("\n\n", quotation)
    sources = [_source_with_best_quote(fitted.pieces[name], claimed) for name, claimed in page.claims.items()]
    sources = unique_sources(*(first.opening.sources if first.opening else ()), *sources, *(p.source for p in added))
    read = [*fitted.pieces.values(), *added]
    known = " ".join([question, *fitted.shown])
    fair = [text for text in dict.fromkeys(page.suggested) if router.is_grounded_question(text, known)]
    suggested = [
        text for text in fair if 2 * len(content_terms(text) & content_terms(known)) >= len(content_terms(text)) > 0
    ]
    stored = [name for name in answering if name.kind in ("chunk", "fact")]
    return replace(
        first,
        text=text,
        sources=sources,
        facts=[fact for piece in read for fact in filter(None, (piece.fact, *piece.repeats))],
        found=follow_up_results(stored, [name for name, _ in first.found]) if route != "chat" else [],
        is_answer=True,
        read=[piece.id for piece in read],
        follow_ups=[text for text in suggested if len(split_words(text)) > 2 and text != question][:MAX_FOLLOW_UPS],
    )


def _source_with_best_quote(piece: EvidenceItem, claimed: set[str]) -> CitedSource:
    """Return the item's source, quoting the sentence that is closest to the model's claim."""
    text = piece.source.text
    if piece.fact or piece.id.kind != "chunk" or len(text) <= 200:
        return piece.source
    best = max(
        (text[start:end] for start, end in sentence_spans(text)), key=lambda part: len(claimed & content_terms(part))
    )
    return replace(piece.source, quote=best.strip())
