import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from config.ops.console.text_files import files_under, read_text
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from config.ops.processes.services import services
from workspace.common.errors import NotFound, Problem
from workspace.common.text import counted, printable
from workspace.knowledge import actions
from workspace.knowledge.skills.library import skills_of
from workspace.knowledge.skills.parsing import MAX_CHARS
from workspace.tenants.actions import get_tenant
from workspace.tenants.models import Tenant

SKILL_FILE = "skill.md"


class Command(OpsCommand):
    help = "Add, list, show and remove skills. Running workers see a change at once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = self.add_verbs(
            parser,
            add="add or replace SKILL.md files, or folders of them",
            remove="remove a skill that you added",
            list="list the skills",
            show="print a skill's instructions",
        )
        verbs["add"].add_argument("files", type=Path, nargs="+")
        for verb in ("remove", "show"):
            verbs[verb].add_argument("name", type=str.lower)
        for each in verbs.values():
            each.add_argument("--tenant", help="one tenant, instead of all")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        with services("postgres"):
            tenant = get_tenant(options["tenant"]) if options["tenant"] else None
            skills = skills_of(tenant.pk if tenant else None)
            if verb == "add":
                _add(tenant, options["files"])
            elif verb == "remove":
                actions.remove_skill(tenant, options["name"])
                print("Removed.")
            elif verb == "list":
                for skill in skills.values():
                    marks = [
                        *(["always"] if skill.always else []),
                        *(f"needs {need}" for need in sorted(skill.needs)),
                    ]
                    label = f"{skill.name} ({', '.join(marks)})" if marks else skill.name
                    print(printable(f"{label}: {skill.description}"))
            elif options["name"] in skills:
                print(printable(skills[options["name"]].body))
            else:
                raise NotFound(f"There is no skill `{options['name']}`. Skills: {', '.join(skills)}.")


def _add(tenant: Tenant | None, given: list[Path]) -> None:
    files = [file for path in given for file, _ in files_under(path)]
    # Beside a SKILL.md, other files are its references, not skills.
    folders = {file.parent for file in files if file.name.lower() == SKILL_FILE}
    references = [
        file
        for file in files
        if file not in given and file.name.lower() != SKILL_FILE and folders & {*file.parents}
    ]
    for file in references:
        files.remove(file)
        print(
            printable(f"{file}: left out, as a reference. `descant wiki add` takes those."), file=sys.stderr
        )
    if not files:
        raise SetupError("There is no Markdown file there.")
    broken = 0
    for file in files:
        default_name = file.resolve().parent.name if file.name.lower() == SKILL_FILE else file.stem
        try:
            print(f"Added {actions.save_skill(tenant, read_text(file, 4 * MAX_CHARS), default_name)}.")
        except Problem as problem:
            broken += 1
            print(printable(f"{file}: {problem}."), file=sys.stderr)
    if broken:
        raise SetupError(f"{counted(broken, 'broken skill')} left out.")
