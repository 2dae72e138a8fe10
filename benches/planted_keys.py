"""Plants newly made keys of every kind that `pii` finds in real code, logs and JSON."""

import base64
import json
import random
import string
import subprocess
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from detect_secrets.core.scan import scan_file
from detect_secrets.settings import default_settings

KEYS_OF_EACH_KIND = 300
HOST_LINES = 60
RNG = random.Random(0)
ALPHANUMERIC = string.ascii_letters + string.digits

# Each maker returns the text to plant, and the parts of it that must go.
Made = tuple[str, list[str]]


def chars(count: int, alphabet: str = ALPHANUMERIC) -> str:
    return "".join(RNG.choices(alphabet, k=count))


@cache
def pem(variant: int, is_encrypted: bool) -> str:
    algorithm = [["RSA"], ["EC", "-pkeyopt", "ec_paramgen_curve:P-256"], ["ED25519"]][variant % 3]
    key = subprocess.run(["openssl", "genpkey", "-algorithm", *algorithm], capture_output=True, check=True).stdout
    flags = ["-traditional"] * (variant % 2 == 0 and variant % 3 < 2) + ["-aes128", "-passout", "pass:x"] * is_encrypted
    return subprocess.check_output(["openssl", "pkey", *flags], input=key).decode().strip()


def private_key(is_encrypted: bool = False, edit: Callable[[str], str] = str) -> Made:
    key = pem(RNG.randrange(18), is_encrypted)
    text = edit(key)
    return text, [line[-12:] for line in key.splitlines() if line and ":" not in line and "-" not in line]


def cut_short(key: str) -> str:
    lines = key.splitlines()
    cut = RNG.randrange(2, len(lines))
    return "\n".join(RNG.choice([[*lines[:cut], "[truncated]"], ["[truncated]", *lines[cut - 1 :]]]))


def commented(key: str) -> str:
    marker = RNG.choice(["# ", "// ", " * ", "-- ", "> ", "; "])
    return "\n".join(marker + line for line in key.splitlines())


def token() -> Made:
    url_safe = ALPHANUMERIC + "-_"
    claims = [base64.urlsafe_b64encode(json.dumps({"sub": chars(20)}).encode()).decode().rstrip("=") for _ in "ab"]
    prefix, body = RNG.choice(
        [
            ("AKIA", chars(16, string.ascii_uppercase + "234567")),
            ("ghp_", chars(36)),
            ("github_pat_", f"{chars(22)}_{chars(59)}"),
            ("glpat-", chars(20, url_safe)),
            ("xoxb-", f"{chars(12, string.digits)}-{chars(12, string.digits)}-{chars(24)}"),
            ("AIza", chars(35, url_safe)),
            ("sk_live_", chars(24)),
            ("sk-proj-", chars(80, url_safe)),
            ("sk-ant-api03-", chars(93, url_safe)),
            ("hf_", chars(34, string.ascii_letters)),
            ("npm_", chars(36)),
            ("pypi-AgEIcHlwaS5vcmc", chars(100, url_safe)),
            ("SG.", f"{chars(22, url_safe)}.{chars(43, url_safe)}"),
            (".".join([*claims, ""]), chars(43, url_safe)),
        ]
    )
    return prefix + body, [body[-12:]]


def escaped_token() -> Made:
    text, secret = token()
    return RNG.choice(["out:\\n", "out:\\t", "next%3D", "a%20", "\\u003e", "\\x1b[32m"]) + text, secret


def password() -> str:
    chosen = RNG.choice(["Summer", "dragon", "Marigold", "letmein"]) + chars(RNG.randint(2, 4), string.digits)
    return RNG.choice([chosen, chosen + "!", chars(RNG.randint(12, 24)), chars(6) + chars(1, "!@#*") + chars(7)])


def named_key() -> Made:
    keys = [
        "api_key",
        "apiKey",
        "client_secret",
        "SecretAccessKey",
        "aws_secret_access_key",
        "AUTH_TOKEN",
        "SECRET_KEY",
    ]
    generated = [chars(32), chars(40, ALPHANUMERIC + "+/"), chars(32, "0123456789abcdef")]
    generated += [str(uuid.UUID(int=RNG.getrandbits(128))), chars(20, string.ascii_lowercase + string.digits)]
    name, value = RNG.choice(keys), RNG.choice(generated)
    if RNG.random() < 0.3:
        name, value = RNG.choice(["password", "DB_PASSWORD", "passwd", "smtpPassword"]), password()
    form = RNG.choice(['{} = "{}"', "{}: '{}'", '"{}": "{}"', "--{}={}", "https://example.org/a?{}={}&b=1"])
    return form.format(name, value), [value]


def url_password() -> Made:
    value = quote(password(), safe="!*")
    return f"{RNG.choice(['postgres', 'https', 'mongodb+srv', 'amqp'])}://deploy:{value}@db.example.org/app", [value]


KINDS: dict[str, Callable[[], Made]] = {
    "Private key": private_key,
    "Encrypted private key": lambda: private_key(is_encrypted=True),
    "Private key, cut short": lambda: private_key(edit=cut_short),
    "Private key in a comment": lambda: private_key(edit=commented),
    "Token with a prefix": token,
    "Token after an escape": escaped_token,
    "Key or password with a name": named_key,
    "Password in a URL": url_password,
}


@dataclass
class Planted:
    kind: str
    file: str
    text: str
    secret_parts: list[str]
    # Counts from 1, as detect-secrets does.
    lines: range

    def is_gone_from(self, cleaned: str) -> bool:
        return not any(part in cleaned for part in self.secret_parts if len(part) >= 6)


def plant(code: dict[str, str], log: str, json_documents: list[str]) -> list[Planted]:
    sources = [(id, text) for id, text in code.items() if len(text) < 5000]
    json_documents = [text for text in json_documents if len(text) < 5000]
    log_lines = log.splitlines()
    planted = []
    for kind, make in KINDS.items():
        for number in range(KEYS_OF_EACH_KIND):
            text, parts = make()
            if number % 3 == 0:
                file, before = RNG.choice(sources)
                literal = f'"""{text}"""' if file.endswith(".py") else json.dumps(text)
                before, middle, after = before + "\n", f"sample = {literal}", "\n"
            elif number % 3 == 1:
                start = RNG.randrange(len(log_lines) - HOST_LINES)
                before, after = (
                    "\n".join(log_lines[at : at + HOST_LINES // 2]) for at in (start, start + HOST_LINES // 2)
                )
                file, middle, after = "server.log", f" output: {text}", f"\n{after}"
            else:
                file, before, middle = "data.json", f'{{"data": {RNG.choice(json_documents)},\n', json.dumps(text)
                middle, after = f'"output": {middle}', "}"
            first = before.count("\n") + 1
            lines = range(first, first + middle.count("\n") + 1)
            planted.append(Planted(kind, Path(file).name, before + middle + after, parts, lines))
    return planted


def found_by_detect_secrets(planted: list[Planted]) -> list[bool]:
    """A report of anything on any of a key's lines counts."""
    found = []
    with tempfile.TemporaryDirectory() as folder, default_settings() as settings:
        # This filter would send each key to its service.
        settings.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
        for key in planted:
            file = Path(folder, f"planted{Path(key.file).suffix}")
            file.write_text(key.text)
            found.append(any(secret.line_number in key.lines for secret in scan_file(str(file))))
    return found
