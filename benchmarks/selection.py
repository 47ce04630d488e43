"""How often the brain is offered the skills and integrations that a message needs, on model-labelled messages.

The fast model is scripted, so this measures Descant's part: whether a right choice reaches the brain, and what is
offered when the model fails. It says nothing of how well a real model chooses.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from agents.evals.scripted import Fail, Prompt, Say
from tests.support.scripts import brain, finalize, query
from tests.support.throwaway import leads_company, throwaway_stack

DATA = Path(__file__).parents[1] / "tests" / "data" / "selection"
OPTIONS = yaml.safe_load((DATA / "options.yaml").read_text())
MESSAGES = [json.loads(line) for line in (DATA / "messages.jsonl").read_text().splitlines()]
NEEDS = {each["message"]: each["needs"] for each in MESSAGES}
#: The fast model is the quicker of the two, as it is live.
CHOOSING_SECONDS, BRAIN_SECONDS = 0.1, 0.2


def install_skills(stack: Any) -> None:
    (folder := stack.home / "skills").mkdir()
    for name, description in OPTIONS["skills"].items():
        (folder / f"{name}.md").write_text(f"---\ndescription: {description}\n---\n{'Do it our way. ' * 60}")
    stack.descant("skills", "add", folder)


def connect_integrations(stack: Any) -> None:
    """None is called, and one that can't be listed still shows as offered."""
    declared = {
        name: {"description": OPTIONS["integrations"][name], "url": f"{stack.model.url}/{name}"}
        for name in ("app", "crm")
    }
    connected = {
        "email": {"from": "bot@t.example"},
        "sms": {"account_sid": "AC" + "0" * 32, "auth_token": "none", "from": "+15005550006"},
        "slack": {"webhook_url": "https://hooks.slack.com/services/T0/B0/none"},
        **{name: {} for name in declared},
    }
    tenant = {"name": "T", "sources": {"pms": 0}, "members": {"admin@t0.example": "admin"}}
    stack.apply(
        json.dumps({"integrations": declared, "tenants": {"t0": tenant | {"integrations": connected}}})
    )


def right(prompt: Prompt) -> Say:
    needs = next(needs for message, needs in NEEDS.items() if f"<message>\n{message}\n" in prompt.question)
    return Say(json.dumps({"chosen": needs}), delay=CHOOSING_SECONDS)


def offered(stack: Any, message: str) -> set[str]:
    """To the call whose query ran."""
    client = stack.client("t0")
    assert client.ask(message)["status"] == "done"
    found = re.findall(r'<(skill|integration) name="([\w-]+)"', stack.requests[-1].turn_text)
    return {f"{kind}:{name}" for kind, name in found if not name.startswith("querying-")}


def score(stack: Any, name: str, selector: Callable[[Prompt], Any]) -> None:
    stack.selector, held_out = selector, [each for each in MESSAGES if each["part"] == "held out"]
    shown = [(set(each["needs"]), offered(stack, each["message"])) for each in held_out]
    print(
        f"{name}: {sum(len(needs & got) for needs, got in shown)} of {sum(len(needs) for needs, _ in shown)} needed "
        f"were offered, and {sum(len(got - needs) for needs, got in shown)} that weren't, in {len(shown)} messages."
    )


def main() -> None:
    with throwaway_stack(DESCANT_SELECTION_SECONDS=2) as (stack, urls):
        leads_company(stack, urls["postgres"])
        install_skills(stack)
        connect_integrations(stack)
        stack.script = brain(query("SELECT count(*) FROM leads", delay=BRAIN_SECONDS), finalize("Done."))
        score(stack, "With a fast model that is always right", right)
        score(stack, "With one that fails", lambda prompt: Fail(400))


if __name__ == "__main__":
    main()
