import pytest
from made_up_secrets import CARD, KEY, KEY_LINES, PRIVATE_KEY, leaks

from stilltrue.text.secrets.detector import find_secrets, mask_secrets

HEX = "9fceb02d0ae598e95dc970b74767f193"


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("push with {}, please", KEY),
        ("cut short: {}…", KEY[:20]),
        ("a rule that only gitleaks has: {}", "dapi" + HEX),
        ('mailgun = "{}"', "key-" + HEX),
        ("OPENAI_API_KEY={}", HEX),
        ("my api key is {}.", HEX),
        ("Authorization: Bearer {}", HEX),
        ("postgres://app:{}@db/shop", "sunflower"),
        ("DB_PASSWORD={}", "sunflower"),
        ("https://example.org/?access_token={}&page=2", HEX),
        ("Paid with {} today.", CARD),
        ("{}", CARD.replace(" ", "")),
        ("My card is {}", "4111 2222 3333 4444"),
        ("The wifi password is {}.", "sunflower"),
        ("The wifi password is {} and the gate is open.", "sunflower"),
        ("The password for the guest network is {}", "correct horse battery staple"),
        ('Her password is "{}", she says.', "two words"),
        ("**Password:** {}", "blue.whale"),
        ("Your temporary password:\n\n{}\n\nChange it soon.", "Tr0ub4dor&3"),
        ("I reset the password to {} last night.", "otter4471"),
        ("What's the password?\n{}", "otter4471"),
        ("I changed my password to {}.", "sunflower"),
        ("What's the password?\nIt's {}", "sunflower"),
        ("Log in with {} as the password.", "otter4471"),
        ("# Passwords\n\nRouter: {}", "sunflower"),
        ("Wifi: Harbour / {}", "otter4471"),
        ("Das WLAN-Passwort lautet {}.", "Sonnenblume"),
        ("the wifi is {}", "bluehorse"),
        ("Use {} to get on the network.", "kettledrum"),
        ("If it asks for a password, type {}.", "mongoose"),
        ("Dad switched the password over to {} on Sunday.", "marmalade"),
        ("I reset the password to {} last night.", "otter maple lantern meadow"),
        ("| site | user | password |\n|---|---|---|\n| gym | jd | {} |\n\nA | b | c | d | e", "tortoise"),
        ('site,Pass,note\n"Gym, Leeds",{},none', "tortoise"),
        ("ana@example.org / {}", "Lemon7tree"),
        ("db:\n  pass: {}", "s3cr3tPgPw"),
        ("The door code is {}.", "4821"),
        ("The PIN is {}.", "4821"),
        ('"The wifi password is {}\\nBye"', "otter4471"),
    ],
)
def test_a_secret_is_masked_and_nothing_beside_it(frame, secret):
    assert mask_secrets(frame.format(secret)) == frame.format("[removed]")


def test_a_word_is_a_password_in_reply_to_the_question_for_one():
    assert [mask_secrets("sunflower", asked) for asked in ("What's the password?", "Which flower?")] == [
        "[removed]",
        "sunflower",
    ]


def test_a_question_for_the_wifi_or_a_login_asks_for_its_password():
    assert mask_secrets("it's bluehorse", "what's the wifi?") == "it's [removed]"
    assert mask_secrets("ana and Lemon7tree", "send me the netflix login") == "ana and [removed]"
    assert mask_secrets("terrible", "how is the wifi?") == "terrible"


def test_a_private_key_is_masked_even_without_its_ends():
    for text in (PRIVATE_KEY, PRIVATE_KEY[:700], "\n".join(KEY_LINES[3:9])):
        assert not leaks(mask_secrets(text), *KEY_LINES)


@pytest.mark.parametrize(
    "text",
    [
        f"The password reset was fixed in commit {HEX}72d61af8.",
        f"cache_key={HEX}",
        f"sourcegraph has it at {HEX}72d61af8",
        "Idempotency-Key: 3f2b8c1e-7a4d-4e9b-b6c2-91d0e5a7f834",
        f"Your order {CARD.replace(' ', '')} has shipped.",
        "Order 114-3941689-8772232, tracking 1Z999AA10123456784",
        f"IBAN DE89 {CARD} 00",
        '"integrity": "sha512-R7dKq2Vx9LmZ4tBw8NcY1sHf6JpU3gEa5WoDR7dKq2Vx9LmZ4tBw8Nc=="',
        "The wifi password is on the fridge.",
        "The password is incorrect.",
        "The wifi is patchy upstairs.",
        "The wifi is down, so use ethernet to get on the network.",
        "Log in with Google.",
        "The hotel wifi was rubbish.",
        "| name | pass |\n|---|---|\n| Ana | yes |",
        "Give a name, password\nand address, please",
        "Check the email format and password strength.",
        "const login = async (req, res) => {",
        "I reset the password to regain access.",
        "Passwords are hashed with argon2id and must have 12+ characters.",
        "My password manager is Bitwarden.",
        "password = request.form['password']",
        "if not password:\n    return None",
        "API_KEY=your_api_key_here",
        "DB_PASSWORD=${DB_PASSWORD}",
        "max_tokens=4096, and the token is valid for 3600s",
    ],
)
def test_what_is_no_secret_stays(text):
    assert find_secrets(text) == []
