"""The types for prompts, replies and errors that all language model providers share."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from stilltrue.errors import StilltrueError

JsonSchema = Mapping[str, Any]
ModelErrorKind = Literal["setup", "busy", "down", "cut", "slow", "too long", "no tools", "no schema", "refused"]


class ModelError(StilltrueError):
    """A call failed. `fault` says what may help.

    | setup               | a change by the user: a key, a name, an address, a missing program |
    | busy, down, cut     | the same call again, after `wait` seconds if the provider named them |
    | too long            | a shorter prompt |
    | no tools, no schema | asking for it in the prompt's own words |
    | slow, refused       | nothing, for this call |
    """

    def __init__(self, fault: ModelErrorKind, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        self.wait = wait


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: JsonSchema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be broken."""


@dataclass(frozen=True)
class PromptMessage:
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    """The calls that an assistant's message makes, or the single call that a tool's message answers."""
    native: object = field(default=None, compare=False)
    """The reply in the SDK's own form. Some providers require their signed reasoning to be sent back."""


@dataclass(frozen=True)
class Prompt:
    system: str
    messages: tuple[PromptMessage, ...]
    max_tokens: int
    """The limit for the visible reply. A provider adds room for a model that reasons first."""
    tools: tuple[ToolSpec, ...] = ()
    schema: JsonSchema | None = None
    """If set, the reply must be a JSON object of this shape."""
    is_greedy: bool = False
    """Take the likeliest token each time. Only for a local model, since some hosted ones refuse a temperature."""


@dataclass(frozen=True)
class ModelReply:
    message: PromptMessage
    input_tokens: int | None
    output_tokens: int | None
    """`None` where the provider does not count."""
    is_whole: bool = True
    """False if the reply was cut off at `max_tokens`."""


@dataclass(frozen=True)
class ModelCapabilities:
    tools: bool = True
    schema: bool = True
    context: int | None = None
    """The token limit for prompt and reply together, if known."""


@dataclass(frozen=True)
class CallDeadline:
    """A call ends as `slow` at this `time.monotonic()`, or soon after `stop` is set, whatever the server does."""

    deadline: float
    stop: threading.Event = field(default_factory=threading.Event)


class ModelProvider(Protocol):
    """Thread-safe. Every failure is a `ModelError` that names the fix and holds no key."""

    def chat(
        self, model: str, prompt: Prompt, limit: CallDeadline, on_text: Callable[[str], None] | None = None
    ) -> ModelReply:
        """Make exactly one request. `on_text` gets the streamed text, without reasoning, in the caller's thread."""
        ...

    def capabilities(self, model: str, limit: CallDeadline) -> ModelCapabilities:
        """Find out what the model supports without calling it, and load whatever a call will need."""
        ...

    def list_models(self) -> list[str]: ...

    def validate(self, model: str) -> None:
        """Check the key, the address and the model's name, without spending a token."""
        ...

    def close(self) -> None: ...
