"""What `sync` prints, and its rows in `status`."""

from stilltrue.cli.rendering.terminal import format_datetime, print_wrapped
from stilltrue.documents import sanitize_text
from stilltrue.results.sync import SyncDevice, SyncReport, SyncStatus
from stilltrue.text.formatting import format_count

_NO_OTHER_DEVICE = "No other device is here. If one should be, compare the remote in its `status`."


def print_sync_report(result: SyncReport) -> None:
    clauses = (
        (result.received, f"received {format_count(result.received, 'change')}"),
        (result.sent, f"sent {format_count(result.sent, 'change')}"),
        (result.erased, f"erased {format_count(result.erased, 'item')} here"),
        (result.rewritten, f"rewrote {format_count(result.rewritten, 'file')} on the remote"),
    )
    nothing = "nothing could be received" if result.faults else "nothing is new"
    summary = ", ".join(clause for count, clause in clauses if count) or nothing
    print_wrapped(f"{summary[0].upper()}{summary[1:]}.")
    if not result.faults:
        others = ", ".join(sanitize_text(device.name) for device in result.devices if not device.is_this)
        peers = f" with {others}" if others else ". No other device has joined yet"
        print_wrapped(sanitize_text(f"Synced through {result.remote}{peers}."))


def status_rows(result: SyncStatus | None) -> dict[str, str]:
    if result is None:
        return {"Sync": "Off (`stilltrue sync --remote DIR` sets it up)"}
    state = f"last at {format_datetime(result.last)}" if result.last else "not yet finished"
    if result.faults:
        state += ", failing"
    if result.unsent:
        state += f", with {format_count(result.unsent, 'change')} to send"
    devices = [_format_device(device) for device in result.devices]
    if len(devices) == 1:
        devices.append(_NO_OTHER_DEVICE)
    return {"Sync": sanitize_text(f"{result.remote}, {state}"), "Devices": "\n".join(devices)}


def _format_device(device: SyncDevice) -> str:
    sent = f", last sent {format_datetime(device.sent)}" if device.sent else ""
    return f"{sanitize_text(device.name)}{' (this one)' if device.is_this else ''}{sent}"
