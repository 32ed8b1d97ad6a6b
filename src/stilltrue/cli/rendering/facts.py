"""Print facts, the outcome of `remember`, and the history that `why` shows."""

import shlex

from rich.text import Text

from stilltrue.cli.rendering import passages
from stilltrue.cli.rendering.terminal import one_line, print_dim, print_item, print_wrapped, strikethrough
from stilltrue.facts.fact_text import format_fact_sources
from stilltrue.observations import USER
from stilltrue.results.facts import (
    CURRENT_STATUSES,
    Alias,
    ChunkDetails,
    Fact,
    FactHistory,
    FactHistoryStep,
    UndoReport,
    Verdict,
)
from stilltrue.results.projects import ProjectScope
from stilltrue.text.formatting import format_count, format_day

MAX_FACTS_SHOWN = 50
_TIERS = {"hot": "red", "warm": "yellow", "cold": "blue"}
_ACTIONS = {"add": "Added", "coexist": "Added", "merge": "Known already", "supersede": "Replaced"}
_ACTIONS |= {"contest": "Contested", "retract": "Retracted"}


def print_fact(fact: Fact, margin: str = "", *, reason: bool = True, tier: bool = False, with_id: bool = True) -> None:
    is_retired = fact.status in ("superseded", "retracted")
    text = one_line(fact.text)
    shown = strikethrough(text) if is_retired else text
    if with_id:
        print_item(fact.id, shown, margin)
    else:
        print_wrapped(shown, margin)
    parts = [
        Text("note" if fact.subject is None else f"{fact.subject} › {fact.attribute}: {(fact.value or '')[:80]}"),
        Text(_format_period(fact)),
        Text(f"by {format_fact_sources(fact)}"),
        Text("" if fact.scope == "personal" else f"scope {fact.scope}"),
        Text("pinned" if fact.pinned else ""),
        Text("shared with every project" if fact.shared else ""),
        Text(f"{fact.tier} tier" if tier and not is_retired else "", _TIERS[fact.tier]),
    ]
    margin += "  "
    print_wrapped(Text(" · ", "dim").join(part for part in parts if part), margin)
    if fact.status == "stale":
        print_wrapped(Text(f"Stale: as of {format_day(fact.confirmed)}, not confirmed since.", "red"), margin)
    elif fact.status == "contested" and not fact.doubts:
        print_wrapped(Text(f"Contested. {fact.reason}", "yellow"), margin)
        for rival in fact.contested_by:
            print_item(rival, "(the conflicting fact)", margin + "  ")
    elif is_retired and reason:
        print_dim(f"{'Replaced' if fact.status == 'superseded' else 'Retracted'}. {fact.reason}", margin)
    if fact.stale_from and fact.status in CURRENT_STATUSES:
        dates = f"confirmed {format_day(fact.confirmed)}, stale from {format_day(fact.stale_from)}"
        print_dim(f"{fact.freshness:.0%} fresh: {dates}.", margin)
    for note in fact.doubts:
        print_wrapped(Text(f"It may have changed: “{one_line(note.text, 200)}” [[{note.id}]]", "yellow"), margin)


def print_facts(facts: list[Fact], max_shown: int, as_of: str | None, retired: bool) -> None:
    if as_of:
        print_dim(f"As things stood at: {as_of}\n")
    for fact in facts[:max_shown]:
        print_fact(fact)
        print_wrapped()
    if not facts:
        print_wrapped("No facts." + ("" if retired else " --retired lists the stale and replaced ones too."))
    elif len(facts) > max_shown:
        print_dim(f"Showing the first {max_shown}. See more with --limit, or narrow it with a query.")


def print_citation_details(result: ChunkDetails) -> None:
    if result.id.kind != "fact":
        passages.print_chunk_details(result)
    for fact in result.facts:
        print_fact(fact)


def print_learnt_facts(verdicts: list[Verdict]) -> None:
    """List the facts that an import learnt, each once in its final state, with the current ones first."""
    facts = {fact.id: fact for verdict in verdicts for fact in (*verdict.retired, verdict.fact) if fact}
    if not facts:
        return print_wrapped("No new facts were learnt.")
    # Undoing a replaced fact by its own id would undo its replacement, so list the statements' ids too.
    statement_ids: dict[str, list[str]] = {fact_id: [] for fact_id in facts}
    for verdict in verdicts:
        for fact in [verdict.fact] if verdict.fact else verdict.retired:
            statement_ids[fact.id].append(verdict.observation)
    print_wrapped(Text(f"\nLearnt {format_count(len(facts), 'fact')} from your own words:\n", "bold"))
    for fact in sorted(facts.values(), key=lambda fact: fact.status not in CURRENT_STATUSES):
        print_fact(fact)
        if ids := statement_ids[fact.id]:
            print_dim(f"to undo:  {'  '.join(ids[:5])}{'  …' if len(ids) > 5 else ''}", "  ")
    return print_dim("\n`stilltrue show ID` opens a fact, and `stilltrue undo ID` takes a statement back.")


def print_verdicts(verdicts: list[Verdict]) -> None:
    for verdict in verdicts:
        print_wrapped(_verdict_heading(verdict))
        for old in verdict.retired:
            if not verdict.fact or old.id != verdict.fact.id:
                print_fact(old, "  ", reason=False, with_id=False)
        if verdict.fact:
            _print_new_fact(verdict.fact, verdict)
        else:
            for other in verdict.doubted:
                print_fact(other, "  ")
        _print_fact_rows(verdict.similar)


def _verdict_heading(verdict: Verdict) -> Text:
    ended_nothing = verdict.action == "retract" and not verdict.retired
    action, replaced = "Noted" if ended_nothing else _ACTIONS[verdict.action], ""
    if verdict.action == "supersede" and len(verdict.retired) == 1 and (old := verdict.retired[0]).subject:
        whose = "your" if old.subject == USER else f"{old.subject}'s"
        replaced = f" {whose} {old.attribute}, {one_line(old.value or '', 80).rstrip('.')}"
    return Text.assemble((action, "bold"), f"{replaced}. {verdict.reason}")


def _print_new_fact(new: Fact, verdict: Verdict) -> None:
    print_fact(new, "  ", reason=False, with_id=new.status == "contested")
    if new.status == "contested":
        print_dim("To settle it, run `stilltrue confirm ID` on the fact that is true.", "  ")
    if verdict.doubted:
        print_wrapped("This may have changed:", "  ")
        _print_fact_rows(verdict.doubted)
        print_dim(f"If it has:  stilltrue confirm {new.id}", "  ")
        print_dim(f"If not:     stilltrue confirm {verdict.doubted[0].id}", "  ")
    if verdict.similar:
        print_wrapped("Similar facts that are still current (`stilltrue retract ID` ends one):", "  ")


def _print_fact_rows(facts: list[Fact]) -> None:
    for fact in facts:
        print_item(fact.id, one_line(fact.text), "    ")


def print_scope_notice(scope: str, project: ProjectScope) -> None:
    if scope == project.scope:
        return print_wrapped(f"Stored in the scope {scope}, which this project's assistants see.")
    print_wrapped(f"Stored in the scope {scope}, which this project's assistants do not see.")
    return print_dim(f"For them, use `stilltrue --scope {shlex.quote(project.scope)} remember`.")


def print_fact_history(result: FactHistory) -> None:
    if result.fact is None:
        print_wrapped("That statement was undone, or changed nothing. This is the history of its topic.\n")
    for fact in result.history:
        print_fact(fact, reason=False, tier=True)
    if result.history:
        print_wrapped()
    for step in result.steps:
        _print_history_step(step)


def print_undo_report(result: UndoReport) -> None:
    count = format_count(len(result.voided), "statement")
    print_wrapped(f"Took back {count}." if result.voided else "Both values are kept.")
    for heading, changed in (("Current again:", result.restored), ("No longer current:", result.retired)):
        if changed:
            print_wrapped(heading)
        for fact in changed:
            print_fact(fact, "  ")


def print_pinned(fact: Fact) -> None:
    print_wrapped(f"Pinned. It comes first in the brief of the scope {fact.scope}." if fact.pinned else "Not pinned.")
    print_fact(fact, "  ")


def print_shared(fact: Fact) -> None:
    print_wrapped("Shared. The assistants of every project are told it." if fact.shared else "Not shared.")
    print_fact(fact, "  ")


def print_alias(alias: Alias) -> None:
    is_removed = alias.name.casefold() == alias.means.casefold()
    outcome = "is separate again" if is_removed else f"now means “{alias.means}”"
    print_wrapped(f"The {alias.part} “{alias.name}” {outcome}.")


def _format_period(fact: Fact) -> str:
    start = format_day(fact.valid_from)
    return f"{start} to {format_day(fact.valid_until)}" if fact.valid_until else f"since {start}"


def _print_history_step(step: FactHistoryStep) -> None:
    who = "you" if (step.source, step.trust) == ("user", "user") else step.source
    who += "" if step.trust == "user" else f" ({step.trust})"
    verb = {"retract": "retracted", "confirm": "confirmed", "void": "undid"}.get(step.act, "said")
    sure = f", {step.confidence:.0%} sure," if step.confidence < 1 else ""
    print_wrapped(Text.assemble((format_day(step.time), "bold"), f"  {who}{sure} {verb} “{one_line(step.text)}”"))
    outcome = " ".join(filter(None, [step.action, step.fact]))
    print_dim(f"{outcome + ': ' if outcome else ''}{step.reason} ({step.id})", "  ")
