"""Encryption at rest, under a key derived from SECRET_KEY."""

import base64
from functools import cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings


class Undecryptable(Exception):
    pass


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def unseal(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        raise Undecryptable(
            "it was encrypted under another SECRET_KEY. The operator must restore that key, "
            "or run `descant apply` again"
        ) from None


def opens(sealed: str) -> bool:
    try:
        unseal(sealed)
    except Undecryptable:
        return False
    return True


def _cipher() -> MultiFernet:
    return MultiFernet([_fernet(str(key)) for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)])


@cache
def _fernet(secret_key: str) -> Fernet:
    key = HKDF(SHA256(), length=32, salt=None, info=b"descant.secrets").derive(secret_key.encode())
    return Fernet(base64.urlsafe_b64encode(key))
