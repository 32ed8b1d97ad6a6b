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
_BESIDE = "What holds now, or bears on that:"
_MASKED = f"{SECRET_PLACEHOLDER} stands for a secret, such as a password or a key. If you need it, ask the user."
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

    def call(self, name: str, given: arguments.McpToolArguments, ignored: list[str]) -> tuple[CompactRecord, str]:
        """The result, as a record and as text. It is logged first, so nothing is read that the log lacks."""
        tool: Callable[[Any], McpToolReply] = getattr(self, name)
        reply = tool(given)
        self._memory.log_read(name, reply.query, _ids_in(reply.record))
        notes = [reword_for_assistant(note) for note in reply.notes]
        notes += [f"{name} has no argument {', '.join(ignored)}, so that was ignored."] if ignored else []
        notes += [_MASKED] * any(SECRET_PLACEHOLDER in line for line in reply.lines)
        record = {**reply.record, "scope": self._scope, **compact_results.without_empty_fields(notes=notes)}
        return record, "\n".join([*reply.lines, *notes])

    def search(self, given: arguments.McpSearchArguments) -> McpToolReply:
        if not (given.query.strip() or given.since or given.until):
            raise UsageError("The query is empty. Give some words, or a period as `since` and `until`.")
        result = self._memory.search(given.query, given.limit, given.since, given.until)
        hits, beside = self._passages(result.hits, given.query)
        hits.sort(key=lambda hit: hit["outdated"])
        said = [f"The period is {format_period(result.range)}."] if result.range else []
        said += [text_format.format_passage(hit) for hit in hits] or [f"Nothing was found in {self._scope_phrase()}."]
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
        return McpToolReply(record, said + text_format.format_fact_section(_BESIDE, beside), notes, given.query)

    def ask(self, given: arguments.McpAskArguments) -> McpToolReply:
        # Incognito, so it makes no chat, and moves neither a fact's tier nor the guess at the user's next question.
        answer = self._memory.ask(given.question, incognito=True)
        sources = [self._drop_redundant_scope(compact_results.compact_source(source)) for source in answer.sources]
        # A value and a quotation are the source's words, even where they read like our own advice.
        parts = answer.text.split("\n\n")
        text = "\n\n".join(
            part if part == answer.value or "[[" in part else reword_for_assistant(part) for part in parts
        )
        earlier, related = (
            [self._drop_redundant_scope(compact_results.compact_source(source)) for source in given]
            for given in (answer.earlier, answer.related)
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
        return McpToolReply(record, [text, *listed], notes, given.question)

    def show(self, given: arguments.McpShowArguments) -> McpToolReply:
        shown, now = self._memory.show(given.id), self._clock.now()
        if shown.id.kind == "fact":
            [fact] = shown.facts
            [bearing] = self._memory.chunk_fact_statuses([replace(shown, id=fact.chunk)])
            others = self._facts(other for other in bearing.beside if other.id != fact.id)
            record = self._drop_redundant_scope(compact_results.compact_fact(fact, now, whole=True))
            said = [text_format.format_fact(record), *text_format.format_fact_section(_BESIDE, others)]
            return McpToolReply({**record, **compact_results.without_empty_fields(facts=others)}, said)
        around, beside = self._passages([*shown.before, shown, *shown.after], None)
        place = len(shown.before)
        before, own, after = around[:place], around[place], around[place + 1 :]
        facts = list({fact["id"]: fact for fact in (*self._facts(shown.facts), *beside)}.values())
        said = [text_format.format_passage(own)]
        for heading, passages in (("Before it:", before), ("After it:", after)):
            said += [heading, *map(text_format.format_passage, passages)] if passages else []
        record = {**own, "facts": facts, **compact_results.without_empty_fields(before=before, after=after)}
        return McpToolReply(record, said + text_format.format_fact_section("Facts:", facts))

    def facts(self, given: arguments.McpFactsArguments) -> McpToolReply:
        def listed(retired: bool) -> list[Fact]:
            return self._memory.facts(given.query, given.subject, given.as_of, retired, limit=given.limit + 1)

        found = listed(given.retired)
        facts = self._facts(found[: given.limit])
        said = [f"As things stood at {text_format.quote_and_escape(given.as_of)}:"] if given.as_of and facts else []
        said += [text_format.format_fact(fact) for fact in facts] or [f"No such fact holds in {self._scope_phrase()}."]
        notes, more = [], len(found) > given.limit
        if more:
            notes.append(f"These are the first {given.limit}. For others, raise `limit` or give a query.")
        elif not (found or given.retired) and listed(True):
            notes.append("There are some that were replaced, ended or have gone stale. `retired` lists those.")
        asked = " ".join(filter(None, [given.subject, given.query]))
        return McpToolReply({"facts": facts, "more": more}, said, notes, asked or None)

    def changes(self, given: arguments.McpChangesArguments) -> McpToolReply:
        search = self._memory.find_changes(_SECONDS_FOR_CHANGES)
        found = self._memory.changes(given.since, seconds=0)
        changes = [compact_results.compact_change(one) for one in found[: given.limit]]
        for change in changes:
            self._drop_redundant_scope(change["old"]["source"]), self._drop_redundant_scope(change["new"]["source"])
        said = [line for change in changes for line in text_format.format_change(change)] or [
            f"No change was found in {self._scope_phrase()}."
        ]
        notes = [
            *search.notes,
            *(["Some new text has not been looked through yet. Call it again for more."] * bool(search.waiting)),
        ]
        if len(found) > given.limit:
            notes.append(f"These are the newest {given.limit}. For others, raise `limit`.")
        return McpToolReply({"changes": changes, "more": len(found) > given.limit}, said, notes)

    def remember(self, given: arguments.McpRememberArguments) -> McpToolReply:
        if given.attribute and not (given.subject or given.replaces):
            raise UsageError("Give the subject too: `we` for the project, `user` for the user, or a name.")
        verdicts = self._memory.remember(**given.model_dump())
        told = [compact_results.compact_verdict(verdict, self._clock.now()) for verdict in verdicts]
        for one in told:
            for fact in filter(
                None, (one.get("fact"), *one.get("retired", ()), *one.get("similar", ()), *one.get("doubted", ()))
            ):
                self._drop_redundant_scope(fact)
        said, notes = [line for one in told for line in text_format.format_verdict(one)], []
        said.append(f"Stored in the scope {DEFAULT_SCOPE if self._scope == 'all' else self._scope}.")
        others = self._other_slots(given.subject, verdicts) if given.subject else []
        if given.subject and others:
            said.append(text_format.format_other_slots(given.subject, others))
        if others or any(verdict.similar for verdict in verdicts):
            notes.append("If yours takes the place of one of those, call remember again with its id as `replaces`.")
        if any(verdict.action == "contest" for verdict in verdicts):
            notes.append("It stays contested until the user settles it. Tell the user.")
        if any(verdict.fact and verdict.fact.subject is None and not verdict.retired for verdict in verdicts):
            notes.append("This note replaced nothing. For a decision, pass subject, attribute and value.")
        return McpToolReply({"verdicts": told, **compact_results.without_empty_fields(others=others)}, said, notes)

    def forget(self, given: arguments.McpForgetArguments) -> McpToolReply:
        if not given.ids and given.matching is None:
            raise UsageError("Say what to forget: `ids` such as chunk_12 or fact_3, or a text as `matching`.")
        erasure = self._memory.forget(*given.ids, matching=given.matching, partial=given.partial, dry_run=given.dry_run)
        # The other counts would tell of the user's chats, and of what other assistants asked.
        counts = {name: erasure.counts[name] for name in ("chunks", "facts")}
        what = f"{format_count(counts['chunks'], 'chunk')} and {format_count(counts['facts'], 'fact')}"
        going = [] if erasure.erased else self._passages(erasure.chunks[:_MAX_ERASED_LISTED], given.matching or "")[0]
        revived = self._facts(erasure.revived[:_MAX_ERASED_LISTED])
        said = [
            f"{'Erased' if erasure.erased else 'This would erase'} {what}.",
            *map(text_format.format_passage, going),
        ]
        said += text_format.format_fact_section(
            "This holds again:" if erasure.erased else "This would hold again:", revived
        )
        notes = [f"Only the first {len(going)} are listed."] if 0 < len(going) < counts["chunks"] else []
        record = {
            "erased": erasure.erased,
            "counts": counts,
            **compact_results.without_empty_fields(chunks=going, revived=revived),
        }
        return McpToolReply(record, said, [*notes, *erasure.notes])

    def _other_slots(self, subject: str, verdicts: list[Verdict]) -> list[CompactRecord]:
        """A new slot may be an old one under a name that similarity misses, as "db engine" is for "database"."""
        new = verdicts[0].fact
        if verdicts[0].action != "add" or new is None or new.valid_until:
            return []
        given = {new.id, *(fact.id for fact in verdicts[0].similar)}
        held = self._memory.facts(subject=subject, limit=_MAX_SLOTS + len(given))
        others = [fact for fact in held if fact.id not in given and fact.scope == new.scope]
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
