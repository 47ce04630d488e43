import uuid

from django.db import models

from workspace.db.fields import OrderedJSONField
from workspace.tenants.models import Member, Tenant


class Integration(models.Model):
    """What the operator declares: an MCP server, an API, or the settings of a built-in."""

    name = models.CharField(max_length=40, unique=True)
    #: The folder of this package that serves it, such as `mcp` or `email`.
    kind = models.CharField(max_length=40)
    description = models.TextField(default="")
    sealed_settings = models.TextField()
    risks = OrderedJSONField(default=dict)
    #: By a tool's own name, the read tool whose reply is shown beside it.
    shows = OrderedJSONField(default=dict, db_default=models.Value("{}"))
    #: Each request says who is asking.
    identity = models.BooleanField(default=False, db_default=False)
    #: The operator means several tenants to use it with one credential.
    shared = models.BooleanField(default=False, db_default=False)
    trust_read_only_hints = models.BooleanField(default=False)
    oauth = models.BooleanField(default=False)
    self_service = models.BooleanField(default=False)
    #: It was in descant.yaml, so `apply --prune` may remove it.
    declared = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class ApiOperations(models.Model):
    """What `apply` read from an API's OpenAPI document. It is large, so it has a table of its own."""

    integration = models.OneToOneField(Integration, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=32)
    operations = OrderedJSONField()


class Connection(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, db_index=False, related_name="connections")
    name = models.CharField(max_length=40)
    #: As an Integration's.
    kind = models.CharField(max_length=40)
    #: Null for a built-in, and for a server of the tenant's own.
    server = models.ForeignKey(Integration, models.CASCADE, null=True, related_name="connections")
    description = models.TextField(default="")
    sealed_settings = models.TextField()
    #: The operator gives it to the tenant, in descant.yaml or in the admin.
    declared = models.BooleanField(default=False)
    #: It was in descant.yaml, so `apply --prune` may remove it.
    in_file = models.BooleanField(default=False)
    #: The settings came from a tenant's admin.
    by_tenant = models.BooleanField(default=False)
    #: False once disconnected, and until the first OAuth sign-in.
    ready = models.BooleanField(default=True)
    #: Changes with the credentials, so that a list fetched under the old ones isn't kept.
    version = models.UUIDField(default=uuid.uuid4)
    tools = OrderedJSONField(null=True)
    tools_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="one_connection_per_name")]

    def __str__(self) -> str:
        return self.name


class OAuthRecord(models.Model):
    """The MCP SDK's tokens, client registrations and locks."""

    connection = models.ForeignKey(Connection, models.CASCADE, db_index=False, related_name="oauth_records")
    key = models.CharField(max_length=128)
    sealed_value = models.TextField()
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connection", "key"], name="one_oauth_record_per_key")]


class SignIn(models.Model):
    """An OAuth flow under way. Its state is all that the callback has to go by."""

    state_digest = models.CharField(max_length=32, unique=True)
    connection = models.ForeignKey(Connection, models.CASCADE, related_name="sign_ins")
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    redirect_uri = models.TextField()
    expires_at = models.DateTimeField()


class ToolUsage(models.Model):
    tenant = models.ForeignKey(Tenant, models.CASCADE, db_index=False, related_name="tool_usage")
    tool = models.CharField(max_length=200)
    outcome = models.CharField(max_length=32)
    calls = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0)

    class Meta:
        verbose_name = "tool metric"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "tool", "outcome"], name="one_usage_per_outcome")
        ]

    def __str__(self) -> str:
        return self.tool
