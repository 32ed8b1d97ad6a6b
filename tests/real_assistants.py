"""Run Codex or Gemini CLI for one prompt, in a network namespace that holds only a scripted model.

`converse` starts this file inside the namespace, where it serves the model, runs the assistant and prints the requests.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from servers.json_service import JsonService, Reply

PROGRAMS = Path(__file__).parents[1] / ".assistants" / "node_modules" / ".bin"
REPLY = "Understood."


def is_available():
    return (PROGRAMS / "codex").exists() and all(map(shutil.which, ("bwrap", "node")))


def converse(assistant, user, folder, prompt):
    """Return what the assistant sent its model, as JSON text. `user` is its home folder."""
    environment = {"HOME": str(user), "PATH": f"{Path(shutil.which('node')).resolve().parent}:/usr/bin:/bin"}
    environment |= {name: os.environ[name] for name in ("HF_HOME", "PYTHONPATH") if name in os.environ}
    isolated = [shutil.which("bwrap"), "--dev-bind", "/", "/", "--unshare-net", sys.executable, __file__]
    done = subprocess.run([*isolated, assistant, prompt], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class ScriptedModel(JsonService):
    def answer(self, request):
        if request.path.endswith("/responses"):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
            events = [{"type": "response.output_item.done", "item": item}]
            events.append({"type": "response.completed", "response": {"id": "1"}})
        else:
            events = [
                {"candidates": [{"content": {"role": "model", "parts": [{"text": REPLY}]}, "finishReason": "STOP"}]}
            ]
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return Reply(200, body.encode(), {"Content-Type": "text/event-stream"})


def main(assistant, prompt):
    with ScriptedModel() as model:
        if assistant == "codex":
            provider = f'model_providers.scripted={{name="scripted", base_url="{model.url}", wire_api="responses"}}'
            # A user trusts each hook in Codex's own screen. Here the only hooks are those under test.
            options = ["exec", "--dangerously-bypass-hook-trust", "-c", provider, "-c", "model_provider=scripted"]
        else:
            options = ["-m", "gemini-2.5-flash", "-p"]
            settings = Path.home() / ".gemini" / "settings.json"
            chosen = {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
            }
            settings.write_text(json.dumps(json.loads(settings.read_text()) | chosen))
            os.environ.update(
                GEMINI_API_KEY="made-up", GOOGLE_GEMINI_BASE_URL=model.url, GEMINI_CLI_TRUST_WORKSPACE="true"
            )
        command = [PROGRAMS / assistant, *options, prompt]
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True, timeout=120)
    print(json.dumps([request.body for request in model.requests]))


if __name__ == "__main__":
    main(*sys.argv[1:])
