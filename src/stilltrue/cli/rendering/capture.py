"""What `capture` prints."""

from rich.text import Text

from stilltrue.cli.rendering.terminal import format_datetime, print_dim, print_fields, print_table, print_wrapped
from stilltrue.results.screen import Frame, FrameDetails, RecordingGap, RecordingStatus, ScreenExclusion, ScreenTime
from stilltrue.text.formatting import format_count, format_duration

_MAX_WINDOWS, _MAX_GAPS, _BAR_WIDTH = 5, 5, 20
_ACTIVITY_LABELS = {
    "recording": "On",
    "idle": "On, but waiting while you are away",
    "locked": "On, but waiting while the screen is locked",
    "failing": "On, but failing",
}


def print_recording_started(_: RecordingStatus) -> None:
    print_wrapped("Recording the screen, without sound. Ctrl-C turns it off.")


def print_recording_state(result: RecordingStatus) -> None:
    if result.state == "paused":
        until = format_datetime(result.paused_until) if result.paused_until else "you run `stilltrue capture resume`"
        print_wrapped(f"Recording is paused until {until}.")
    elif result.state == "on":
        print_wrapped("Recording is on.")
    else:
        print_wrapped("Recording is off. `stilltrue capture` starts it.")


def status_rows(result: RecordingStatus) -> dict[str, str | None]:
    state = _ACTIVITY_LABELS.get(result.doing or "", "On, but no recorder is running")
    if result.state != "on":
        until = f" until {format_datetime(result.paused_until)}" if result.paused_until else ""
        state = result.state.capitalize() + until
    if result.waiting:
        state += f", with {format_count(result.waiting, 'frame')} to read"
    frames = None
    if result.last_frame:
        age = format_duration(max((result.now - result.last_frame).total_seconds(), 0))
        frames = f"{result.frames:,}, the last {age} ago. Pictures take {result.picture_bytes / 10**6:,.1f} MB"
    return {"Recording": state, "Frames": frames, "Gaps": "\n".join(map(_format_gap, result.gaps[-_MAX_GAPS:]))}


def print_status(result: RecordingStatus) -> None:
    exclusions = ", ".join(f"{rule.kind} {rule.pattern}" for rule in result.exclusions)
    print_fields(status_rows(result) | {"Excluded": exclusions})


def print_frames(frames: list[Frame]) -> None:
    for frame in frames:
        parts = filter(None, (format_datetime(frame.time), frame.app, frame.title, frame.url))
        print_wrapped(Text.assemble((frame.id, "cyan"), *(f" · {part}" for part in parts)))
    if not frames:
        print_wrapped("Nothing was recorded, since all that is on the screen is excluded or empty.")


def print_frame_details(frame: FrameDetails) -> None:
    print_frames([frame])
    print_fields({"Passages": ", ".join(frame.chunks) or "None, since its text was erased"})
    print_dim("--picture FILE saves the screenshot." if frame.has_picture else "The screenshot is no longer stored.")


def print_exclusions(rules: list[ScreenExclusion], *, has_new: bool) -> None:
    if rules:
        print_table([(Text(rule.kind, "bold"), Text(rule.pattern)) for rule in rules])
    print_dim("Password managers, private windows and stilltrue itself are always excluded.")
    if has_new:
        print_dim("What was recorded before stays. `stilltrue forget --app NAME` or `--matching` erases it.")


def print_screen_time(result: ScreenTime) -> None:
    if not result.apps:
        return print_wrapped("No time at the screen was recorded in that period.")
    table = [(Text(format_duration(result.seconds), "bold"), Text(""), Text("In all", "bold"))]
    for app in result.apps:
        bar = "█" * max(round(_BAR_WIDTH * app.seconds / result.apps[0].seconds), 1)
        table.append((Text(format_duration(app.seconds), "bold"), Text(bar, "cyan"), Text(app.app, "bold")))
        for window in app.windows[:_MAX_WINDOWS]:
            table.append((Text(format_duration(window.seconds)), Text(window.chunk, "dim"), Text(window.title or "")))
    print_table(table)
    if any(len(app.windows) > _MAX_WINDOWS for app in result.apps):
        print_dim(f"Showing the {_MAX_WINDOWS} longest windows of each app. --json lists more.")
    return None


def _format_gap(gap: RecordingGap) -> str:
    end = f"{gap.end:%H:%M}" if gap.end.date() == gap.start.date() else format_datetime(gap.end)
    return f"{format_datetime(gap.start)} to {end}: {gap.reason}"
