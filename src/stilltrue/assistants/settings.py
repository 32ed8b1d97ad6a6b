"""The settings that turn off the capture of assistants' conversations."""

from stilltrue.settings import Setting

ASSISTANT_SETTINGS = {
    "assistants.capture": Setting("on", "Whether hooks store your conversations with assistants.", ("on", "off")),
    "assistants.capture_except": Setting("", "The scopes in which they store nothing. Separate several with commas."),
}
