"""The keys with which Descant signs what it tells other services, and their rotation."""

import secrets
from datetime import timedelta
from typing import Any, NamedTuple

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.db import transaction
from django.utils import timezone
from jwt import encode
from jwt.algorithms import ECAlgorithm

from workspace.db.statements import lock
from workspace.keys.models import SigningKey
from workspace.tenants.secrets import seal, unseal

ALGORITHM = "ES256"
#: How long a verifier may keep the published keys.
CACHE_SECONDS = 300
#: A new key is published this long before it signs, and an old one this long after it last did.
OVERLAP = timedelta(seconds=2 * CACHE_SECONDS)


class Signer(NamedTuple):
    kid: str
    private_key: Any

    def sign(self, claims: dict[str, Any]) -> str:
        return encode(claims, self.private_key, ALGORITHM, headers={"kid": self.kid})


def signer() -> Signer:
    """Raises Undecryptable."""
    keys = _published()
    key = next((key for key in keys if key.signs_from <= timezone.now()), keys[-1])
    return Signer(key.kid, serialization.load_pem_private_key(unseal(key.sealed_private_key).encode(), None))


def key_set() -> dict[str, Any]:
    """As RFC 7517 has it."""
    return {"keys": [key.public_key for key in _published()]}


@transaction.atomic
def rotate(*, at_once: bool) -> SigningKey:
    """`at_once` is for a key that has leaked or is lost: no earlier key is published any longer."""
    lock("signing keys")
    SigningKey.objects.exclude(pk__in=[] if at_once else [key.pk for key in _still_needed()]).delete()
    return _add(OVERLAP if SigningKey.objects.exists() else timedelta())


def _published() -> list[SigningKey]:
    if keys := _still_needed():
        return keys
    with transaction.atomic():
        lock("signing keys")
        return _still_needed() or [_add(timedelta())]


def _still_needed() -> list[SigningKey]:
    """Newest first."""
    keys = []
    for key in SigningKey.objects.order_by("-signs_from"):
        keys.append(key)
        if key.signs_from < timezone.now() - OVERLAP:
            break
    return keys


def _add(delay: timedelta) -> SigningKey:
    private, kid = ec.generate_private_key(ec.SECP256R1()), secrets.token_hex(8)
    pem = private.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = ECAlgorithm.to_jwk(private.public_key(), as_dict=True)
    return SigningKey.objects.create(
        kid=kid,
        public_key={**public, "kid": kid, "use": "sig", "alg": ALGORITHM},
        sealed_private_key=seal(pem.decode()),
        signs_from=timezone.now() + delay,
    )
