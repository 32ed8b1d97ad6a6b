"""Has a model write the answer from the ranked evidence, and adds what it must not leave out."""

from dataclasses import dataclass, replace

from stilltrue.answer.chat.summary import cut
from stilltrue.answer.draft import Draft, listed, once_each
from stilltrue.answer.evidence import Piece
from stilltrue.answer.extractive.question_kinds import kind_of_question
from stilltrue.answer.llm import router, structured_answer
from stilltrue.answer.llm.answer_stream import EnoughError, Page
from stilltrue.answer.llm.evidence_set import Evidence, Fitted
from stilltrue.answer.quotes import answer_text
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import reader_agreement
from stilltrue.answer.verify.checker import Checker, Setting
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.chat import Message, ModelError, Prompt
from stilltrue.results.answers import Ranked
from stilltrue.results.search import Source
from stilltrue.sources.chunking import estimate_tokens
from stilltrue.text.formatting import counted, written_day, written_period
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import telling, words

# A laptop reads a few hundred tokens a second at best.
EVIDENCE_TOKENS, LOCAL_EVIDENCE_TOKENS = 6000, 1500
REPLY_TOKENS, LOCAL_REPLY_TOKENS = 800, 350
# A small model is led astray by what is beside the point.
PIECES, LOCAL_PIECES = 60, 10
MOST_FOLLOW_UPS = 3
_SHORTENINGS = 2
_INSTRUCTION_TOKENS = 400


@dataclass(frozen=True)
class Brief:
    setting: Setting
    said: list[dict[str, str]]
    noted: str
    first: Draft
    """The answer by quotation, which stands if the model gives none."""
    is_complex: bool


def write(budget: Budget, trace: Trace, found: Evidence, brief: Brief) -> Draft:
    is_local, able, first = budget.model.is_local, budget.abilities("answer"), brief.first
    size, is_form = able.context, is_local and able.schema and brief.setting.route == "search"
    tokens, reply = (LOCAL_EVIDENCE_TOKENS, LOCAL_REPLY_TOKENS) if is_local else (EVIDENCE_TOKENS, REPLY_TOKENS)
    brief = replace(brief, setting=replace(brief.setting, question=cut(brief.setting.question, tokens)))
    if size:
        tokens = min(
            tokens, size - reply - _INSTRUCTION_TOKENS - estimate_tokens(f"{brief.said} {brief.setting.question}")
        )
    for shortening in range(_SHORTENINGS + 1):
        fitted = (
            found.fitted(tokens, LOCAL_PIECES if is_local else PIECES)
            if brief.setting.route != "chat"
            else Fitted({}, [], 0, 0)
        )
        trace(Ranked(list(fitted.pieces), fitted.left_out, fitted.tokens))
        checker = Checker(fitted.pieces, brief.setting)
        page = Page(checker, trace, brief.noted, first.opening.text if first.opening else "")
        try:
            notes = _stream(budget, _prompt(brief, fitted, reply, is_form), page)
            break
        except ModelError as error:
            if error.fault != "too long" or shortening == _SHORTENINGS:
                raise
            tokens = min(tokens, fitted.tokens) // 2
            brief = replace(brief, said=brief.said[len(brief.said) // 2 + 1 :])
    if not page.text:
        return _declined(first) if page.kinds["declining"] and not page.kinds["withheld"] else _unsupported(first, page)
    if page.kinds["withheld"]:
        notes.append(f"Withheld {counted(page.kinds['withheld'], 'sentence')} that your memory does not bear out.")
    if brief.setting.route == "chat":
        notes.append("That is from the model alone, and not from your memory.")
    said = page.text  # Before code adds its quotations.
    written = replace(
        _finished(page, fitted, found, brief, is_local), model=budget.model.label(), notes=[*first.notes, *notes]
    )
    if brief.setting.route != "search":
        return replace(written, value=None, earlier=[], related=[], is_sure=first.is_sure or not first.has_answer)
    if is_local and first.certainty != "sure":
        return reader_agreement.in_doubt(
            written, answer_text.unsure("a small model wrote this, and the reader is not sure of it")
        )
    # The reader finds one value. To compare or to sum up is beyond it, and within a large model.
    is_beyond_the_reader = brief.is_complex or kind_of_question(brief.setting.question) not in ("value", "followup")
    return reader_agreement.judged(written, first, said, page.claims, may_differ=is_beyond_the_reader and not is_local)


def _prompt(brief: Brief, fitted: Fitted, reply_tokens: int, is_form: bool) -> Prompt:
    system, period = prompts.instructions(__package__, f"prompts/{brief.setting.route}"), brief.first.range
    now = brief.setting.calendar.present
    example: tuple[Message, ...] = ()
    if brief.setting.route != "chat":
        frame = prompts.instructions(__package__, "prompts/form" if is_form else "prompts/answer")
        system = frame.replace("{otherwise}", system)
        asked, _, answered = prompts.instructions(__package__, "prompts/example").partition("\n---\n")
        example = (
            Message("user", asked),
            Message("assistant", structured_answer.filled(answered) if is_form else answered),
        )
    data = {
        "Today": f"{now:%A} {written_day(now)}",
        "The user's names": brief.setting.route != "chat" and brief.setting.own_names,
        "Conversation": brief.said,
        "Evidence": fitted.shown,
        "Period": period and f"“{period.phrase}” is {written_period(period)}",
        "Question": brief.setting.question,
    }
    messages = *example, Message("user", prompts.as_data(data))
    return Prompt(system, messages, reply_tokens, schema=structured_answer.schema(fitted.pieces) if is_form else None)


def _stream(budget: Budget, prompt: Prompt, page: Page) -> list[str]:
    form = structured_answer.Reader(page.feed)

    def start_again() -> bool:
        form.start_again()
        return page.start_again()

    try:
        is_whole = budget.call("answer", prompt, form.feed if prompt.schema else page.feed, start_again).is_whole
        form.end()
        notes = [] if is_whole else ["The model's answer was cut at its length limit."]
    except EnoughError:
        is_whole, notes = False, ["The model ran on, and was stopped."]
    except ModelError as error:
        page.end(is_whole=False)
        if not page.text:
            raise
        return [f"The answer is not whole. {error}"]
    page.end(is_whole=is_whole)
    return notes


def _declined(first: Draft) -> Draft:
    """A small model often says so wrongly, so the closest passages are still shown."""
    if not first.has_answer or first.findings.given or first.findings.reminders or first.opening:
        return first
    if first.value:
        return first.in_doubt(answer_text.unsure("the language model found no answer in this"))
    return replace(answer_text.unknown(first), related=first.sources, earlier=[])


def _unsupported(first: Draft, page: Page) -> Draft:
    why = (
        "Your memory bears out nothing that the model wrote" if page.kinds["withheld"] else "The model wrote no answer"
    )
    return replace(first, notes=[*first.notes, f"{why}, so this is an answer by quotation."])


def _finished(page: Page, fitted: Fitted, found: Evidence, brief: Brief, is_local: bool) -> Draft:
    first, question, route, answering = brief.first, brief.setting.question, brief.setting.route, list(page.claims)
    owed = [name for cited in answering for name in fitted.pieces[cited].beside]
    owed += [given.fact.id for given in first.findings.reminders]
    events = {source.id for source in first.opening.sources} if first.opening else set()
    settled = {given.fact.id for given in first.findings.given} if first.findings.settles else set()
    is_beside_the_point = events.issuperset(answering) or (settled and settled.isdisjoint(answering))
    is_beside_the_point = is_beside_the_point or bool(first.value and first.sources[0].id not in answering)
    # A small model picks the right passage less often than the search does, so the search's choice is given too.
    if (is_beside_the_point or is_local) and route != "chat" and first.has_answer:
        owed = [source.id for source in first.sources if source.id in settled or not settled] + owed
    quoted = {source.id: source for source in first.sources}
    added = found.named(name for name in dict.fromkeys(owed) if name not in answering and name not in events)
    added = [
        replace(piece, source=replace(piece.source, quote=quoted.get(piece.id, piece.source).quote)) for piece in added
    ]
    for piece in added:
        page.put("\n\n", piece.line())
    sources = [_quoting(fitted.pieces[name], claimed) for name, claimed in page.claims.items()]
    sources = once_each(*(first.opening.sources if first.opening else ()), *sources, *(p.source for p in added))
    read = [*fitted.pieces.values(), *added]
    known = " ".join([question, *fitted.shown])
    fair = [text for text in dict.fromkeys(page.suggested) if router.is_fair_question(text, known)]
    suggested = [text for text in fair if 2 * len(telling(text) & telling(known)) >= len(telling(text)) > 0]
    stored = [name for name in answering if name.kind in ("chunk", "fact")]
    return replace(
        first,
        text=page.text,
        sources=sources,
        facts=[fact for piece in read for fact in filter(None, (piece.fact, *piece.repeats))],
        found=listed(stored, [name for name, _ in first.found]) if route != "chat" else [],
        is_answer=True,
        read=[piece.id for piece in read],
        follow_ups=[text for text in suggested if len(words(text)) > 2 and text != question][:MOST_FOLLOW_UPS],
    )


def _quoting(piece: Piece, claimed: set[str]) -> Source:
    """With the sentence that is closest to what was claimed."""
    text = piece.source.text
    if piece.fact or piece.id.kind != "chunk" or len(text) <= 200:
        return piece.source
    best = max((text[start:end] for start, end in sentence_spans(text)), key=lambda part: len(claimed & telling(part)))
    return replace(piece.source, quote=best.strip())
