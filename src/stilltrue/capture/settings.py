"""The settings of the screen recorder."""

from stilltrue.settings import COUNT_FORMAT, DAYS_FORMAT, Setting

CAPTURE_SETTINGS = {
    "capture.cpu_percent": Setting(
        "10", "The share of one core that recording may take, over time.", form=COUNT_FORMAT
    ),
    "capture.idle_minutes": Setting(
        "5", "Recording rests after this long without a key or the mouse.", form=COUNT_FORMAT
    ),
    "capture.on_battery": Setting("wait", "Whether frames `wait` for mains power, or are `read`.", ("wait", "read")),
    "capture.picture_days": Setting("90", "How long a frame's picture is kept. Its text stays.", form=DAYS_FORMAT),
    "capture.picture_mb": Setting("4000", "The most disk for pictures. The oldest go first.", form=COUNT_FORMAT),
}
