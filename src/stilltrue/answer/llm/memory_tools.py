"""The tools with which a model searches memory. Everything that they return becomes evidence."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.answer import evidence, retrieval, web_evidence
from stilltrue.answer.events import event_answers
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.llm.evidence_set import PINNED_WEIGHT, EvidenceSet
from stilltrue.answer.quotes.answer_text import external_source
from stilltrue.answer.quotes.select_facts import FactQuestion
from stilltrue.context import Context
from stilltrue.documents import sanitize_text
from stilltrue.errors import UsageError
from stilltrue.facts.freshness import stale_cutoffs_by_kind
from stilltrue.facts.service import FactService
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id, find_id, parse_id
from stilltrue.models.budget import CallBudget, CallPurpose
from stilltrue.results.search import Chunk
from stilltrue.search.filters import SearchFilters
from stilltrue.search.searcher import SearchMode
from stilltrue.store import chunks, llm_sql
from stilltrue.text.formatting import format_count, format_period
from stilltrue.tools.contract import Tool, ToolResult

MAX_HITS = 10
_NEIGHBOURS = 3
_LONGEST_CELL = 200


class SearchToolArguments(BaseModel):
    """Find passages in notes, chats, mail and pages. With no query, list the period, app or person."""

    query: str = Field("", max_length=1000)
    mode: SearchMode = Field("hybrid", description="keyword for exact words, semantic for meaning, hybrid for both")
    period: str = Field("", description='in words, such as "last week" or "the day after the move"')
    app: str = ""
    author: str = ""


class FactsToolArguments(BaseModel):
    """Look up what is known to be true of the user, a person or a place."""

    query: str = Field(max_length=1000)
    history: bool = Field(False, description="true for what used to hold too")


class ReadMoreArguments(BaseModel):
    """Read a result in full, with the passages around it."""

    id: str = Field(description="such as chunk_12")


class SqlArguments(BaseModel):
    """Count, add up or measure time with one SQLite SELECT. The views are
    chunks(id, time, author, app, title, url, thread, document, scope, text) and
    facts(id, subject, attribute, value, kind, since, scope, text). Times are local, as '2026-03-02 09:30:00'.
    The user is the author or subject 'user'."""

    query: str


class WebSearchArguments(BaseModel):
    """Search the public web. Put nothing private in the query."""

    query: str = Field(max_length=400)


class MemoryTools:
    def __init__(
        self,
        context: Context,
        filters: SearchFilters,
        found: EvidenceSet,
        budget: CallBudget,
        may_search_web: bool,
        purpose: CallPurpose = "step",
    ) -> None:
        if budget.masker:
            context = replace(context, searcher=context.searcher.for_a_hosted_model())
        self.context, self.filters, self.evidence = context, filters, found
        self._seconds_left, self._may_search_web = partial(budget.seconds_left, purpose), may_search_web
        self._budget = budget
        self._own_names = context.settings.get("user.name")

    def tools(self) -> list[Tool[Any]]:
        tools: list[Tool[Any]] = [
            Tool("search", SearchToolArguments, self._search),
            Tool("facts", FactsToolArguments, self._facts),
            Tool("read_more", ReadMoreArguments, self._read_more),
            Tool("sql", SqlArguments, self._sql),
        ]
        return [*tools, Tool("web_search", WebSearchArguments, self._web, "network")] if self._may_search_web else tools

    def evidence_from_chunks(self, found: list[Chunk], question: str) -> list[EvidenceItem]:
        is_past = FactQuestion(question, None).is_past
        with fact_read_transaction(self.context) as fact_reader:
            return evidence.from_chunks(fact_reader, found, self._own_names, with_history=is_past)

    def load_evidence(self, names: Iterable[Id]) -> list[EvidenceItem]:
        with fact_read_transaction(self.context) as fact_reader:
            return evidence.load_by_ids(fact_reader, names, self._own_names)

    def _search(self, arguments: SearchToolArguments) -> ToolResult:
        # The user's own filters stand, whatever the model asks for.
        app, author = self.filters.app or arguments.app or None, self.filters.author or arguments.author or None
        filters, notes = replace(self.filters, app=app, author=author), []
        if arguments.period:
            period, events = event_answers.resolve_period(self.context, arguments.period, filters)
            filters = retrieval.narrow_to_period(filters, period, self.evidence.calendar)
            self.evidence.add(self.evidence_from_chunks([event.occurrence.source for event in events], arguments.query))
            notes.append(f"The period is {format_period(period)}.")
        query = arguments.query
        result = self.context.searcher.search(query, MAX_HITS, filters, mode=arguments.mode, follow=True).result
        notes += [*result.notes, *(["There are more. Narrow the search, or count with sql."] if result.more else [])]
        return self._add_and_preview(self.evidence_from_chunks(list(result.hits), query), query, notes)

    def _facts(self, arguments: FactsToolArguments) -> ToolResult:
        found = FactService(self.context).list_facts(arguments.query, None, None, arguments.history, None, 5 * MAX_HITS)
        with fact_read_transaction(self.context) as fact_reader:
            _, allowed = self.context.searcher.filter_chunks(fact_reader.tx, self.filters)
            permitted = [fact for fact in found if allowed[fact.chunk.number :][:1].any()]
            return self._add_and_preview(evidence.from_facts(fact_reader, permitted[:MAX_HITS]), arguments.query, [])

    def _read_more(self, arguments: ReadMoreArguments) -> ToolResult:
        if (named := find_id(arguments.id, "chunk")) and named.kind != "chunk":
            raise UsageError("Only a chunk has more to read.")
        number = parse_id(arguments.id, "chunk").number
        with fact_read_transaction(self.context) as fact_reader:
            shown = chunks.fetch_with_neighbours(fact_reader.tx, number, _NEIGHBOURS)
            _, allowed = self.context.searcher.filter_chunks(fact_reader.tx, self.filters)
            around = [chunk for chunk in (*shown.before, shown, *shown.after) if allowed[chunk.id.number]]
            found = evidence.from_chunks(fact_reader, around, self._own_names, with_history=True)
        self.evidence.add(sorted(found, key=lambda item: item.id != shown.id))
        lines = [self.evidence.format_full(item) for item in found]
        return ToolResult("\n".join(lines) or "It cannot be read.", [item.id for item in found])

    def _sql(self, arguments: SqlArguments) -> ToolResult:
        with fact_read_transaction(self.context) as fact_reader:
            allowed = self.context.searcher.filter_chunks(fact_reader.tx, self.filters)[1].tobytes()
            fresh, scope = stale_cutoffs_by_kind(fact_reader.half_lives, fact_reader.at), fact_reader.tx.scope
        seconds = self._seconds_left()
        result = llm_sql.run(self.context.database, arguments.query, allowed, fresh, seconds, self._budget.masker)
        rows = [" | ".join(map(_cell, row)) for row in (result.columns, *result.rows)]
        rows += [f"(Only the first {format_count(len(result.rows), 'row')} are shown.)"] if result.is_cut else []
        name, query = self.evidence.new_id("query"), _cell(arguments.query, llm_sql.MAX_QUERY_CHARACTERS)
        text = "\n".join(rows) if result.rows else f"{rows[0]}\n(No rows.)"
        source = external_source(name, text, self.evidence.calendar.present, query, None, scope)
        self.evidence.add([EvidenceItem(source)], PINNED_WEIGHT)
        numbers = [int(n) for n in re.findall(r"\bchunk_([0-9]{1,9})\b", text)]
        self.evidence.add(self.load_evidence(Id("chunk", n) for n in numbers if n < len(allowed) and allowed[n]))
        return ToolResult(self.evidence.format_preview(EvidenceItem(source), ""), [name])

    def _web(self, arguments: WebSearchArguments) -> ToolResult:
        query = self.evidence.mask_query(arguments.query)
        found = web_evidence.search(self.context, query, self._seconds_left(), self.evidence.new_id)
        return self._add_and_preview(found, arguments.query, [])

    def _add_and_preview(self, found: list[EvidenceItem], query: str, notes: list[str]) -> ToolResult:
        found = self.evidence.add(found)
        lines = [self.evidence.format_preview(item, query) for item in found]
        return ToolResult("\n".join([*(lines or ["Nothing was found."]), *notes]), [item.id for item in found])


def _cell(value: object, longest: int = _LONGEST_CELL) -> str:
    text = str(round(value, 2) if isinstance(value, float) else "" if value is None else value)
    return " ".join(sanitize_text(text[:longest]).split()) + ("…" if len(text) > longest else "")
