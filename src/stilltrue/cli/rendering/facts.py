"""Facts, verdicts and trails in a terminal."""

import shlex

from rich.text import Text

from stilltrue.cli.rendering import passages
from stilltrue.cli.rendering.terminal import one_line, say, struck
from stilltrue.facts.fact_text import sources_of
from stilltrue.results.facts import HOLDING, Alias, Fact, Shown, Step, Trail, Undone, Verdict
from stilltrue.results.projects import ProjectScope
from stilltrue.text.formatting import counted, written_day

MOST_SHOWN = 50
_TIERS = {"hot": "red", "warm": "yellow", "cold": "blue"}
_ACTIONS = {
    "add": "Added",
    "merge": "Known already",
    "supersede": "Replaced",
    "contest": "Contested",
    "coexist": "Added",
    "retract": "Retracted",
}


def fact(one: Fact, margin: str = "", *, reason: bool = True) -> None:
    is_over = one.status in ("superseded", "retracted")
    text = one_line(one.text)
    say(Text.assemble((one.id, "cyan"), "  ", struck(text) if is_over else text), margin)
    parts = [
        Text(
            "note" if one.subject is None else f"{one.subject} › {one.attribute}: {one.value[:80] if one.value else ''}"
        ),
        Text(_period(one)),
        Text(f"by {sources_of(one)}"),
        Text("" if one.scope == "personal" else f"scope {one.scope}"),
        Text("" if is_over else one.tier, _TIERS[one.tier]),
    ]
    margin += "  "
    say(Text(" · ", "dim").join(part for part in parts if part), margin)
    if one.status == "stale":
        say(Text(f"Stale: as of {written_day(one.confirmed)}, not confirmed since.", "red"), margin)
    elif one.status == "contested" and not one.doubts:
        against = f" by {', '.join(one.contested_by)}" if one.contested_by else ""
        say(Text(f"Contested{against}. {one.reason}", "yellow"), margin)
    elif is_over and reason:
        how = f"Superseded by {one.superseded_by}" if one.superseded_by else one.status.capitalize()
        say(Text(f"{how}. {one.reason}", "dim"), margin)
    if one.stale_from and one.status in HOLDING:
        dates = f"confirmed {written_day(one.confirmed)}, stale from {written_day(one.stale_from)}"
        say(Text(f"{one.freshness:.0%} fresh: {dates}.", "dim"), margin)
    for note in one.doubts:
        say(Text(f"It may have changed: “{one_line(note.text, 200)}” ({note.id})", "yellow"), margin)


def listing(found: list[Fact], most: int, as_of: str | None, retired: bool) -> None:
    if as_of:
        say(Text(f"As things stood at: {as_of}\n", "dim"))
    for one in found[:most]:
        fact(one)
        say()
    if not found:
        say("No facts." + ("" if retired else " --retired lists the stale and replaced ones too."))
    elif len(found) > most:
        say(Text(f"Showing the first {most}. See more with --limit, or narrow it with a query.", "dim"))


def shown(result: Shown) -> None:
    if result.id.kind != "fact":
        passages.shown(result)
    for one in result.facts:
        fact(one)


def learnt(given: list[Verdict]) -> None:
    """For review: each fact once, as it stands at the end, and what holds before what is history."""
    touched = {one.id: one for verdict in given for one in (*verdict.retired, verdict.fact) if one}
    if not touched:
        return say("No new facts were learnt.")
    observations: dict[str, list[str]] = {name: [] for name in touched}
    for verdict in given:
        for one in [verdict.fact] if verdict.fact else verdict.retired:
            observations[one.id].append(verdict.observation)
    say(Text(f"\nFrom your own words, {counted(len(touched), 'fact')}:\n", "bold"))
    for one in sorted(touched.values(), key=lambda one: one.status not in HOLDING):
        fact(one)
        if own := observations[one.id]:
            say(Text("Learnt as " + ", ".join(own[:5]) + ", …" * (len(own) > 5), "dim"), "  ")
    hint = "`stilltrue show fact_N` opens the message behind one, and `stilltrue undo observation_N` takes it back."
    return say(Text(f"\n{hint}", "dim"))


def verdicts(given: list[Verdict]) -> None:
    for verdict in given:
        doubted, similar = verdict.doubted, verdict.similar
        is_idle = verdict.action == "retract" and not verdict.retired
        say(Text.assemble(("Noted" if is_idle else _ACTIONS[verdict.action], "bold"), f". {verdict.reason}"))
        for old in verdict.retired:
            if not verdict.fact or old.id != verdict.fact.id:
                fact(old, "  ", reason=False)
        if new := verdict.fact:
            fact(new, "  ", reason=False)
            if new.status == "contested":
                say(
                    Text(f"`stilltrue confirm ID` settles it for {' or '.join([new.id, *new.contested_by])}.", "dim"),
                    "  ",
                )
            if doubted:
                say("This may have changed:", "  ")
                for other in doubted:
                    say(Text.assemble((other.id, "cyan"), "  ", one_line(other.text)), "    ")
                say(
                    Text(
                        f"`stilltrue confirm {new.id}` if it has, or `stilltrue confirm {doubted[0].id}` if not.", "dim"
                    ),
                    "  ",
                )
            if similar:
                say("Still holds, and may be about the same thing (`stilltrue retract ID` ends one):", "  ")
        else:
            for other in doubted:
                fact(other, "  ")
        for other in similar:
            say(Text.assemble((other.id, "cyan"), "  ", one_line(other.text)), "    ")


def stored_in(scope: str, project: ProjectScope) -> None:
    if scope == project.scope:
        return say(f"Stored in the scope {scope}, which this project's assistants see.")
    say(f"Stored in the scope {scope}, which this project's assistants do not see.")
    return say(Text(f"For them, use `stilltrue --scope {shlex.quote(project.scope)} remember`.", "dim"))


def trail(result: Trail) -> None:
    if result.fact is None:
        say("That statement makes no fact: it was undone, or it ended nothing. This is the history of its slot.\n")
    for one in result.history:
        fact(one, reason=False)
    if result.history:
        say()
    for step in result.steps:
        _step(step)


def undone(result: Undone) -> None:
    say(
        f"Voided {counted(len(result.voided), 'statement')}: {', '.join(result.voided)}."
        if result.voided
        else "Both hold."
    )
    for heading, changed in (("Holds again:", result.restored), ("Retired:", result.retired)):
        if changed:
            say(heading)
        for one in changed:
            fact(one, "  ")


def aliased(alias: Alias) -> None:
    is_own = alias.name.casefold() == alias.means.casefold()
    say(f"The {alias.part} “{alias.name}” " + ("stands on its own." if is_own else f"now means “{alias.means}”."))


def _period(one: Fact) -> str:
    start = written_day(one.valid_from)
    return f"{start} to {written_day(one.valid_until)}" if one.valid_until else f"since {start}"


def _step(step: Step) -> None:
    who = "you" if (step.source, step.trust) == ("user", "user") else step.source
    who += "" if step.trust == "user" else f" ({step.trust})"
    verb = {"retract": "retracted", "confirm": "confirmed", "void": "undid"}.get(step.act, "said")
    sure = f", {step.confidence:.0%} sure," if step.confidence < 1 else ""
    say(Text.assemble((written_day(step.time), "bold"), f"  {who}{sure} {verb} “{one_line(step.text)}”"))
    outcome = " ".join(filter(None, [step.action, step.fact]))
    say(Text(f"{outcome + ': ' if outcome else ''}{step.reason} ({step.id})", "dim"), "  ")
