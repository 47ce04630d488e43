from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from workspace.db.fields import OrderedJSONField


class ServerKey(models.Model):
    """Held by the backend of the product that embeds Descant. It reaches every tenant."""

    #: Django REST framework asks this of whoever makes a request.
    is_authenticated = True

    name = models.CharField(max_length=100)
    #: The key's first characters: enough to tell it from others, too few to use.
    label = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(db_default=Now())
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"key {self.label}"


class SigningKey(models.Model):
    """Of those whose time has come, the newest signs."""

    kid = models.CharField(max_length=32, unique=True)
    public_key = OrderedJSONField()
    sealed_private_key = models.TextField()
    signs_from = models.DateTimeField()


class SignedInToken(models.Model):
    """Ties a member's token to the login that was exchanged for it, so that it ends when that does."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    token = models.OneToOneField(
        "tenants.ApiToken", models.CASCADE, primary_key=True, related_name="signed_in"
    )
    #: A digest of the session's key.
    session = models.CharField(max_length=64)


class MintedToken(models.Model):
    """Ties a member's token to the key that made it, so that revoking the key ends the token too."""

    key = models.ForeignKey(ServerKey, models.CASCADE, related_name="minted")
    token = models.OneToOneField("tenants.ApiToken", models.CASCADE, primary_key=True, related_name="minted")
