"""Run the MCP tools that `tool_definitions.py` declares. Each calls `Memory` and builds the reply for the assistant."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.errors import UsageError
from stilltrue.mcp import text_format, tool_definitions
from stilltrue.mcp.compact_results import (
    CompactRecord,
    ResultCompactor,
    compact_slot,
    compact_time_range,
    without_empty_fields,
)
from stilltrue.mcp.open_memory import OpenedMemory
from stilltrue.results.facts import ChunkDetails, Fact, Verdict
from stilltrue.results.search import Chunk
from stilltrue.text.formatting import format_count, format_period
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER

_MAX_ERASED_LISTED = 20
_MAX_SLOTS = 12
_SECONDS_FOR_CHANGES = 20
_RELATED_FACTS_HEADING = "What holds now, or bears on that:"
_SECRET_NOTE = f"{SECRET_PLACEHOLDER} stands for a secret, such as a password or a key. If you need it, ask the user."


class McpToolReply(NamedTuple):
    record: CompactRecord
    """The structured result. Every `id` in it is logged as read."""
    lines: list[str]
    """The same result as text."""
    notes: Sequence[str] = ()
    query: str | None = None
    """What the assistant asked, for `mcp log`."""


class McpTools:
    def __init__(self, opened: OpenedMemory) -> None:
        self._memory, self._scope, clock = opened
        self._compact = ResultCompactor(clock, self._scope)

    def call(self, name: str, args: tool_definitions.McpToolArguments, ignored: list[str]) -> tuple[CompactRecord, str]:
        """Run a tool and return its result as a record and as text. The read is logged before it is returned."""
        tool: Callable[[Any], McpToolReply] = getattr(self, name)
        reply = tool(args)
        self._memory.log_read(name, reply.query, _ids_in(reply.record))
        notes = list(reply.notes)
        notes += [f"{name} has no argument {', '.join(ignored)}, so that was ignored."] if ignored else []
        if any(SECRET_PLACEHOLDER in line for line in reply.lines):
            notes.append(_SECRET_NOTE)
        record = {**reply.record, "scope": self._scope, **without_empty_fields(notes=notes)}
        return record, "\n".join([*reply.lines, *notes])

    def search(self, args: tool_definitions.McpSearchArguments) -> McpToolReply:
        if not (args.query.strip() or args.since or args.until):
            raise UsageError("The query is empty. Give some words, or a period as `since` and `until`.")
        result = self._memory.search(args.query, args.limit, args.since, args.until)
        hits, related = self._passages(result.hits, args.query)
        hits.sort(key=lambda hit: hit["outdated"])
        lines = [f"The period is {format_period(result.range)}."] if result.range else []
        lines += [text_format.format_passage(hit) for hit in hits] or [f"Nothing was found in {self._scope_phrase()}."]
        notes = list(result.notes)
        if result.more:
            notes.append(f"These are the best {len(hits)}. For others, raise `limit` or narrow the search.")
        record = {"hits": hits, "more": result.more}
        record |= without_empty_fields(range=compact_time_range(result.range), facts=related)
        lines += text_format.format_fact_section(_RELATED_FACTS_HEADING, related)
        return McpToolReply(record, lines, notes, args.query)

    def ask(self, args: tool_definitions.McpAskArguments) -> McpToolReply:
        # Incognito, so that it stores no chat and does not affect fact tiers or prefetching.
        answer = self._memory.ask(args.question, incognito=True)
        sources, earlier, related = (
            [self._compact.source(source) for source in group]
            for group in (answer.sources, answer.earlier, answer.related)
        )
        record = {"text": answer.text, "found": answer.found, "certainty": answer.certainty, "sources": sources}
        period = compact_time_range(answer.range)
        record |= without_empty_fields(value=answer.value, earlier=earlier, related=related, range=period)
        # An answer made of quotations already has the dates and sources in its text.
        listed = text_format.format_passage_section("Sources:", sources) if answer.model else []
        listed += text_format.format_passage_section("On the subject, but not the answer:", related)
        notes = [*answer.notes, *([] if answer.found else [f"That is from {self._scope_phrase()}."])]
        if answer.certainty == "unsure":
            notes.append("This answer is unsure. Weigh the dated passages yourself, or ask the user.")
        return McpToolReply(record, [answer.text, *listed], notes, args.question)

    def show(self, args: tool_definitions.McpShowArguments) -> McpToolReply:
        shown = self._memory.show(args.id)
        if shown.id.kind == "fact":
            return self._show_fact(shown)
        passages, related = self._passages([*shown.before, shown, *shown.after], None)
        index = len(shown.before)
        before, passage, after = passages[:index], passages[index], passages[index + 1 :]
        facts = list({fact["id"]: fact for fact in (*self._compact.facts(shown.facts), *related)}.values())
        lines = [text_format.format_passage(passage)]
        lines += text_format.format_passage_section("Before it:", before)
        lines += text_format.format_passage_section("After it:", after)
        lines += text_format.format_fact_section("Facts:", facts)
        return McpToolReply({**passage, "facts": facts, **without_empty_fields(before=before, after=after)}, lines)

    def facts(self, args: tool_definitions.McpFactsArguments) -> McpToolReply:
        def list_facts(retired: bool) -> list[Fact]:
            return self._memory.facts(args.query, args.subject, args.as_of, retired, limit=args.limit + 1)

        found = list_facts(args.retired)
        facts = self._compact.facts(found[: args.limit])
        lines = [f"As things stood at {text_format.quote_and_escape(args.as_of)}:"] if args.as_of and facts else []
        lines += [text_format.format_fact(fact) for fact in facts] or [f"No such fact holds in {self._scope_phrase()}."]
        notes, more = [], len(found) > args.limit
        if more:
            notes.append(f"These are the first {args.limit}. For others, raise `limit` or give a query.")
        elif not (found or args.retired) and list_facts(True):
            notes.append("There are some that were replaced, ended or have gone stale. `retired` lists those.")
        asked = " ".join(filter(None, [args.subject, args.query]))
        return McpToolReply({"facts": facts, "more": more}, lines, notes, asked or None)

    def changes(self, args: tool_definitions.McpChangesArguments) -> McpToolReply:
        scan = self._memory.find_changes(_SECONDS_FOR_CHANGES)
        found = self._memory.changes(args.since, seconds=0)
        changes = [self._compact.change(change) for change in found[: args.limit]]
        lines = [line for change in changes for line in text_format.format_change(change)]
        lines = lines or [f"No change was found in {self._scope_phrase()}."]
        notes, more = list(scan.notes), len(found) > args.limit
        if scan.waiting:
            notes.append("Some new text has not been looked through yet. Call it again for more.")
        if more:
            notes.append(f"These are the newest {args.limit}. For others, raise `limit`.")
        return McpToolReply({"changes": changes, "more": more}, lines, notes)

    def remember(self, args: tool_definitions.McpRememberArguments) -> McpToolReply:
        if args.attribute and not (args.subject or args.replaces):
            raise UsageError("Give the subject too: `we` for the project, `user` for the user, or a name.")
        verdicts = self._memory.remember(**args.model_dump())
        records = [self._compact.verdict(verdict) for verdict in verdicts]
        lines = [line for record in records for line in text_format.format_verdict(record)]
        lines.append(f"Stored in the scope {DEFAULT_SCOPE if self._scope == 'all' else self._scope}.")
        others = self._other_slots(args.subject, verdicts[0]) if args.subject else []
        if args.subject and others:
            lines.append(text_format.format_other_slots(args.subject, others))
        notes = _remember_notes(verdicts, has_other_slots=bool(others))
        return McpToolReply({"verdicts": records, **without_empty_fields(others=others)}, lines, notes)

    def forget(self, args: tool_definitions.McpForgetArguments) -> McpToolReply:
        if not args.ids and args.matching is None:
            raise UsageError("Say what to forget: `ids` such as chunk_12 or fact_3, or a text as `matching`.")
        erasure = self._memory.forget(*args.ids, matching=args.matching, partial=args.partial, dry_run=args.dry_run)
        # The other counts would reveal the user's chats and other assistants' questions.
        counts = {name: erasure.counts[name] for name in ("chunks", "facts")}
        what = f"{format_count(counts['chunks'], 'passage')} and {format_count(counts['facts'], 'fact')}"
        listed = [] if erasure.erased else self._passages(erasure.chunks[:_MAX_ERASED_LISTED], args.matching or "")[0]
        revived = self._compact.facts(erasure.revived[:_MAX_ERASED_LISTED])
        lines = [f"{'Erased' if erasure.erased else 'This would erase'} {what}."]
        lines += map(text_format.format_passage, listed)
        heading = "This holds again:" if erasure.erased else "This would hold again:"
        lines += text_format.format_fact_section(heading, revived)
        notes = [f"Only the first {len(listed)} are listed."] if 0 < len(listed) < counts["chunks"] else []
        record = {"erased": erasure.erased, "counts": counts, **without_empty_fields(chunks=listed, revived=revived)}
        return McpToolReply(record, lines, [*notes, *erasure.notes])

    def _show_fact(self, shown: ChunkDetails) -> McpToolReply:
        [fact] = shown.facts
        [status] = self._memory.chunk_fact_statuses([replace(shown, id=fact.chunk)])
        related = self._compact.facts(other for other in status.beside if other.id != fact.id)
        record = self._compact.fact(fact, whole=True)
        lines = [text_format.format_fact(record), *text_format.format_fact_section(_RELATED_FACTS_HEADING, related)]
        return McpToolReply({**record, **without_empty_fields(facts=related)}, lines)

    def _other_slots(self, subject: str, verdict: Verdict) -> list[CompactRecord]:
        """List the subject's other slots, since a new slot ("db engine") may duplicate an old one ("database")."""
        new = verdict.fact
        if verdict.action != "add" or new is None or new.valid_until:
            return []
        already_shown = {new.id, *(fact.id for fact in verdict.similar)}
        current = self._memory.facts(subject=subject, limit=_MAX_SLOTS + len(already_shown))
        others = [fact for fact in current if fact.id not in already_shown and fact.scope == new.scope]
        return [compact_slot(fact) for fact in others[:_MAX_SLOTS]]

    def _passages(self, chunks: Sequence[Chunk], query: str | None) -> tuple[list[CompactRecord], list[CompactRecord]]:
        """Return records for the chunks, and for the facts that replace or contest what the chunks say."""
        statuses = self._memory.chunk_fact_statuses(chunks)
        passages = [self._compact.passage(chunk, status, query) for chunk, status in zip(chunks, statuses, strict=True)]
        related = {fact.id: fact for status in statuses for fact in status.beside}
        return passages, self._compact.facts(related.values())

    def _scope_phrase(self) -> str:
        return "any scope" if self._scope == "all" else f"the scope {self._scope}"


def _remember_notes(verdicts: list[Verdict], *, has_other_slots: bool) -> list[str]:
    notes = []
    if has_other_slots or any(verdict.similar for verdict in verdicts):
        notes.append("If yours takes the place of one of those, call remember again with its id as `replaces`.")
    if any(verdict.action == "contest" for verdict in verdicts):
        notes.append("It stays contested until the user settles it. Tell the user.")
    if any(verdict.fact and verdict.fact.subject is None and not verdict.retired for verdict in verdicts):
        notes.append("This note replaced nothing. For a decision, pass subject, attribute and value.")
    return notes


def _ids_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if "id" in value:
            yield value["id"]
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _ids_in(inner)
