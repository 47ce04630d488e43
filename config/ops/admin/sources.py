"""Sources and integrations. Secrets can be written here, but never read."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from agents.wiki.building import build_catalog
from config.ops.admin.base import ManifestAdmin, YamlField
from config.ops.admin.secrets import SecretField, WriteOnly
from config.ops.console import checks
from config.ops.manifest import sources
from config.ops.manifest.schema import Manifest, checked
from datasources.integrations import actions as integrations
from datasources.integrations import entries
from datasources.integrations.errors import NotSent
from datasources.integrations.kinds import BUILT_IN, OPENAPI, settings_of
from datasources.integrations.models import Connection, Integration
from datasources.stores import actions as stores
from datasources.stores.errors import StoreError
from datasources.stores.kinds import KINDS
from datasources.stores.models import Access, Source
from datasources.stores.policy import PolicyError
from datasources.stores.verdicts import Unsafe, zone_trouble
from workspace.common.errors import Problem
from workspace.knowledge.models import Page
from workspace.tenants.admin_pages import ALL, OWN_TENANT
from workspace.tenants.logins import acting_as
from workspace.tenants.secrets import Undecryptable, unseal

KEPT = "It is never shown. Leave it empty to keep what is stored."
MOST_LISTED = 100
_LEVELS = {"ok": "success", "warning": "warning", "problem": "error"}


class SourceForm(forms.ModelForm):
    kind = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS])
    url = SecretField(
        label="URL", required=False, widget=WriteOnly(forms.PasswordInput({"size": 80})), help_text=KEPT
    )
    policy = YamlField(
        help_text="`tables` and the source's other keys, as in descant.yaml. Saving proves it against the data."
    )


@admin.register(Source)
class SourceAdmin(ManifestAdmin):
    form, tenant_path, identity = SourceForm, None, ("name",)
    list_display = ("name", "kind", "description")
    ordering = ("name",)
    fields = ("name", "kind", "url", "description", "policy")
    actions = ("test",)

    def save(self, request: HttpRequest, row: Source, data: dict[str, Any]) -> Source:
        name, url = data["name"], data["url"]
        with suppress(Undecryptable):
            url = url or unseal(row.sealed_url)
        wanted = data["policy"] | {"kind": data["kind"], "url": url, "description": data["description"]}
        entry = checked(Manifest, {"sources": {name: wanted}}).sources[name]
        try:
            source = sources.save(examined := sources.examined(name, entry))
        except PolicyError as error:
            raise Problem(f"{'.'.join(map(str, error.path))}: {error}") from None
        except Unsafe as unsafe:
            raise Problem(str(unsafe)) from None
        if trouble := zone_trouble(source):
            raise Problem(trouble)
        for level, texts in (("info", examined.notes), ("warning", examined.warnings)):
            for text in texts:
                self.message_user(request, text, level)
        try:
            build_catalog(source)
        except StoreError:  # Its old pages may tell of what is now hidden. The next turn builds them again.
            Page.objects.filter(source=name, layer=Page.Layer.CATALOG).delete()
        return source

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        listed: list[Any] = []
        for source in objs:
            keys = source.accesses.select_related("tenant").order_by("tenant__slug")[:MOST_LISTED]
            listed += [str(source), [f"The key of {each.tenant}" for each in keys]]
        return listed, {"tenants' keys": Access.objects.filter(source__in=objs).count()}, set(), []

    def remove(self, request: HttpRequest, row: Source) -> None:
        stores.remove_source(row)

    @admin.action(description="Test the connection and policy")
    def test(self, request: HttpRequest, chosen: QuerySet[Source]) -> None:
        for source in chosen:
            try:
                for finding in checks.source(source):
                    self.message_user(request, f"{source}: {finding.text}", _LEVELS[finding.level])
            except StoreError as error:
                self.message_user(request, f"{source}: {error}", "error")


class IntegrationForm(forms.ModelForm):
    description = forms.CharField(required=False, max_length=300, widget=forms.TextInput({"size": 80}))
    risks = YamlField(required=False, rows=5, help_text="`read`, `medium` or `high`, by tool.")
    settings = YamlField(
        required=False, write_only=True, rows=5, help_text=f"`url`, `headers` and `oauth`. {KEPT}"
    )


@admin.register(Integration)
class IntegrationAdmin(ManifestAdmin):
    form, tenant_path, identity = IntegrationForm, None, ("name",)
    list_display = ("name", "description", "trust_read_only_hints", "self_service")
    ordering = ("name",)
    fields = (
        "name",
        "description",
        "risks",
        "trust_read_only_hints",
        "self_service",
        "identity",
        "shared",
        "settings",
    )

    def save(self, request: HttpRequest, row: Integration, data: dict[str, Any]) -> Integration:
        name, settings = data["name"], data["settings"]
        checked(Manifest, {"integrations": {name: {}}})
        if "command" in settings:
            raise Problem("A `command` can be set only in descant.yaml.")
        if row.kind == OPENAPI or "openapi" in settings:
            raise Problem(
                "An `openapi` integration is set in descant.yaml, where `apply` reads its document."
            )
        with suppress(NotSent):
            settings = settings or settings_of(row)
        shown = (
            ("risks",)
            if name in BUILT_IN
            else ("risks", "description", "trust_read_only_hints", "self_service", "identity", "shared")
        )
        if row.shows:
            settings = {"shows": row.shows} | settings
        model: Any = entries.DECLARED.get(name, entries.Server)
        integrations.declare(name, checked(model, settings | {key: data[key] for key in shown}))
        return Integration.objects.get(name=name)

    def remove(self, request: HttpRequest, row: Integration) -> None:
        integrations.remove_integration(row)


class ConnectionForm(forms.ModelForm):
    settings = YamlField(
        required=False, write_only=True, rows=5, help_text=f"Such as `token` or `webhook_url`. {KEPT}"
    )


@admin.register(Connection)
class ConnectionAdmin(ManifestAdmin):
    form, tenants_edit, identity = ConnectionForm, True, ("tenant", "name")
    list_display = ("name", "tenant", "ready", "by_tenant")
    list_filter = (OWN_TENANT,)
    ordering = ("tenant", "name")
    fields = ("tenant", "name", "settings")
    for_plain = ALL

    def save(self, request: HttpRequest, row: Connection, data: dict[str, Any]) -> Connection:
        tenant, name, settings = data["tenant"], data["name"], data["settings"]
        if row.pk and not settings:
            return row
        if not (
            request.user.is_superuser and (name in BUILT_IN or Integration.objects.filter(name=name).exists())
        ):
            return integrations.connect(acting_as(request.user, tenant), name, settings)
        integrations.grant(tenant, name, checked(entries.CONNECTED.get(name, entries.Credentials), settings))
        integrations.refuse_confusion(tenant, name)
        return Connection.objects.get(tenant=tenant, name=name)

    def remove(self, request: HttpRequest, row: Connection) -> None:
        if request.user.is_superuser:
            integrations.withdraw(row)
        else:
            integrations.disconnect(acting_as(request.user, row.tenant), row.name)
