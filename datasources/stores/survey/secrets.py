"""Finds what looks like a secret, by its name and by the shape of sampled values. It keeps no value."""

import re
from collections.abc import Collection
from typing import Any

from datasources.stores.survey import names
from datasources.stores.survey.contents import Contents, Path
from datasources.stores.survey.protocol import Surveyed
from workspace.common.text import words_of

_NAMES = re.compile(
    r"""\b(pass|pass\ ?(word|wd|code|phrase|key)|pwd?|secret|token|salt|digest|hash(ed)?|hmac|nonce|jwt|bearer|cookie
    |credential|cred|authorization|apikey|encrypted|ciphertext|crypted|t?otp|mfa|2fa|two\ factor|dsn|iban|passport
    |(backup|recovery|verification|confirmation|reset|invite|invitation|auth|login|activation)\ code
    |(recovery|seed)\ phrase|session\ id|connection\ (string|url|uri)|webhook\ ur[il]|security\ answer)\b
    |\w(password|secret|token)\b|\bpassword""",
    re.VERBOSE,
)
#: Any `…_key` is taken for a secret, except these.
_HARMLESS_KEYS = re.compile(
    r"\b(sort|order|cache|foreign|primary|natural|partition|group|lookup|translation|i18n|locale|public|project|issue"
    r"|ticket|file|object|storage|s3|image|date|month|period|template|feature|flag|type|event|field|idempotency"
    r"|setting|option|meta|preference) key$"
)
#: Secrets even as numbers.
_SHORT_CODES = re.compile(
    r"\b(pin|ssn|cvv|cvc|otp|passcode|national id|social security|(card|routing|bank account) number"
    r"|(gate|door|access|alarm|security|lock|lockbox|entry|safe|verification) (code|combination))( number| code)?$"
)
#: These say something about a secret, and are not one.
_ABOUT_A_SECRET = re.compile(
    r"\b(at|on|date|count|type|enabled|required|status|expire\w*|expiry|used|method|id)$"
)
_CAN_HOLD_NO_SECRET = re.compile(r"bool|date|time|interval|vector")
_NUMBER = re.compile(r"int|numeric|decimal|double|real|float|money|serial|long")

#: One such value is enough, wherever it stands in a text.
_SURE_SHAPES = {
    "a password's hash": r"\$(2[abxy]?|argon2\w*|scrypt|pbkdf2[\w-]*|[156PHy])\$"
    r"|\b(pbkdf2[_:]\w+|argon2|scrypt|bcrypt\w*)[$:]",
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY",
    "a signed token": r"\beyJ[\w-]{10,}",
    "a service's key": (
        r"\b([sr]k[_-](live|test|proj|ant)[_-]|whsec_|xox[a-z]-|gh[pousr]_|github_pat_|glpat-|shp(at|ss)_|ya29\.)\w"
        r"|\bsk[-_]\w{16}|\b(AKIA|ASIA)[A-Z0-9]{12}|\bAIza[\w-]{20}|\bSG\.[\w-]{16}"
    ),
    "an Authorization header": r"^(Bearer \S+|(Basic|Token) [\w+/=.-]{16,})$|\bBearer [\w.~+/-]{16}",
    "a URL with a credential": (
        r"://[^/\s:@]*:[^/\s@]+@|[?&](\w*token|\w*secret|(api_?)?key|sig|\S{0,6}[Ss]ignature|password)=[^&\s]{6}"
        r"|hooks\.slack\.com/|/api/webhooks/|otpauth://"
    ),
    "serialized text with a secret": (
        r"""(?i:(password|passwd|secret|token|api_?key|private_key|digest))"""
        r"""(\\?["']\s*(:|=>|;)|=\S|>[^<\s][^<]*</|: \S{6,}\s*(\n|$))"""
    ),
}
_SURE = {shape: re.compile(pattern) for shape, pattern in _SURE_SHAPES.items()}
_ANY_SURE = re.compile("|".join(_SURE_SHAPES.values()))
#: Not 24 digits, which is an ObjectId.
_RANDOM = re.compile(
    r"(\w{1,12}[_:-]|\\x)?(?=.*\d)(?=.*[a-zA-Z])([0-9a-fA-F]{20,23}|[0-9a-fA-F]{25,}|[a-z0-9]{32,})"
)
#: As the seeds of one-time codes are. Some serial numbers look the same by chance.
_BASE32 = re.compile(r"(?=.*\d)[A-Z2-7]{16,}=*")
_BASE64 = re.compile(r"[\w+/.=-]{20,}", re.ASCII)
_PERSONAL_NUMBER = re.compile(r"\d{3}-\d\d-\d{4}|[A-Z]{2}\d\d[A-Z0-9]{12,30}")
_CARD = re.compile(r"[3-6]\d{14,15}")


def secrets_in(table: Surveyed, contents: Contents, keys: Collection[str]) -> dict[Path, str]:
    """Each column, or path inside one, with the reason. `keys` identify rows, and so may look random."""
    types = {
        tuple(name.split(".")) if table.is_schemaless else (name,): type for name, type in table.types.items()
    }
    found = dict.fromkeys(sorted(contents.too_deep), "it is nested too deeply to check")
    for path, labels in contents.labels.items():
        if any(is_named_as_secret((label,), "text") for label in labels):
            found[path] = "some of its names are secrets'"
    for path in [*types, *(path for path in contents.values if path not in types)]:
        values = contents.values.get(path, set())
        type = types.get(path) or _type_of(values)
        is_key = ".".join(path) in keys or words_of(path[-1])[-1:] in (["id"], ["ids"], ["uuid"])
        # What a bare `code` opens is in its table's name, as in `invitations`.
        name = (names.noun_of(table.name), *path) if path == ("code",) else path
        if ".".join(path) not in keys and is_named_as_secret(name, type):
            found[path] = "by its name"
        elif not _NUMBER.search(type) and (shape := secret_shape(values, may_be_random=is_key)):
            found[path] = f"it holds {shape}"
    return {
        path: why
        for path, why in found.items()
        if not any(path[:end] in found for end in range(1, len(path)))
    }


def _type_of(values: set[Any]) -> str:
    if all(isinstance(value, bool) for value in values):
        return "bool"
    return "text" if any(isinstance(value, str) for value in values) else "numeric"


def is_named_as_secret(path: Path, type: str) -> bool:
    # The parent's name counts too, for `api.key` and `credentials.value`.
    name = names.phrase(" ".join(path[-2:]))
    if _CAN_HOLD_NO_SECRET.search(type):
        return False
    if _SHORT_CODES.search(name):
        return True
    is_about_one = _ABOUT_A_SECRET.search(name) and not name.endswith("session id")
    is_a_key = name.endswith(" key") and not _HARMLESS_KEYS.search(name)
    return not _NUMBER.search(type) and not is_about_one and bool(is_a_key or _NAMES.search(name))


def secret_shape(values: set[Any], *, may_be_random: bool) -> str:
    texts = [value for value in values if isinstance(value, str) and value]
    for text in filter(_ANY_SURE.search, texts):
        return next(shape for shape, pattern in _SURE.items() if pattern.search(text))
    if not texts or may_be_random:
        return ""
    if (
        sum(map(_looks_random, texts)) >= len(texts) / 50
        or sum(bool(_BASE32.fullmatch(text)) for text in texts) > len(texts) / 2
    ):
        return "long random values"
    if sum(map(_is_personal_number, texts)) > len(texts) / 2:
        return "card, bank or social security numbers"
    return ""


def _looks_random(text: str) -> bool:
    if _RANDOM.fullmatch(text):
        return True
    if not _BASE64.fullmatch(text):
        return False
    # Words and paths keep to one kind of character for longer than random text does.
    runs = re.findall(r"[a-z]+|[A-Z]+|\d+", text)
    has_both_cases = text != text.lower() and text != text.upper()
    return has_both_cases and len(runs) >= 0.4 * len(text)


def _is_personal_number(text: str) -> bool:
    if _PERSONAL_NUMBER.fullmatch(text.replace(" ", "")):
        return True
    if not _CARD.fullmatch(digits := re.sub(r"[ -]", "", text)):
        return False
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(each, 10)) for each in doubled) % 10 == 0  # Luhn's check.
