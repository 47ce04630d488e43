"""A company whose data holds canaries, and ways to leave them everywhere and to look for them."""

import re

import httpx

from agents.evals.scripted import Call, Say
from config.http.openapi import routes
from tests.support.scripts import brain, delegate, finalize, query
from tests.support.waiting import eventually

#: In rows, values, and the names of tables and columns.
CANARY = re.compile(
    r"zz(price|payroll|title|status|bonus|free|literal|export|skill|subject|thought)|987,?654\b"
)
SCHEMA = """
    CREATE TABLE jobs (id int PRIMARY KEY, org int, worker int, title text, status text, zzprice int);
    COMMENT ON TABLE jobs IS 'Work to do. zzprice is in cents.';
    CREATE TABLE zzpayroll (id int PRIMARY KEY, org int, job_id int REFERENCES jobs, note text);
    INSERT INTO jobs SELECT n, 1, 7, 'Fix the tap', 'open', 987654 FROM generate_series(1, 3) n;
    INSERT INTO jobs SELECT n, 1, 8, 'zztitle', 'zzstatus', 987654 FROM generate_series(11, 40) n;
    INSERT INTO zzpayroll VALUES (1, 1, 1, 'zzbonus')
"""
FILE = """
sources:
  pms:
    kind: postgres
    url: {url}
    tables:
      jobs: {{tenant: org, hidden: [{hidden}], labels: {{zzprice: {{0: zzfree}}}}}}
      zzpayroll: {{tenant: org}}
groups:
  crew:
    sources: {{pms: {{jobs: {{match: {{worker: worker}}, hidden: [zzprice]}}}}}}
    skills: [boss]
    tools: []
metrics:
  work: {{source: pms, table: jobs, count: "*", by: {{title: title, zzprice: zzprice}}}}
  zzbonus: {{source: pms, table: zzpayroll, count: "*", description: zzbonus}}
  zzfree: {{source: pms, table: jobs, sum: zzprice}}
  zzskill: {{formula: zzfree / work}}
verified_queries:
  payroll:
    question: List the jobs' payroll
    queries: {{q: {{source: pms, query: "SELECT 1 AS n\\nFROM\\nzzpayroll"}}}}
    answer: "{{q.n}}"
tenants:
  acme:
    name: Acme
    sources: {{pms: 1}}
    integrations: {{email: {{from: bot@acme.example}}}}
    members:
      admin@acme.example: admin
      tech@acme.example: {{role: admin, group: crew, attributes: {{worker: 7}}}}
      other@acme.example: {{role: admin, group: crew, attributes: {{worker: 8}}}}
      moved@acme.example: member
"""
TITLES = "SELECT title, count(*) AS n FROM jobs GROUP BY 1 ORDER BY 1 DESC"
QUESTION = "List the jobs by title"


def move(stack, group):
    """The member `moved`, into the group or out of it."""
    changes = {"group": group, "attributes": {"worker": 7}}
    stack.host.put("tenants/acme/members/moved@acme.example", json=changes).raise_for_status()


def approving(client, question, conversation=None):
    run_id = client.send(conversation or client.conversation(), question)
    while (run := eventually(lambda: waiting_or_ended(client, run_id)))["status"] == "awaiting_approval":
        for approval in run["approvals"]:
            client.decide(approval)
    return run


def waiting_or_ended(client, run_id):
    run = client.run(run_id)
    return run["status"] not in ("queued", "running") and run


def use_everything(stack, client, name):
    """Returns the ids of what it made, by the first word of their routes."""
    stack.script = brain(
        Say(
            calls=[Call("query", {"source": "pms", "query": TITLES}), Call("research", {"question": "jobs"})]
        ),
        delegate("SELECT * FROM jobs WHERE title <> 'zzliteral'"),
        Say(
            calls=[
                Call("export", {"result": "r1", "format": "csv", "name": "zzexport"}),
                Call("write_file", {"path": f"shared/memory/{name}.md", "content": "zztitle is most"}),
                Call("save_skill", {"name": name, "description": "zzskill jobs", "instructions": "zztitle"}),
                Call("save_schedule", {"prompt": "Any zztitle?", "cron": "0 0 1 1 *"}),
            ]
        ),
        finalize("Most are zztitle: 30 [r1]. [f1]"),
    )
    run = approving(client, QUESTION)
    assert [each["outcome"] for each in run["approvals"]] == ["done"] * 3
    client.http.put(f"runs/{run['id']}/rating", json={"score": "up"}).raise_for_status()
    stack.script = brain(
        query(f"{TITLES.replace('GROUP', 'WHERE title <> $$zzliteral$$ GROUP')}"), Say("30 [r1]")
    )
    promoted = client.ask("Count the jobs by title")
    client.http.put(f"runs/{promoted['id']}/rating", json={"score": "up"}).raise_for_status()
    client.http.post(f"ratings/{promoted['id']}/promote", json={"name": name}).raise_for_status()
    assert "zztitle" in client.query("pms", TITLES).text
    assert (
        "zztitle"
        in client.http.post("metrics/query", json={"metrics": ["work"], "filters": {"title": ["x"]}}).text
    )
    assert "zzstatus" in client.http.get("wiki/pages/tables/pms/jobs.md").text
    schedule = client.http.get("schedules").json()["results"][0]
    watching = {"metric": {"metrics": ["work"], "by": ["title"]}, "above": 1, "email_to": []}
    return {
        "conversations": run["conversation_id"],
        **dict.fromkeys(("runs", "ratings"), run["id"]),
        "approvals": run["approvals"][0]["id"],
        "schedules": schedule["id"],
        "alerts": client.http.post("alerts", json=watching).raise_for_status().json()["id"],
        "shares": client.http.post(f"conversations/{run['conversation_id']}/shares", json={}).json()["id"],
        "artifacts": run["files"][0]["id"],
        "memory": str(client.http.get("memory").json()["passages"][0]["id"]),
        "files": f"shared/memory/{name}.md",
        "verified-queries": name,
        "download": run["files"][0]["url"],
    }


def by_every_route(client, ids):
    """Each reply's text, with these objects named wherever a route takes one."""
    names = {"sources": "pms", "wiki": "tables/pms/jobs.md"} | ids
    for method, path, *_ in routes():
        if method == "get" and not path.endswith("/events"):
            path = path.replace("{result_id}", "r1").replace("{index}", "0")
            path = re.sub("{.*?}", lambda _, path=path: names.get(path.split("/")[0], "x"), path)
            reply = client.http.get(path, params={"q": "payroll bonus price status jobs"})
            assert reply.status_code < 500
            yield f"{path}: {reply.text}"
    yield client.http.get("files", params={"grep": "most"}).text
    yield client.http.get(f"files/{ids['files']}", params={"version": 1}).text
    yield httpx.get(ids["download"], headers=client.headers).text


def canaries(*texts):
    return [
        text[max(0, found.start() - 80) : found.end() + 20]
        for text in texts
        for found in CANARY.finditer(text)
    ]
