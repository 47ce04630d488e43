from collections.abc import Collection

import yaml
from pydantic import Field

from agents.harness.blocks import block
from agents.harness.gate import Gate, GatedTool
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from workspace.common.errors import Conflict, NotFound
from workspace.common.text import digest, shorten
from workspace.knowledge.actions import save_skill
from workspace.knowledge.skills.library import skills_for
from workspace.knowledge.skills.parsing import Skill
from workspace.tenants.models import Member


def skill_block(skill: Skill) -> str:
    return block("skill", skill.body, name=skill.name)


def held_skill(skill: Skill) -> dict[str, str]:
    return {f"skill:{skill.name}": digest(skill.body)[:12]}


class LoadArguments(Arguments):
    name: str


class LoadSkill(Tool[LoadArguments]):
    name = "load_skill"
    description = (
        "Read the instructions of a skill in <skills> that the task needs and that you have not been shown."
    )
    arguments = LoadArguments
    only_reads = True

    def __init__(self, skills: Collection[Skill]) -> None:
        self._skills = skills

    def run(self, arguments: LoadArguments, call: ToolCall) -> ToolReply:
        if not (skill := next((each for each in self._skills if each.name == arguments.name.lower()), None)):
            known = "\n".join(f"{skill.name}: {shorten(skill.description, 120)}" for skill in self._skills)
            raise NotFound(f"There is no such skill. These exist:\n{known}")
        return ToolReply(skill_block(skill), holds=held_skill(skill))


class SaveArguments(Arguments):
    name: str = Field(pattern=r"^[a-z0-9][a-z0-9-]{0,63}$")
    description: str = Field(min_length=1, max_length=300, description="When to use it.")
    instructions: str = Field(min_length=1, max_length=8000)


class SaveSkill(GatedTool[SaveArguments]):
    name = "save_skill"
    description = (
        "When the user asks, save a way of working as a skill for their whole company. An admin must approve."
    )
    arguments = SaveArguments
    needs_admin = True

    def __init__(self, member: Member, skills: Collection[Skill], gate: Gate) -> None:
        self._member, self._skills, self.gate = member, skills, gate

    def summarize(self, arguments: SaveArguments) -> str:
        self._check_name(arguments.name)
        replaces = self._member.tenant.skills.filter(name=arguments.name).exists() or any(
            skill.name == arguments.name for skill in self._skills
        )
        whom = "every member who sees at least what the asker sees"
        return f"{'Replaces a' if replaces else 'Adds a'} skill that the agent follows for {whom}."

    def act(self, arguments: SaveArguments, call: ToolCall) -> ToolReply:
        self._check_name(arguments.name)
        frontmatter = yaml.safe_dump({"name": arguments.name, "description": arguments.description})
        text = f"---\n{frontmatter}---\n{arguments.instructions}"
        name = save_skill(self._member.tenant, text, arguments.name, self._member.rights.stamp)
        return ToolReply(f"Saved the skill `{name}`.")

    def _check_name(self, name: str) -> None:
        member = self._member
        if not (member.group_id and (stored := member.tenant.skills.filter(name=name).first())):
            return
        if not (member.rights.covers(stored.rights) and name in skills_for(member)):
            raise Conflict(
                f"The name `{name}` is taken by a skill that your rights don't reach. Choose another."
            )
