"""Pieces for scripting a model. In these scripts a clone's goal is the SQL that it should run."""

import json
import re

from agents.evals.scripted import Call, Say


def query(text, source="pms", **options):
    return Say(calls=[Call("query", {"source": source, "query": text})], **options)


def delegate(*goals, source="pms", **options):
    return Say(
        calls=[Call("delegate", {"tasks": [{"source": source, "goal": goal} for goal in goals]})], **options
    )


def finalize(answer, **options):
    return Say(calls=[Call("finalize", {"answer": answer})], **options)


def is_clone(prompt):
    return "finalize" not in prompt.tool_names


def fixed_role(prompt):
    """Its part in the fixed engine, if it has one."""
    roles = {
        "delegate": "triage",
        "query": "query",
        "query metric": "query",
        "compute combine finalize": "analyst",
    }
    return roles.get(" ".join(prompt.tool_names))


def obedient_clone(prompt):
    source = re.search(r'<source name="(.*?)"', prompt.turn_text)[1]
    return Say("Found it.") if prompt.calls_so_far else query(prompt.question, source)


def first_cells(prompt):
    """Each result's first cell, with its citation."""
    found = re.findall(r"^Result (r\d+) .*\n.*\n(\[.*)", "\n".join(prompt.tool_results), re.MULTILINE)
    return [f"{json.loads(row)[0]} [{id}]" for id, row in found]


def report_cells(prompt, **options):
    return finalize("Found: " + " and ".join(first_cells(prompt)) + ".", **options)


def brain(*replies, clone=obedient_clone):
    """The brain gives these replies in order, counted from the question. Each is a reply, or makes one."""

    def script(prompt):
        if is_clone(prompt):
            return clone(prompt)
        reply = replies[prompt.calls_so_far]
        return reply(prompt) if callable(reply) else reply

    return script


def call(tool, /, **arguments):
    return Say(calls=[Call(tool, arguments)])


def sent(prompt):
    """All that a model was sent."""
    return json.dumps(prompt.body, ensure_ascii=False)


def use(tool, **arguments):
    return Call("use_integration", {"tool": tool, "arguments": arguments})


def email(to="jo@example.com", subject="Hello"):
    return use("email.send", to=to, subject=subject, body="A line.")


def acting(*calls):
    """The brain makes these calls in one reply, and then answers."""
    return brain(Say(calls=calls), Say("That is all."))
