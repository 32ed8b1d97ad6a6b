"""Records the events of one answer in order, and passes them to a callback."""

import threading
import time
from dataclasses import replace

from stilltrue.results.answers import (
    AnswerTextEvent,
    DownloadProgressEvent,
    EventCallback,
    ModelCallEvent,
    TokenUsage,
    TraceEvent,
)
from stilltrue.results.progress import Progress


class Trace:
    """Timestamps events. The callback is called by one thread at a time."""

    def __init__(self, callback: EventCallback | None) -> None:
        self.events: list[TraceEvent] = []
        self._callback = callback
        self._start = time.monotonic()
        self._lock = threading.Lock()

    def __call__(self, event: TraceEvent) -> None:
        with self._lock:
            event = replace(event, at=round(time.monotonic() - self._start, 3))
            if not isinstance(event, AnswerTextEvent | DownloadProgressEvent):
                self.events.append(event)
            if self._callback:
                self._callback(event)

    def report_download(self, step: Progress) -> None:
        self(DownloadProgressEvent(step.done, step.total))

    @property
    def model_calls(self) -> list[ModelCallEvent]:
        return [event for event in self.events if isinstance(event, ModelCallEvent)]

    @property
    def usage(self) -> TokenUsage:
        return sum((TokenUsage(1, call.input_tokens, call.output_tokens) for call in self.model_calls), TokenUsage())
