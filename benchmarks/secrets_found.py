"""How often the detector of secrets finds made-up ones, how often it fires on other text, and what it costs."""

import random
import re
import string
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from corpora import DATA, read_lines, table

from stilltrue import Memory
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER, find_secrets, mask_secrets

draw = random.Random(19)
EACH = 40
LETTERS, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
WORDS = "otter maple harbour velvet lantern pickle meadow copper walrus juniper saffron tundra".split()


def some(characters: str, count: int) -> str:
    return "".join(draw.choices(characters, k=count))


def card(start: str = "4", length: int = 16) -> str:
    body = start + some(string.digits, length - len(start) - 1)
    total = sum(sum(divmod(int(figure) * (2 - place % 2), 10)) for place, figure in enumerate(reversed(body)))
    return body + str(-total % 10)


def grouped(figures: str, gap: str) -> str:
    return gap.join(figures[start : start + 4] for start in range(0, len(figures), 4))


Makers = list[Callable[[], str]]
KEYS: Makers = [
    lambda: "ghp_" + some(LETTERS, 36),
    lambda: "github_pat_" + some(LETTERS, 22) + "_" + some(LETTERS, 59),
    lambda: "glpat-" + some(LETTERS, 20),
    lambda: "AKIA" + some(string.ascii_uppercase + "234567", 16),
    lambda: "AIza" + some(LETTERS + "_-", 35),
    lambda: "sk-ant-api03-" + some(LETTERS + "_-", 93) + "AA",
    lambda: "sk-proj-" + some(LETTERS + "_-", 48),
    lambda: "sk_live_" + some(LETTERS, 24),
    lambda: f"xoxb-{some(string.digits, 12)}-{some(string.digits, 12)}-{some(LETTERS, 24)}",
    lambda: "hf_" + some(string.ascii_letters, 34),
    lambda: "dop_v1_" + some(HEX, 64),
    lambda: f"SG.{some(LETTERS, 22)}.{some(LETTERS, 43)}",
    lambda: f"eyJ{some(LETTERS, 30)}.eyJ{some(LETTERS, 60)}.{some(LETTERS, 43)}",
]
UNPREFIXED: Makers = [lambda: some(HEX, 32), lambda: some(LETTERS, 32), lambda: some(LETTERS + "+/", 40)]
CARDS: Makers = [card, lambda: grouped(card("53"), " "), lambda: grouped(card(), "-"), lambda: card("37", 15)]
MIXED: Makers = [
    lambda: draw.choice(WORDS) + some(string.digits, 2),
    lambda: draw.choice(WORDS).title() + some(string.digits, 4) + "!",
    lambda: "-".join(draw.sample(WORDS, 2)) + "-" + some(string.digits, 2),
    lambda: some(string.ascii_lowercase, 3) + some(string.digits, 1) + some(LETTERS + "#&!", 7) + "x",
]
PLAIN: Makers = [lambda: draw.choice(WORDS), lambda: " ".join(draw.sample(WORDS, 4))]
ANYWHERE = ["Use {} for now.", "here you go: {}", '{{"value": "{}"}}', "It fails with `{}`, why?"]
NAMED = ["API_KEY={}", 'client_secret: "{}"', "My access token is {}.", "Authorization: Bearer {}", "redis://app:{}@db"]
STATED = [
    *("The wifi password is {}.", "Password: {}", "The password for the guest network is {}", "pw: {}"),
    *("We changed it, so the password is now {}.", "Das Kennwort lautet {}.", "La contraseña es {}"),
]
IN_PASSING = [
    *("I reset the password to {} last night.", "What's the password?\n{}", "# Passwords\n\nRouter: {}"),
    *("Wifi: Harbour / {}", "log in with {} as the password", "Use {} to get on the network."),
]
SECRETS = {
    "Keys of known services": (KEYS, ANYWHERE),
    "Other keys, after a name": (UNPREFIXED, NAMED),
    "Other keys, with no name": (UNPREFIXED, ANYWHERE),
    "Card numbers": (CARDS, ANYWHERE),
    "Passwords with figures, stated": (MIXED, STATED),
    "Passwords of plain words, stated": (PLAIN, STATED),
    "Passwords with figures, in passing": (MIXED, IN_PASSING),
    "Passwords of plain words, in passing": (PLAIN, IN_PASSING),
}
OTHERS: dict[str, tuple[Makers, list[str]]] = {
    "Hashes and commit ids": (
        [lambda: some(HEX, 7), lambda: some(HEX, 40), lambda: some(HEX, 64)],
        [*ANYWHERE, "Fixed the password reset in {}.", "cache_key={}", "sha256:{}"],
    ),
    "UUIDs": ([lambda: str(uuid.UUID(int=draw.getrandbits(128)))], [*ANYWHERE, "Idempotency-Key: {}"]),
    "Order numbers": (
        [
            lambda: some(string.digits, 16),
            lambda: "-".join(some(string.digits, count) for count in (3, 7, 7)),
            lambda: "1Z" + some(string.ascii_uppercase + string.digits, 16),
        ],
        ["Your order {} has shipped.", "Order number: {}", "Tracking no. {}", "Refund for #{}", "It came as {}."],
    ),
}


def share_found(makers: Makers, frames: list[str], *, wholly: bool) -> tuple[int, float]:
    cases = [(frame, make()) for make in makers for frame in frames for _ in range(EACH)]
    found = 0
    for frame, value in cases:
        start, secrets = frame.format(value).index(value), find_secrets(frame.format(value))
        found += (
            any(one.start <= start and one.end >= start + len(value) for one in secrets) if wholly else bool(secrets)
        )
    return len(cases), 100 * found / len(cases)


def sentences_found() -> list[list[object]]:
    lines = Path(__file__).with_name("passwords_in_passing.txt").read_text(encoding="utf-8").splitlines()
    lines, rows = [line.replace("\\n", "\n") for line in lines if not line.startswith("#")], []
    for name, part in (("Used for tuning", lines[::2]), ("Only scored", lines[1::2])):
        found, flagged = [], []
        for line in part:
            left, values = mask_secrets(re.sub("[«»]", "", line)), re.findall("«(.*?)»", line)
            if values:
                found.append(
                    SECRET_PLACEHOLDER in left and not any(word in left for value in values for word in value.split())
                )
            else:
                flagged.append(SECRET_PLACEHOLDER in left)
        rows.append([name, len(found), sum(found), len(flagged), sum(flagged)])
    return rows


def main() -> None:
    table(["sentences", "with a plain password", "found", "with none", "flagged"], sentences_found())
    table(
        ["made-up secrets", "cases", "found whole, %"], [[n, *share_found(*c, wholly=True)] for n, c in SECRETS.items()]
    )
    table(["not secrets", "cases", "flagged, %"], [[n, *share_found(*c, wholly=False)] for n, c in OTHERS.items()])
    rows, every = [], []
    for name in ("beam", "lives", "locomo", "longmemeval", "xquad"):
        paths = [path for path in sorted((DATA / name).glob("*.jsonl")) if "questions" not in path.name]
        records = [record for path in paths for record in read_lines(path)]
        every += records[:2000]
        began = time.process_time()
        found = [(record["text"], find_secrets(record["text"])) for record in records]
        seconds, size = time.process_time() - began, sum(len(text) for text, _ in found) / 1e6
        values = Counter(text[one.start : one.end] for text, secrets in found for one in secrets)
        rows.append([name, len(records), size, sum(bool(secrets) for _, secrets in found), len(values), size / seconds])
        if "--list" in sys.argv:
            print(name, dict(values))
    table(["corpus", "records", "MB", "records flagged", "distinct values", "MB a second"], rows)
    with tempfile.TemporaryDirectory() as home, Memory(home) as memory:
        began = time.process_time()
        memory.add(every, embed=False)
        whole, began = time.process_time() - began, time.process_time()
    for record in every:
        find_secrets(record["text"])
    print(f"The detector takes {(time.process_time() - began) / whole:.0%} of an import without embedding.")


if __name__ == "__main__":
    main()
