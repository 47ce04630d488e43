"""The skills of a tenant, parsed once and held in memory. Its own replace the operator's, and those the built-in."""

import logging
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from django.db.models import F, Q, QuerySet

from workspace.common.errors import Problem
from workspace.db.compiled import compiled
from workspace.knowledge.models import StoredSkill
from workspace.knowledge.skills.parsing import Skill, parse_skill
from workspace.tenants.models import Member

logger = logging.getLogger(__name__)


def skills_of(tenant_id: int | None) -> dict[str, Skill]:
    """Reads only digests, so a change is seen at once and an unchanged skill is never read again."""
    return _by_name(_digests(tenant_id or 0))


def skills_for(member: Member) -> dict[str, Skill]:
    """Those of their tenant's that their group allows, and that no run with wider rights wrote."""
    rights = member.rights
    skills = _by_name([row for row in _digests(member.tenant_id) if rights.covers(row[2])])
    if not member.group or (allowed := member.group.definition.get("skills")) is None:
        return skills
    return {name: skill for name, skill in skills.items() if name in allowed or skill in built_in()}


def _by_name(rows: list[tuple[int, str, str]]) -> dict[str, Skill]:
    added = filter(None, (_load(pk, digest) for pk, digest, _ in rows))
    return {skill.name: skill for skill in (*built_in(), *added)}


@compiled
def _digests(tenant_id: int) -> QuerySet[StoredSkill, Any]:
    stored = StoredSkill.objects.filter(Q(tenant=None) | Q(tenant=tenant_id))
    return stored.order_by(F("tenant").asc(nulls_first=True), "name").values_list("pk", "digest", "rights")


@cache
def built_in() -> tuple[Skill, ...]:
    folder = sorted((files(__package__) / "built_in").iterdir(), key=lambda file: file.name)
    return tuple(parse_skill(file.read_text(encoding="utf-8"), file.name) for file in folder)


@lru_cache(4096)
def _load(pk: int, digest: str) -> Skill | None:
    for row in StoredSkill.objects.filter(pk=pk):
        try:
            return parse_skill(row.text, row.name)
        except Problem as problem:
            logger.warning("The skill `%s` is broken, and is left out: %s.", row.name, problem)
    return None
