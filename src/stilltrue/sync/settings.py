"""The settings of sync."""

from stilltrue.settings import COUNT_FORMAT, Setting

SYNC_SETTINGS = {
    "sync.name": Setting("", "What other devices call this one, if not by its host name."),
    "sync.screen": Setting("off", "Whether screen text, and the answers that read it, are sent.", ("off", "on")),
    "sync.seconds": Setting("60", "How often `serve` syncs.", form=COUNT_FORMAT),
}
