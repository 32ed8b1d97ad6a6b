"""The tools: each calls `Memory`, and says what an assistant gets and which ids that lets it read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.errors import UsageError
from stilltrue.mcp import arguments, compact_results, text_format
from stilltrue.mcp.compact_results import CompactRecord
from stilltrue.mcp.open_memory import OpenedMemory
from stilltrue.results.facts import ChunkFactStatus, Fact, Verdict
from stilltrue.results.search import Chunk
from stilltrue.text.formatting import format_count, format_period
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER

_MAX_ERASED_LISTED = 20
_MAX_SLOTS = 12
_SECONDS_FOR_CHANGES = 20
_RELATED_FACTS_HEADING = "What holds now, or bears on that:"
_SECRET_NOTE = f"{SECRET_PLACEHOLDER} stands for a secret, such as a password or a key. If you need it, ask the user."
# The library's advice is for someone at a terminal, whose commands are not confined.
_ADVICE = {
    "This memory is empty. Add something with `stilltrue add` or `stilltrue remember`.": "Nothing is stored here yet.",
    "`stilltrue facts` lists them": "The facts tool lists them",
    "`stilltrue changes` lists them": "The changes tool lists them",
    "Store a longer text with `stilltrue add`.": "Shorten it.",
    "Run `stilltrue ": "The user can run `stilltrue ",
    "run `stilltrue reindex": "the user can run `stilltrue reindex",
}


class McpToolReply(NamedTuple):
    record: CompactRecord
    lines: list[str]
    notes: Sequence[str] = ()
    query: str | None = None
    """For the log."""


class McpTools:
    def __init__(self, opened: OpenedMemory) -> None:
        self._memory, self._scope, self._clock = opened

    def call(self, name: str, args: arguments.McpToolArguments, ignored: list[str]) -> tuple[CompactRecord, str]:
        """The result, as a record and as text. It is logged first, so nothing is read that the log lacks."""
        tool: Callable[[Any], McpToolReply] = getattr(self, name)
        reply = tool(args)
        self._memory.log_read(name, reply.query, _ids_in(reply.record))
        notes = [reword_for_assistant(note) for note in reply.notes]
        notes += [f"{name} has no argument {', '.join(ignored)}, so that was ignored."] if ignored else []
        notes += [_SECRET_NOTE] * any(SECRET_PLACEHOLDER in line for line in reply.lines)
        record = {**reply.record, "scope": self._scope, **compact_results.without_empty_fields(notes=notes)}
        return record, "\n".join([*reply.lines, *notes])

    def search(self, args: arguments.McpSearchArguments) -> McpToolReply:
        if not (args.query.strip() or args.since or args.until):
            raise UsageError("The query is empty. Give some words, or a period as `since` and `until`.")
        result = self._memory.search(args.query, args.limit, args.since, args.until)
        hits, beside = self._passages(result.hits, args.query)
        hits.sort(key=lambda hit: hit["outdated"])
        lines = [f"The period is {format_period(result.range)}."] if result.range else []
        lines += [text_format.format_passage(hit) for hit in hits] or [f"Nothing was found in {self._scope_phrase()}."]
        notes = list(result.notes)
        if result.more:
            notes.append(f"These are the best {len(hits)}. For others, raise `limit` or narrow the search.")
        record = {
            "hits": hits,
            "more": result.more,
            **compact_results.without_empty_fields(
                range=compact_results.compact_time_range(result.range), facts=beside
            ),
        }
        return McpToolReply(
            record, lines + text_format.format_fact_section(_RELATED_FACTS_HEADING, beside), notes, args.query
        )

    def ask(self, args: arguments.McpAskArguments) -> McpToolReply:
        # Incognito, so it makes no chat, and moves neither a fact's tier nor the guess at the user's next question.
        answer = self._memory.ask(args.question, incognito=True)
        sources = [self._drop_redundant_scope(compact_results.compact_source(source)) for source in answer.sources]
        # A value and a quotation are the source's words, even where they read like our own advice.
        parts = answer.text.split("\n\n")
        text = "\n\n".join(
            part if part == answer.value or "[[" in part else reword_for_assistant(part) for part in parts
        )
        earlier, related = (
            [self._drop_redundant_scope(compact_results.compact_source(source)) for source in args]
            for args in (answer.earlier, answer.related)
        )
        record = {"text": text, "found": answer.found, "certainty": answer.certainty, "sources": sources}
        record |= compact_results.without_empty_fields(
            value=answer.value, earlier=earlier, related=related, range=compact_results.compact_time_range(answer.range)
        )
        # A quotation has its dates and sources in its own lines.
        listed = ["Sources:", *map(text_format.format_passage, sources)] if answer.model and sources else []
        listed += ["On the subject, but not the answer:", *map(text_format.format_passage, related)] if related else []
        notes = [*answer.notes, *([] if answer.found else [f"That is from {self._scope_phrase()}."])]
        if answer.certainty == "unsure":
            notes.append("This answer is unsure. Weigh the dated passages yourself, or ask the user.")
        return McpToolReply(record, [text, *listed], notes, args.question)

    def show(self, args: arguments.McpShowArguments) -> McpToolReply:
        shown, now = self._memory.show(args.id), self._clock.now()
        if shown.id.kind == "fact":
            [fact] = shown.facts
            [bearing] = self._memory.chunk_fact_statuses([replace(shown, id=fact.chunk)])
            others = self._facts(other for other in bearing.beside if other.id != fact.id)
            record = self._drop_redundant_scope(compact_results.compact_fact(fact, now, whole=True))
            lines = [text_format.format_fact(record), *text_format.format_fact_section(_RELATED_FACTS_HEADING, others)]
            return McpToolReply({**record, **compact_results.without_empty_fields(facts=others)}, lines)
        around, beside = self._passages([*shown.before, shown, *shown.after], None)
        place = len(shown.before)
        before, own, after = around[:place], around[place], around[place + 1 :]
        facts = list({fact["id"]: fact for fact in (*self._facts(shown.facts), *beside)}.values())
        lines = [text_format.format_passage(own)]
        for heading, passages in (("Before it:", before), ("After it:", after)):
            lines += [heading, *map(text_format.format_passage, passages)] if passages else []
        record = {**own, "facts": facts, **compact_results.without_empty_fields(before=before, after=after)}
        return McpToolReply(record, lines + text_format.format_fact_section("Facts:", facts))

    def facts(self, args: arguments.McpFactsArguments) -> McpToolReply:
        def listed(retired: bool) -> list[Fact]:
            return self._memory.facts(args.query, args.subject, args.as_of, retired, limit=args.limit + 1)

        found = listed(args.retired)
        facts = self._facts(found[: args.limit])
        lines = [f"As things stood at {text_format.quote_and_escape(args.as_of)}:"] if args.as_of and facts else []
        lines += [text_format.format_fact(fact) for fact in facts] or [f"No such fact holds in {self._scope_phrase()}."]
        notes, more = [], len(found) > args.limit
        if more:
            notes.append(f"These are the first {args.limit}. For others, raise `limit` or give a query.")
        elif not (found or args.retired) and listed(True):
            notes.append("There are some that were replaced, ended or have gone stale. `retired` lists those.")
        asked = " ".join(filter(None, [args.subject, args.query]))
        return McpToolReply({"facts": facts, "more": more}, lines, notes, asked or None)

    def changes(self, args: arguments.McpChangesArguments) -> McpToolReply:
        search = self._memory.find_changes(_SECONDS_FOR_CHANGES)
        found = self._memory.changes(args.since, seconds=0)
        changes = [compact_results.compact_change(one) for one in found[: args.limit]]
        for change in changes:
            self._drop_redundant_scope(change["old"]["source"]), self._drop_redundant_scope(change["new"]["source"])
        lines = [line for change in changes for line in text_format.format_change(change)] or [
            f"No change was found in {self._scope_phrase()}."
        ]
        notes = [
            *search.notes,
            *(["Some new text has not been looked through yet. Call it again for more."] * bool(search.waiting)),
        ]
        if len(found) > args.limit:
            notes.append(f"These are the newest {args.limit}. For others, raise `limit`.")
        return McpToolReply({"changes": changes, "more": len(found) > args.limit}, lines, notes)

    def remember(self, args: arguments.McpRememberArguments) -> McpToolReply:
        if args.attribute and not (args.subject or args.replaces):
            raise UsageError("Give the subject too: `we` for the project, `user` for the user, or a name.")
        verdicts = self._memory.remember(**args.model_dump())
        told = [compact_results.compact_verdict(verdict, self._clock.now()) for verdict in verdicts]
        for one in told:
            for fact in filter(
                None, (one.get("fact"), *one.get("retired", ()), *one.get("similar", ()), *one.get("doubted", ()))
            ):
                self._drop_redundant_scope(fact)
        lines, notes = [line for one in told for line in text_format.format_verdict(one)], []
        lines.append(f"Stored in the scope {DEFAULT_SCOPE if self._scope == 'all' else self._scope}.")
        others = self._other_slots(args.subject, verdicts) if args.subject else []
        if args.subject and others:
            lines.append(text_format.format_other_slots(args.subject, others))
        if others or any(verdict.similar for verdict in verdicts):
            notes.append("If yours takes the place of one of those, call remember again with its id as `replaces`.")
        if any(verdict.action == "contest" for verdict in verdicts):
            notes.append("It stays contested until the user settles it. Tell the user.")
        if any(verdict.fact and verdict.fact.subject is None and not verdict.retired for verdict in verdicts):
            notes.append("This note replaced nothing. For a decision, pass subject, attribute and value.")
        return McpToolReply({"verdicts": told, **compact_results.without_empty_fields(others=others)}, lines, notes)

    def forget(self, args: arguments.McpForgetArguments) -> McpToolReply:
        if not args.ids and args.matching is None:
            raise UsageError("Say what to forget: `ids` such as chunk_12 or fact_3, or a text as `matching`.")
        erasure = self._memory.forget(*args.ids, matching=args.matching, partial=args.partial, dry_run=args.dry_run)
        # The other counts would tell of the user's chats, and of what other assistants asked.
        counts = {name: erasure.counts[name] for name in ("chunks", "facts")}
        what = f"{format_count(counts['chunks'], 'chunk')} and {format_count(counts['facts'], 'fact')}"
        going = [] if erasure.erased else self._passages(erasure.chunks[:_MAX_ERASED_LISTED], args.matching or "")[0]
        revived = self._facts(erasure.revived[:_MAX_ERASED_LISTED])
        lines = [
            f"{'Erased' if erasure.erased else 'This would erase'} {what}.",
            *map(text_format.format_passage, going),
        ]
        lines += text_format.format_fact_section(
            "This holds again:" if erasure.erased else "This would hold again:", revived
        )
        notes = [f"Only the first {len(going)} are listed."] if 0 < len(going) < counts["chunks"] else []
        record = {
            "erased": erasure.erased,
            "counts": counts,
            **compact_results.without_empty_fields(chunks=going, revived=revived),
        }
        return McpToolReply(record, lines, [*notes, *erasure.notes])

    def _other_slots(self, subject: str, verdicts: list[Verdict]) -> list[CompactRecord]:
        """A new slot may be an old one under a name that similarity misses, as "db engine" is for "database"."""
        new = verdicts[0].fact
        if verdicts[0].action != "add" or new is None or new.valid_until:
            return []
        args = {new.id, *(fact.id for fact in verdicts[0].similar)}
        held = self._memory.facts(subject=subject, limit=_MAX_SLOTS + len(args))
        others = [fact for fact in held if fact.id not in args and fact.scope == new.scope]
        return [compact_results.compact_slot(fact) for fact in others[:_MAX_SLOTS]]

    def _passages(self, chunks: Sequence[Chunk], query: str | None) -> tuple[list[CompactRecord], list[CompactRecord]]:
        """With the facts that hold in the place of those which are outdated, or that contest them."""
        now, bearings = self._clock.now(), self._memory.chunk_fact_statuses(chunks)
        passages = [compact_results.compact_passage(*pair, now, query) for pair in zip(chunks, bearings, strict=True)]
        return list(map(self._drop_redundant_scope, passages)), self._facts(_related_facts(bearings))

    def _facts(self, facts: Iterable[Fact]) -> list[CompactRecord]:
        return [self._drop_redundant_scope(compact_results.compact_fact(fact, self._clock.now())) for fact in facts]

    def _drop_redundant_scope(self, record: CompactRecord) -> CompactRecord:
        """Where all is from one scope, the result says so once."""
        if self._scope != "all":
            del record["scope"]
        return record

    def _scope_phrase(self) -> str:
        return "any scope" if self._scope == "all" else f"the scope {self._scope}"


def reword_for_assistant(text: str) -> str:
    for advice, instead in _ADVICE.items():
        text = text.replace(advice, instead)
    return text


def _related_facts(bearings: list[ChunkFactStatus]) -> Iterable[Fact]:
    return {fact.id: fact for bearing in bearings for fact in bearing.beside}.values()


def _ids_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from [value["id"]] if "id" in value else ()
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _ids_in(inner)
