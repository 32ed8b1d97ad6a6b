"""Write the server's OpenAPI description to `generated/`, where `npm run types` turns it into TypeScript."""

import json
from pathlib import Path

from stilltrue.server.app import create_api

if __name__ == "__main__":
    folder = Path(__file__).with_name("generated")
    folder.mkdir(exist_ok=True)
    (folder / "openapi.json").write_text(json.dumps(create_api().openapi()), encoding="utf-8")
