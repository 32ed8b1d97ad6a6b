"""What `sync` prints, and its rows in `status`."""

from stilltrue.cli.rendering.terminal import say, when
from stilltrue.documents import plain
from stilltrue.results.sync import Device, Synced, SyncStatus
from stilltrue.text.formatting import counted

_ALONE = "No other device is here. If one should be, compare the remote in its `status`."


def outcome(result: Synced) -> None:
    done = [
        f"took in {counted(result.received, 'change')}" * bool(result.received),
        f"sent {counted(result.sent, 'change')}" * bool(result.sent),
        f"erased {counted(result.erased, 'item')} here" * bool(result.erased),
        f"rewrote {result.rewritten:,} of the remote's batches" * bool(result.rewritten),
    ]
    summary = ", ".join(filter(None, done)) or ("nothing could be taken in" if result.faults else "nothing is new")
    say(f"{summary[0].upper()}{summary[1:]}.")
    others = ", ".join(plain(device.name) for device in result.devices if not device.is_this)
    if not result.faults:
        say(plain(f"Through {result.remote}, {f'with {others}' if others else 'where no other device is yet'}."))


def rows(result: SyncStatus | None) -> dict[str, str]:
    if result is None:
        return {"Sync": "Off (`stilltrue sync --remote DIR` sets it up)"}
    state = f"last at {when(result.last)}" if result.last else "not yet finished"
    state += ", failing" * bool(result.faults) + f", with {counted(result.unsent, 'change')} to send" * bool(
        result.unsent
    )
    devices = [*map(_device, result.devices), *[_ALONE] * (len(result.devices) == 1)]
    return {"Sync": plain(f"{result.remote}, {state}"), "Devices": "\n".join(devices)}


def _device(device: Device) -> str:
    sent = f", last sent {when(device.sent)}" if device.sent else ""
    return f"{plain(device.name)}{' (this one)' * device.is_this}{sent}"
