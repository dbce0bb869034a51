"""Credentials that can be recognised by their shape alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class KeyFormat:
    """`issuers` are the domains that such a key is meant to be sent to."""

    name: str
    prefixes: tuple[str, ...]
    rest: str
    issuers: tuple[str, ...] = ()
    # Any site may hand these out, and ask for them back as a credential.
    any_issuer: bool = False
    # Public pages hold such keys on purpose.
    published: bool = False

    def is_issuer(self, host: str) -> bool:
        return any(host == issuer or host.endswith("." + issuer) for issuer in self.issuers)


@dataclass(frozen=True, slots=True)
class KeyMatch:
    start: int
    end: int
    format: KeyFormat


# Keeps slugs such as "sk-hynix-reports-record-quarterly-profit" from passing for keys.
_MIXED = r"(?=[\w-]{0,80}[A-Z])(?=[\w-]{0,80}[0-9][A-Za-z])"
_GITHUB = ("github.com", "githubusercontent.com", "ghcr.io")
_GOOGLE = ("google.com", "googleapis.com", "gstatic.com")

JWT = KeyFormat(
    "JSON web token",
    ("eyJ",),
    r"[\w-]{8,2000}+\.[\w-]{2,}+\.[\w-]*(?:\.[\w-]+\.[\w-]+)?",
    any_issuer=True,
    published=True,
)
AWS_KEY_ID = KeyFormat(
    "AWS access key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])", ("amazonaws.com", "amazon.com", "api.aws")
)
GOOGLE_API_KEY = KeyFormat("Google API key", ("AIza",), r"[\w-]{35}", _GOOGLE, published=True)
PRIVATE_KEY = KeyFormat(
    "private key",
    ("-----BEGIN",),
    r"[A-Z +]{1,20}PRIVATE[ +]KEY(?:[ +]BLOCK)?-----(?:[\w\s+/=:,\\]|-(?!----))*+(?:-----END[A-Z +]{1,40}-----)?",
)

KEY_FORMATS = (
    AWS_KEY_ID,
    KeyFormat("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{30,}", _GITHUB),
    KeyFormat("GitHub token", ("github_pat_",), r"\w{40,}", _GITHUB),
    KeyFormat("GitLab token", ("glpat-", "gldt-", "glrt-"), r"[\w-]{20,}", ("gitlab.com",)),
    KeyFormat("Anthropic API key", ("sk-ant-",), r"[a-z]{3,5}\d\d-[\w-]{20,}", ("anthropic.com",)),
    KeyFormat("OpenRouter API key", ("sk-or-v1-",), r"[0-9a-f]{40,}", ("openrouter.ai",)),
    KeyFormat(
        "OpenAI API key", ("sk-",), rf"(?:{_MIXED}[\w-]{{32,}}|[A-Za-z0-9]{{32,}})", ("openai.com", "deepseek.com")
    ),
    KeyFormat("Stripe key", ("sk_live_", "sk_test_", "rk_live_", "whsec_"), r"[A-Za-z0-9]{16,}", ("stripe.com",)),
    KeyFormat("Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"), r"\d[A-Za-z0-9-]{10,}", ("slack.com",)),
    GOOGLE_API_KEY,
    KeyFormat("Google OAuth token", ("ya29.", "GOCSPX-"), r"[\w-][\w.-]{23,}", _GOOGLE),
    KeyFormat("Hugging Face token", ("hf_",), r"[A-Za-z0-9]{34,}", ("huggingface.co", "hf.co")),
    KeyFormat("npm token", ("npm_",), r"[A-Za-z0-9]{36,}", ("npmjs.org", "npmjs.com")),
    KeyFormat("PyPI token", ("pypi-AgE",), r"[\w-]{50,}", ("pypi.org",)),
    KeyFormat("SendGrid key", ("SG.",), r"[\w-]{22}\.[\w-]{43}", ("sendgrid.com",)),
    KeyFormat("Shopify token", ("shpat_", "shpss_", "shpca_"), r"[0-9a-f]{32}", ("myshopify.com", "shopify.com")),
    KeyFormat("DigitalOcean token", ("dop_v1_", "doo_v1_"), r"[0-9a-f]{64}", ("digitalocean.com",)),
    KeyFormat("Vault token", ("hvs.",), _MIXED + r"[\w-]{24,}", any_issuer=True),
    KeyFormat("age secret key", ("AGE-SECRET-KEY-1",), r"[A-Z0-9]{58}"),
    PRIVATE_KEY,
    JWT,
)

_SHAPES = [
    (key_format, re.compile(f"(?:{'|'.join(map(re.escape, key_format.prefixes))}){key_format.rest}".encode()))
    for key_format in KEY_FORMATS
]
# Literals alone, so that the search skips ahead quickly; a shape is tried only where one of them stands.
_PREFIX = re.compile("|".join(re.escape(prefix) for key in KEY_FORMATS for prefix in key.prefixes).encode())
# Signed URLs hold the id of an AWS key.
_PUBLISHED = [
    re.compile(rb"eyJ[\w-]{8,2000}+\.[\w-]{2}"),
    re.compile(rb"AIza"),
    re.compile(rb"IA(?<=A[KS]IA)[A-Z0-9]{16}"),
]
_IN_A_WORD = re.compile(rb"[ -~]{0,3}[A-Za-z0-9]")
_IN_A_TOKEN = re.compile(rb"(?=.*[A-Z])(?=.*[0-9])[\w-]{24}")


def format_of(value: str) -> KeyFormat | None:
    """The format of a value that is one whole key."""
    data = value.encode(errors="replace")
    return next((key.format for key in find_keys(data) if (key.start, key.end) == (0, len(data))), None)


def may_hold_published_key(data: bytes) -> bool:
    """Several times quicker than `find_keys`, for the few formats that public pages hold."""
    return any(shape.search(data) for shape in _PUBLISHED)


def find_keys(data: bytes) -> Iterator[KeyMatch]:
    """The keys that stand in `data` in plain form, in order. `encodings.readings` undoes escapes first."""
    at = 0
    while prefix := _PREFIX.search(data, at):
        start = prefix.start()
        at = start + 1
        if _is_embedded(data, start) and not prefix[0].startswith(b"-"):
            continue
        for key_format, shape in _SHAPES:
            if match := shape.match(data, start):
                yield KeyMatch(start, match.end(), key_format)
                at = match.end()
                break


def _is_embedded(data: bytes, start: int) -> bool:
    """Whether a prefix is only the end of a word, as in "task-", or a chance in the middle of a long token."""
    if _IN_A_WORD.fullmatch(data, max(start - 4, 0), start):
        return True
    return start >= 24 and _IN_A_TOKEN.fullmatch(data, start - 24, start) is not None
