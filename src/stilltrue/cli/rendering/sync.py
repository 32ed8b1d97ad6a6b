"""What `sync` prints, and its rows in `status`."""

from stilltrue.cli.rendering.terminal import format_datetime, print_wrapped
from stilltrue.documents import sanitize_text
from stilltrue.results.sync import SyncDevice, SyncReport, SyncStatus
from stilltrue.text.formatting import format_count

_NO_OTHER_DEVICE = "No other device is here. If one should be, compare the remote in its `status`."


def print_sync_report(result: SyncReport) -> None:
    done = [
        f"took in {format_count(result.received, 'change')}" * bool(result.received),
        f"sent {format_count(result.sent, 'change')}" * bool(result.sent),
        f"erased {format_count(result.erased, 'item')} here" * bool(result.erased),
        f"rewrote {result.rewritten:,} of the remote's batches" * bool(result.rewritten),
    ]
    summary = ", ".join(filter(None, done)) or ("nothing could be taken in" if result.faults else "nothing is new")
    print_wrapped(f"{summary[0].upper()}{summary[1:]}.")
    others = ", ".join(sanitize_text(device.name) for device in result.devices if not device.is_this)
    if not result.faults:
        print_wrapped(
            sanitize_text(f"Through {result.remote}, {f'with {others}' if others else 'where no other device is yet'}.")
        )


def status_rows(result: SyncStatus | None) -> dict[str, str]:
    if result is None:
        return {"Sync": "Off (`stilltrue sync --remote DIR` sets it up)"}
    state = f"last at {format_datetime(result.last)}" if result.last else "not yet finished"
    state += ", failing" * bool(result.faults) + f", with {format_count(result.unsent, 'change')} to send" * bool(
        result.unsent
    )
    devices = [*map(_format_device, result.devices), *[_NO_OTHER_DEVICE] * (len(result.devices) == 1)]
    return {"Sync": sanitize_text(f"{result.remote}, {state}"), "Devices": "\n".join(devices)}


def _format_device(device: SyncDevice) -> str:
    sent = f", last sent {format_datetime(device.sent)}" if device.sent else ""
    return f"{sanitize_text(device.name)}{' (this one)' * device.is_this}{sent}"
