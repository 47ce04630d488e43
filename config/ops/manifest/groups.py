"""Saves the groups of a descant.yaml, and its members with their groups."""

from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import Manifest, TenantEntry
from datasources.stores import group_actions
from datasources.stores.policy import PolicyError
from workspace.common.errors import Problem
from workspace.tenants import members
from workspace.tenants.models import Group, Member, Tenant


def save_groups(document: Document, manifest: Manifest) -> list[str]:
    """Call once the sources are saved. Returns notes for the operator."""
    notes, stored = [], members.all_groups()
    for name, entry in manifest.groups.items():
        before = group_actions.definition_of(stored[name]) if name in stored else None
        try:
            notes += [f"For `{name}`, {note}" for note in group_actions.check(entry.definition, before)]
        except PolicyError as error:
            raise document.mistake(("groups", name, *error.path), str(error)) from None
        stored[name] = group_actions.save(name, entry.definition)
    if (default := manifest.default_group) and default not in stored:
        raise document.mistake(("default_group",), f"there is no group `{default}`")
    # A file that says nothing of groups leaves the default alone.
    if default or any(stored[name].is_default for name in manifest.groups):
        group_actions.make_default(stored[default] if default else None)
    return notes


def save_members(document: Document, tenant: Tenant, entry: TenantEntry, groups: dict[str, Group]) -> None:
    """A group or attributes that the file has dropped go. What only the host or the admin gave stays."""
    default = next((group.name for group in groups.values() if group.is_default), None)
    known, seen = {member.email: member for member in tenant.members.all()}, set()
    for address, given in entry.members.items():
        keys: Keys = ("tenants", tenant.slug, "members", address)
        if (email := address.lower()) in seen:
            raise document.mistake(keys, "this address appears twice")
        seen.add(email)
        member = known.get(email) or Member(tenant=tenant, email=email, active=False)
        changes = members.Changes(role=given.role)
        if "group" in given.model_fields_set:
            changes["group"] = given.group
        elif "group" in member.declared_keys or not member.active:
            changes["group"] = default
        if "attributes" in {*given.model_fields_set, *member.declared_keys}:
            changes["attributes"] = given.attributes
        try:
            is_changed = members.revise(member, changes, groups)
        except Problem as problem:
            raise document.mistake(keys, str(problem)) from None
        declared_keys = sorted(given.model_fields_set - {"role"})
        if is_changed or not member.declared or member.declared_keys != declared_keys:
            member.declared, member.declared_keys = True, declared_keys
            member.save()
