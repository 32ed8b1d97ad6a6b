"""What `capture` prints."""

from rich.text import Text

from stilltrue.cli.rendering.terminal import fields, grid, say, when
from stilltrue.results.screen import Exclusion, Frame, Gap, OpenedFrame, Recording, ScreenTime
from stilltrue.text.formatting import counted, written_length

_MOST_WINDOWS, _MOST_GAPS, _BAR = 5, 5, 20
_DOING = {"recording": "On", "idle": "On, and resting while you are away", "locked": "On, and resting while locked"}
_DOING |= {"failing": "On, but failing"}


def started(_: Recording) -> None:
    say("Recording the screen, without sound. Ctrl-C turns it off.")


def choice(result: Recording) -> None:
    if result.state == "paused":
        until = when(result.paused_until) if result.paused_until else "you run `stilltrue capture resume`"
        say(f"Recording is paused until {until}.")
    else:
        say("Recording is on." if result.state == "on" else "Recording is off. `stilltrue capture` starts it.")


def rows(result: Recording) -> dict[str, str | None]:
    state = _DOING.get(result.doing or "", "On, but no recorder is running")
    if result.state != "on":
        state = result.state.capitalize() + (f" until {when(result.paused_until)}" if result.paused_until else "")
    last = written_length(max((result.now - result.last_frame).total_seconds(), 0)) if result.last_frame else None
    return {
        "Recording": state + (f", with {counted(result.waiting, 'frame')} to read" if result.waiting else ""),
        "Frames": last
        and f"{result.frames:,}, the last {last} ago. Pictures take {result.picture_bytes / 10**6:,.1f} MB",
        "Gaps": "\n".join(map(_gap, result.gaps[-_MOST_GAPS:])),
    }


def status(result: Recording) -> None:
    own = ", ".join(f"{rule.kind} {rule.pattern}" for rule in result.exclusions)
    fields(rows(result) | {"Excluded": own})


def frames(found: list[Frame]) -> None:
    for one in found:
        parts = filter(None, (when(one.time), one.app, one.title, one.url))
        say(Text.assemble((one.id, "cyan"), *(f" · {part}" for part in parts)))
    if not found:
        say("Nothing was recorded, since all that is on the screen is excluded or empty.")


def frame(opened: OpenedFrame) -> None:
    frames([opened])
    say(f"It shows {', '.join(opened.chunks)}." if opened.chunks else "Its text was erased.")
    say(Text("--picture FILE saves its picture." if opened.has_picture else "Its picture is gone.", "dim"))


def exclusions(rules: list[Exclusion], *, has_new: bool) -> None:
    if rules:
        grid([(Text(rule.kind, "bold"), Text(rule.pattern)) for rule in rules])
    say(Text("Password managers, private windows and stilltrue itself are always excluded.", "dim"))
    if has_new:
        say(Text("What was recorded before stays. `stilltrue forget --app NAME` or `--matching` erases it.", "dim"))


def time(result: ScreenTime) -> None:
    if not result.apps:
        return say("No time at the screen was recorded in that period.")
    table = [(Text(written_length(result.seconds), "bold"), Text(""), Text("In all", "bold"))]
    for app in result.apps:
        bar = "█" * max(round(_BAR * app.seconds / result.apps[0].seconds), 1)
        table.append((Text(written_length(app.seconds), "bold"), Text(bar, "cyan"), Text(app.app, "bold")))
        for window in app.windows[:_MOST_WINDOWS]:
            table.append((Text(written_length(window.seconds)), Text(window.chunk, "dim"), Text(window.title or "")))
    grid(table)
    if any(len(app.windows) > _MOST_WINDOWS for app in result.apps):
        say(Text(f"Showing the {_MOST_WINDOWS} longest windows of each app. --json lists more.", "dim"))
    return None


def _gap(gap: Gap) -> str:
    end = f"{gap.end:%H:%M}" if gap.end.date() == gap.start.date() else when(gap.end)
    return f"{when(gap.start)} to {end}: {gap.reason}"
