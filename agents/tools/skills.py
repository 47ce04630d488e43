from collections.abc import Collection

from agents.harness.blocks import block
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from workspace.errors import NotFound
from workspace.knowledge.skills.parsing import Skill
from workspace.text import digest, shorten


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
        self._skills = {skill.name: skill for skill in skills}

    def run(self, arguments: LoadArguments, call: ToolCall) -> ToolReply:
        if not (skill := self._skills.get(arguments.name.lower())):
            known = "\n".join(
                f"{skill.name}: {shorten(skill.description, 120)}" for skill in self._skills.values()
            )
            raise NotFound(f"There is no such skill. These exist:\n{known}")
        return ToolReply(skill_block(skill), holds=held_skill(skill))
