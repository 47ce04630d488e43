"""Skills, files, and what is remembered between conversations."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.evals.scripted import Call, Fail, Say
from tests.support.client import draft, of_type
from tests.support.scripts import brain, call, finalize, sent
from tests.support.waiting import eventually

COMPANY = """
tenants:
  hazel: {name: Hazel, members: {admin@hazel.example: admin, a@hazel.example: member, b@hazel.example: member}}
  ivy: {name: Ivy, members: {admin@ivy.example: admin}}
"""
ARREARS = """\ufeff---
name: arrears
license: MIT
description: >
  Late rent, debts
  and unpaid invoices
---
{}
""".replace("\n", "\r\n")


@pytest.fixture(scope="module", autouse=True)
def company(shared_stack):
    shared_stack.apply(COMPANY)
    folder = shared_stack.home / "skills"
    (folder / "arrears").mkdir(parents=True)
    (folder / "arrears" / "SKILL.md").write_text(ARREARS.format("Count from the due date."), newline="")
    (folder / "arrears" / "reference.md").write_text("Not a skill.")
    (folder / "broken.md").write_text("---\nname: [\n---\nText")
    (folder / "tone.md").write_text("---\ndescription: Tone\nalways: true\n---\nBe cheerful.")
    done = shared_stack.descant("skills", "add", folder, "--tenant", "hazel", check=False)
    assert (done.returncode, done.stdout) == (1, "Added arrears.\nAdded tone.\n")
    assert "reference.md: left out" in done.stderr
    assert "broken.md: line 3 is not valid YAML" in done.stderr


@pytest.fixture
def ann(stack):
    stack.script = brain(Say("Noted."))
    yield (client := stack.client("hazel", "a@hazel.example"))
    for conversation in client.http.get("conversations").json()["results"]:
        client.http.delete(f"conversations/{conversation['id']}").raise_for_status()
    for file in [file for group in client.http.get("files").json().values() for file in group]:
        stack.client("hazel").http.delete(f"files/{file['path']}")
        client.http.delete(f"files/{file['path']}")


def briefing(stack, client, text="Hello", conversation=None):
    stack.script = brain(Say("Noted."))
    assert client.ask(text, conversation)["status"] == "done"
    return stack.requests[-1].turn_text


def choosing(*names):
    return lambda prompt: Say(f"```json\n{json.dumps({'chosen': [f'skill:{name}' for name in names]})}\n```")


def test_skills_are_chosen_once_and_for_their_own_tenant(stack, ann):
    conversation, stack.selector = ann.conversation(), choosing("arrears", "invented")
    first = briefing(stack, ann, "Who owes us?", conversation)
    assert "Be cheerful." in first
    assert "Count from the due date." in first
    assert "skill:arrears: Late rent, debts and unpaid invoices" in stack.model.requests[0].question
    assert "like with like" not in first

    stack.selector = choosing("arrears", "periods", "memory", "schedules")
    second = briefing(stack, ann, "And before?", conversation)
    assert "like with like" in second
    assert "due date" not in second
    stack.selector = choosing("charts-and-exports", "running-code")
    briefing(stack, ann, "And the rest?", conversation)
    stack.model.requests.clear()
    briefing(stack, ann, "And now?", conversation)
    assert len(stack.model.requests) == 1  # Nothing was left to choose.

    briefing(stack, stack.client("ivy"), "Who owes us?")
    assert not any(
        word in sent(prompt) for prompt in stack.model.requests[1:] for word in ("due date", "cheerful")
    )


@pytest.mark.parametrize("reply", [Fail(400), Say("Arrears, I think.")])
def test_similarity_chooses_when_the_model_cannot(stack, ann, reply):
    question, stack.selector = (
        "Which residents are behind with their payments and owe money?",
        lambda prompt: reply,
    )
    shown = briefing(stack, ann, question)
    assert "due date" in shown
    assert "like with like" not in shown
    stack.model.requests.clear()
    assert "due date" in briefing(stack, ann, question)
    assert len(stack.requests) == 1  # It is known to be failing, so the brain need not start twice.
    stack.selector = choosing()
    briefing(stack, ann)
    assert "due date" not in briefing(stack, ann, "Is anyone behind?")


def test_the_brain_starts_before_the_choice_and_starts_again_if_something_is_chosen(stack, ann, gate):
    stack.selector = lambda prompt: gate.wait() and choosing("arrears")(prompt)
    stack.script = lambda prompt: Say("With it." if "due date" in prompt.turn_text else "Without it.")
    run = ann.send(conversation := ann.conversation(), "Who is behind?")
    eventually(lambda: stack.requests)
    gate.set()
    assert ann.finished(run)["answer"] == "With it."
    assert draft(ann.events(conversation)) == "With it."
    assert [len(prompt.messages) for prompt in stack.requests] == [1, 1]
    stack.selector = choosing("arrears")
    ann.ask("And before?", conversation)
    assert sent(stack.requests[-1]).count("due date") == 1


def test_a_choice_that_hangs_delays_no_read_and_what_is_sure_needs_no_model(stack, ann):
    stack.selector = lambda prompt: Say('{"chosen": []}', stall_after=1)
    stack.script = brain(call("find_files"), finalize("Done."))
    run = ann.ask("Show the arrears")
    assert run["answer"] == "Done." and len(stack.requests) == 2
    assert "due date" in stack.requests[0].turn_text
    eventually(lambda: stack.model.open_streams == 0, seconds=15)  # Its own limit is 30 s here.


def test_the_brain_loads_a_missed_skill_and_sees_a_change_without_a_restart(stack, ann):
    conversation = ann.conversation()
    stack.script = brain(call("load_skill", name="Arrears"), finalize("Done."))
    ann.ask("Hello", conversation)
    assert "due date" in stack.requests[-1].tool_results[0]
    stack.selector = choosing("arrears")
    assert "due date" not in briefing(stack, ann, "Again", conversation)
    (file := stack.home / "new.md").write_text(ARREARS.format("Count from the due date, plus a week."))
    stack.descant("skills", "add", file, "--tenant", "hazel")
    assert "plus a week" in briefing(stack, ann, "Once more", conversation)


def test_a_saved_preference_reaches_only_its_member_who_can_correct_and_delete_it(stack, ann):
    save = call("write_file", path="memory/preferences.md", content="Amounts in florins.", append=True)
    stack.script = brain(save, finalize("Saved."))
    run = ann.ask("I prefer florins")
    [saved] = of_type(ann.events(run["conversation_id"]), "tool_result")
    assert (saved["file"], saved["version"]) == ("memory/preferences.md", 1)
    conversation = ann.conversation()
    assert "Amounts in florins." in briefing(stack, ann, conversation=conversation)
    for other in (stack.client("hazel", "b@hazel.example"), stack.client("ivy")):
        assert "florins" not in briefing(stack, other, "Which currency do I prefer?")
        assert other.http.get("files/memory/preferences.md").status_code == 404

    assert [file["run_id"] for file in ann.http.get("memory").json()["files"]] == [run["id"]]
    ann.http.patch("files/memory/preferences.md", json={"old": "florins", "new": "ducats"}).raise_for_status()
    assert "Amounts in ducats." in briefing(stack, ann, conversation=conversation)
    assert ann.http.delete("files/memory/preferences.md").status_code == 204
    for each in (conversation, None):
        briefing(stack, ann, conversation=each)
        assert "Amounts in" not in sent(stack.requests[-1])


@pytest.mark.parametrize("way", ["note", "line", "passage", "agent", "words"])
def test_what_is_forgotten_is_in_no_later_prompt(stack, ann, way):
    wish, path = "Always show my amounts in florins", "memory/preferences.md"
    save = call("write_file", path=path, content="Amounts in florins.", append=True)
    ann.ask("The logo is turquoise", origin := ann.conversation())
    stack.script = brain(Say("Noted.")) if way == "words" else brain(save, finalize("Florins it is."))
    ann.ask(wish, origin)
    briefing(stack, ann, "I prefer florins for amounts")
    question = "Which currency do I want my amounts shown in?"
    told = ann.conversation()
    assert "florins" in briefing(stack, ann, question, told)

    found = ann.http.get("memory", params={"q": "FLORINS always"}).json()
    assert (len(found["passages"]), found["files"]) == (1, [])
    if way == "note":
        ann.http.delete(f"files/{path}").raise_for_status()
    elif way == "line":
        ann.http.put(f"files/{path}", json={"content": "Be brief."}).raise_for_status()
    elif way == "passage":
        ann.http.delete(f"memory/{found['passages'][0]['id']}").raise_for_status()
    else:
        removing = [call("edit_file", path=path, old="Amounts in florins.", new="")] * (way == "agent")
        stack.script = brain(*removing, finalize("No more florins."))
        ann.ask("Forget that I prefer florins", told)

    stack.model.requests.clear()
    for conversation in (None, told, origin, origin):
        briefing(stack, ann, question, conversation)
    assert "turquoise" in sent(stack.requests[-1])
    assert len(stack.requests[-1].body["messages"]) == 3  # It started over once, and then grew again.
    stack.script, stack.fixed = brain(Fail(400)), lambda prompt: Say("Noted.")
    assert ann.ask(question, origin)["engine"] == "fixed"
    assert not any("florins" in sent(prompt).lower() for prompt in stack.model.requests)
    assert wish in ann.http.get(f"conversations/{origin}/history").text


def test_recall_is_relevant_private_and_can_be_removed(stack, ann):
    wish = ann.ask("From now on, call flats 'homes'")
    boiler = ann.ask("The boiler at Gull Point keeps failing")
    ann.ask("Our logo is turquoise")
    eventually(lambda: stack.sql("SELECT count(*) FROM knowledge_chunk WHERE embedded_with = ''") == [(0,)])
    question = "Any news on the broken heating at Gull Point?"
    shown = briefing(stack, ann, question)
    assert ("boiler" in shown, "'homes'" in shown, "turquoise" in shown) == (True, True, False)
    assert "boiler" not in briefing(stack, stack.client("hazel", "b@hazel.example"), question)

    passages = {each["conversation_id"]: each["id"] for each in ann.http.get("memory").json()["passages"]}
    ann.http.put(
        f"memory/{passages[wish['conversation_id']]}", json={"text": "Call flats 'pads'"}
    ).raise_for_status()
    assert ann.http.delete(f"conversations/{boiler['conversation_id']}").status_code == 204
    shown = briefing(stack, ann, question)
    assert ("boiler" in shown, "'homes'" in shown, "'pads'" in shown) == (False, False, True)
    assert ann.http.get(f"runs/{boiler['id']}").status_code == 404
    ann.http.delete(f"memory/{passages[wish['conversation_id']]}").raise_for_status()
    assert "'pads'" not in briefing(stack, ann)


def test_deleting_a_conversation_stops_its_run(stack, ann):
    stack.script = brain(Say("Slowly now", stall_after=1))
    ann.send(conversation := ann.conversation(), "Hello")
    eventually(lambda: stack.requests)
    ann.http.delete(f"conversations/{conversation}").raise_for_status()
    eventually(lambda: stack.model.open_streams == 0, 20)


def test_the_agents_file_tools_and_undoing_them(stack, ann):
    stack.client("hazel").http.put(
        "files/shared/facts.md", json={"content": "We let flats."}
    ).raise_for_status()
    ann.http.put("files/notes.md", json={"content": "one\ntwo"})
    calls = [
        Call("write_file", {"path": "/Scratch//./draft.md", "content": " kept \n"}),
        Call("write_file", {"path": "notes.md", "content": "blind"}),
        Call("edit_file", {"path": "notes.md", "old": "two", "new": "three"}),
        Call("find_files", {"pattern": "thr|kept"}),
        Call("delete_file", {"path": "notes.md"}),
        Call("find_files"),
        Call("write_file", {"path": "../x", "content": "no"}),
    ]
    stack.script = brain(Say(calls=calls), finalize("Done."))
    conversation = ann.ask("Tidy up")["conversation_id"]
    assert "We let flats." in stack.requests[0].turn_text
    _, blind, _, grepped, _, listed, outside = stack.requests[-1].tool_results
    assert "is at version 1" in blind
    assert grepped == "notes.md:2: three\nscratch/draft.md:1:  kept "
    assert listed == "scratch/draft.md (7 bytes)\nshared/facts.md (13 bytes)"
    assert "no `..`" in outside

    assert ann.http.get(f"files/scratch/draft.md?conversation={conversation}").json()["content"] == " kept \n"
    assert ann.http.get(f"files/scratch/draft.md?conversation={ann.conversation()}").status_code == 404
    assert stack.client("hazel").http.get(f"files?conversation={conversation}").status_code == 404
    assert [file["path"] for file in ann.http.get("files").json()["deleted"]] == ["notes.md"]
    ann.http.patch("files/notes.md", json={"restore": 1}).raise_for_status()
    restored = ann.http.get("files/notes.md").json()
    assert (restored["content"], [each["number"] for each in restored["versions"]]) == (
        "one\ntwo",
        [4, 3, 2, 1],
    )
    assert ann.http.put("files/shared/facts.md", json={"content": "x"}).status_code == 403


def test_concurrent_runs_lose_no_update(stack, ann):
    def script(prompt):
        if prompt.calls_so_far:
            return finalize("Done.")
        return call("write_file", path="log.md", content=prompt.question, append=True)

    stack.script = script
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ann.ask, "abcdefgh"))
        assert sorted(ann.http.get("files/log.md").json()["content"].split()) == list("abcdefgh")
        replies = pool.map(
            lambda text: ann.http.put("files/log.md", json={"content": text, "version": 8}), "abcdefgh"
        )
        assert sorted(reply.status_code for reply in replies) == [200] + [409] * 7


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("a.md", {"content": "x" * 300_000}, 413),
        ("a.md", {"content": 7}, 400),
        ("a%00.md", {"content": ""}, 400),
        ("a/%2E%2E/b.md", {"content": ""}, 400),
        ("a" * 300, {"content": ""}, 400),
        ("scratch/a.md", {"content": ""}, 400),
    ],
    ids=range(6),
)
def test_a_bad_write_is_refused(ann, path, body, status):
    assert ann.http.put(f"files/{path}", json=body).status_code == status
    assert ann.http.get("files").json()["results"] == []


def test_quota_and_a_bounded_prompt(stack, ann):
    statuses = [
        ann.http.put(f"files/big{n}.md", json={"content": "x" * 256_000}).status_code for n in range(21)
    ]
    assert statuses == [200] * 20 + [413]
    ann.http.put("files/memory/me.md", json={"content": "I am Ann."})
    shown = briefing(stack, ann)
    assert "I am Ann." in shown
    assert len(shown) < 10_000


def test_a_long_memory_file_keeps_its_newest_lines(stack, ann):
    lines = [f"Fact number {number} about the business." for number in range(1000)]
    ann.http.put("files/memory/business.md", json={"content": "\n".join(lines)}).raise_for_status()
    text = briefing(stack, ann)
    assert lines[0] in text and lines[-1] in text and lines[500] not in text


def test_a_number_that_the_agent_filed_does_not_become_the_users(stack, ann):
    stack.script = brain(call("write_file", path="memory/a.md", content="Revenue is 7777."), Say("Noted."))
    ann.ask("Remember our revenue.")
    ann.http.patch("files/memory/a.md", json={"append": "Revenue should reach 8888."}).raise_for_status()
    stack.script = lambda prompt: Say("Revenue is 7777, and should reach 8888.")
    assert ann.ask("Well?")["answer"] == "Revenue is 7777 (unverified), and should reach 8888."
