"""Keep all the model calls of one answer or task, retries included, within a limit of calls and time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from stilltrue.models import tool_emulation
from stilltrue.models.chat import CallDeadline, ModelCapabilities, ModelError, ModelProvider, ModelReply, Prompt
from stilltrue.models.providers.catalog import ModelChoice
from stilltrue.results.answers import ModelCallEvent
from stilltrue.text.secrets.masker import SecretMasker

CallPurpose = Literal["summary", "route", "plan", "step", "answer", "facts", "act"]

_FAST_MODEL_PURPOSES: tuple[CallPurpose, ...] = ("summary", "route", "facts")
# The share of the time by which a call of each purpose must end. The rest is kept for later calls.
_DEADLINE_SHARES: dict[CallPurpose, float] = {
    "summary": 0.25,
    "route": 0.4,
    "plan": 0.5,
    "step": 0.6,
    "answer": 1,
    "facts": 1,
}
_DEADLINE_SHARES["act"] = 0.95
# Seconds before each retry, unless the provider names them.
_BACKOFF = (0.25, 1.0)
# Kept for checking and storing the answer: this share of the time, and a second at most.
_RESERVED_SHARE = 0.1
_CHARACTERS_PER_TOKEN = 4


class BudgetExceededError(ModelError):
    """The budget has no calls or no time left."""

    def __init__(self, setting: str) -> None:
        super().__init__("slow", f"The limit of {setting} was reached.")


@dataclass
class ActiveModel:
    """The chosen models, and what calls have shown that they lack. Shared between answers."""

    choice: ModelChoice
    provider: ModelProvider
    is_local: bool
    lacks: set[tuple[str, str]] = field(default_factory=set)
    """Pairs of a model's name and a fault, such as "no tools"."""

    def label(self, name: str | None = None) -> str:
        return f"{self.choice.provider}:{name or self.choice.name}"


def _adapt_prompt(prompt: Prompt, capabilities: ModelCapabilities) -> Prompt:
    if prompt.tools and not capabilities.tools:
        prompt = tool_emulation.emulate_tools(prompt)
    return tool_emulation.drop_schema(prompt) if prompt.schema and not capabilities.schema else prompt


class CallBudget:
    """Makes model calls and counts them against the limits. Thread-safe."""

    def __init__(
        self,
        model: ActiveModel,
        calls: int,
        seconds: float,
        report: Callable[[ModelCallEvent], None],
        of: str = "answer",
    ) -> None:
        """`of` is the group of settings that the limits came from: "answer" or "agent"."""
        self.model, self._settings_group = model, of
        self._paused_at: float | None = None
        self.stop = threading.Event()
        self.reserved_calls = 1
        """How many calls are reserved for writing the answer and the steps after it."""
        self.used = 0
        self.masker: SecretMasker | None = SecretMasker()
        """`None` if the model may see secrets."""
        self._max_calls, self._report = calls, report
        self._start, self._seconds = time.monotonic(), seconds - min(seconds * _RESERVED_SHARE, 1)
        self._not_before = 0.0
        self._failures: dict[str, ModelError] = {}
        self._lock = threading.Lock()

    @property
    def spare_calls(self) -> int:
        """The calls that are left for planning and searching."""
        return max(self._max_calls - self.reserved_calls - self.used, 0)

    def mask(self, text: str) -> str:
        """Mask the secrets that the model may not see. `call` does this, but do it too before cutting a text."""
        return self.masker.mask(text) if self.masker else text

    def seconds_left(self, purpose: CallPurpose) -> float:
        return self._limit(purpose).deadline - time.monotonic()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock while waiting for the user. Only one thread may pause at a time."""
        self._paused_at = since = time.monotonic()
        try:
            yield
        finally:
            self._start, self._paused_at = self._start + time.monotonic() - since, None

    def capabilities(self, purpose: CallPurpose) -> ModelCapabilities:
        name = self._model_name(purpose)
        if (
            (failed := self._failures.get(name))
            and purpose != "act"
            and (purpose != "answer" or failed.fault == "setup")
        ):
            raise failed
        try:
            known = self.model.provider.capabilities(name, self._limit(purpose))
        except ModelError as error:
            self._failures[name] = error
            raise
        tools, schema = ((name, fault) not in self.model.lacks for fault in ("no tools", "no schema"))
        return replace(known, tools=known.tools and tools, schema=known.schema and schema)

    def call(
        self,
        purpose: CallPurpose,
        prompt: Prompt,
        on_text: Callable[[str], None] | None = None,
        may_repeat: Callable[[], bool] = lambda: True,
    ) -> ModelReply:
        """Call the model, with retries. `may_repeat` can veto a retry, since a stream may have been partly shown."""
        name, waits = self._model_name(purpose), list(_BACKOFF)
        masked = tuple(replace(message, text=self.mask(message.text)) for message in prompt.messages)
        prompt = replace(prompt, messages=masked)
        while True:
            sent = _adapt_prompt(prompt, self.capabilities(purpose))
            self._reserve_call(purpose)
            try:
                reply = self._call_once(purpose, name, sent, on_text)
            except ModelError as error:
                if (error.fault == "no tools" and sent.tools) or (error.fault == "no schema" and sent.schema):
                    self.model.lacks.add((name, error.fault))
                elif self._schedule_retry(purpose, error, waits) and may_repeat():
                    del waits[0]
                else:
                    # Only the answer, or another part of a task, is worth another try after such a failure.
                    if error.fault in ("setup", "busy", "down"):
                        self._failures[name] = error
                    raise
            else:
                if prompt.tools and not reply.message.calls:
                    return replace(reply, message=tool_emulation.parse_tool_calls(reply.message))
                return reply

    def _schedule_retry(self, purpose: CallPurpose, error: ModelError, waits: list[float]) -> bool:
        """After a temporary failure, delay the next call, and return whether this call may be retried."""
        if error.fault not in ("busy", "down", "cut"):
            return False
        wait = error.wait if error.wait is not None else waits[0] if waits else 0
        self._not_before = max(self._not_before, time.monotonic() + wait)
        return bool(waits) and self._has_room(purpose)

    def _has_room(self, purpose: CallPurpose) -> bool:
        calls = self._max_calls - self.used if _DEADLINE_SHARES[purpose] == 1 else self.spare_calls
        return calls > 0 and max(self._not_before, time.monotonic()) < self._limit(purpose).deadline

    def _reserve_call(self, purpose: CallPurpose) -> None:
        with self._lock:
            if not self._has_room(purpose) or self.stop.is_set():
                if self._not_before >= self._limit(purpose).deadline and self._failures:
                    raise next(iter(self._failures.values()))
                raise BudgetExceededError(
                    f"{self._settings_group}.max_{'calls' if self.seconds_left(purpose) > 0 else 'seconds'}"
                )
            self.used += 1
        self.stop.wait(max(self._not_before - time.monotonic(), 0))

    def _call_once(
        self, purpose: CallPurpose, name: str, prompt: Prompt, on_text: Callable[[str], None] | None
    ) -> ModelReply:
        began, label = time.monotonic(), self.model.label(name)
        characters = len(prompt.system) + sum(len(message.text) for message in prompt.messages)
        prompt_tokens = characters // _CHARACTERS_PER_TOKEN
        deltas: list[str] = []

        def collect(delta: str) -> None:
            deltas.append(delta)
            if on_text:
                on_text(delta)

        try:
            reply = self.model.provider.chat(name, prompt, self._limit(purpose), on_text and collect)
        except Exception as error:
            # A stream that was broken off has been paid for, and no count of it comes.
            tokens = (prompt_tokens, len("".join(deltas)) // _CHARACTERS_PER_TOKEN) if deltas else (0, 0)
            failure = str(error) or "Stopped."
            self._report(ModelCallEvent(purpose, label, *tokens, failure, round(time.monotonic() - began, 3)))
            raise
        written = len(reply.message.text) + sum(len(call.arguments) for call in reply.message.calls)
        tokens = reply.input_tokens or prompt_tokens, reply.output_tokens or written // _CHARACTERS_PER_TOKEN
        self._report(ModelCallEvent(purpose, label, *tokens, None, round(time.monotonic() - began, 3)))
        return reply

    def _model_name(self, purpose: CallPurpose) -> str:
        return self.model.choice.fast_name if purpose in _FAST_MODEL_PURPOSES else self.model.choice.name

    def _limit(self, purpose: CallPurpose) -> CallDeadline:
        waited = 0 if (since := self._paused_at) is None else time.monotonic() - since
        return CallDeadline(self._start + waited + self._seconds * _DEADLINE_SHARES[purpose], self.stop)
