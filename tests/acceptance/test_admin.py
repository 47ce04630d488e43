"""Every page of the admin: a superuser can work them, and nobody else reaches another tenant through them."""

import html
import io
import json
import re
import zipfile

import pytest
from django.apps import apps
from django.contrib import admin as django_admin

from agents.evals.scripted import Say
from config.ops.upkeep.tenant_data import EXPORTED
from tests.support.admin import PASSWORD, Admin, signed_in
from tests.support.alerts import add_alert
from tests.support.mcp_servers import Tool, mcp_server
from tests.support.scripts import brain, call, first_cells, query, use

CANARY = "linden"
PAGES = {
    model._meta.label_lower: f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
    for model in django_admin.site._registry
}
#: A group would apply to every test on the shared stack. tests/integration/test_admin_rights.py has its page.
NOT_A_TENANTS = ("auth.user", "tenants.group", "metrics.metric")
VERIFIED = "question: Linden leads\nqueries: {q: {source: linden, query: 'SELECT ''${SECRET_KEY}'' AS a'}}\nanswer: '{q.a}'"


def errors(page):
    return html.unescape(" ".join(re.findall(r'class="errorlist.*?</ul>', page.text)))


def add(who, model, **fields):
    page = who.submit(f"{PAGES[model]}add/", **fields)
    assert "was added successfully" in page.text, errors(page)
    return page


@pytest.fixture(scope="module")
def root(shared_stack):
    login = {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}
    shared_stack.descant(
        "createsuperuser", "--no-input", "--username=root", "--email=root@ops.example", env=login
    )
    root = Admin(shared_stack.url)
    assert root.sign_in("root")
    return root


@pytest.fixture(scope="module")
def linden(shared_stack, root, toy_url):
    """A tenant set up through the admin alone, with a row on every page."""
    stack = shared_stack.reset()
    add(root, "tenants.tenant", slug="linden", name="Linden", timezone="europe/london")
    add(
        root,
        "stores.source",
        name="linden",
        kind="postgres",
        url=toy_url,
        policy="tables: {leads: {tenant: tenant_id}}",
    )
    [(tenant, source)] = stack.sql(
        "SELECT t.id, s.id FROM tenants_tenant t, stores_source s WHERE slug = 'linden' AND s.name = slug"
    )
    add(root, "stores.access", tenant=tenant, source=source, key="1")
    assert re.search("dsk_[0-9a-f]{58}", add(root, "keys.serverkey", name="linden").text)
    add(root, "tenants.member", tenant=tenant, email="admin@linden.example", role="admin")
    add(
        root,
        "knowledge.storedskill",
        tenant=tenant,
        text="---\nname: linden\ndescription: Linden\n---\nBe brief.",
    )
    add(root, "knowledge.page", tenant=tenant, path="linden.md", text="A linden is a tree.")
    add(root, "files.file", tenant=tenant, path="shared/linden.md", content="Linden.")
    add(root, "verified.verifiedquery", tenant=tenant, name="linden", definition=VERIFIED)
    with mcp_server([Tool("find")], token="hunter3") as crm:
        add(root, "integrations.integration", name="linden", risks="find: read", settings=f"url: {crm.url}")
        add(root, "integrations.connection", tenant=tenant, name="linden", settings="token: hunter3")
        client = stack.client("linden")
        stack.script = brain(
            query("SELECT count(*) FROM leads", "linden"),
            Say(calls=[use("linden.find")]),
            call("save_schedule", prompt="Linden?", cron="0 0 1 1 *"),
            lambda prompt: Say(f"There are {first_cells(prompt)[0]}."),
        )
        [approval] = client.pending(run_id := client.send(conversation := client.conversation(), "Linden?"))
    client.decide(approval)
    assert client.finished(run_id)["figures"][0]["verified"]
    client.http.put(f"runs/{run_id}/rating", json={"score": "up"}).raise_for_status()
    client.http.post(
        f"conversations/{conversation}/uploads?name=linden.txt", content=b"Linden."
    ).raise_for_status()
    client.http.post(f"conversations/{conversation}/shares", json={}).raise_for_status()
    client.http.post("boards", json={"title": "Linden"}).raise_for_status()
    add_alert(stack, "linden", "admin@linden.example")
    return tenant


def rows_of(root, tenant):
    """The page of one of the tenant's rows, for each model. A new model fails until `linden` gives it one."""
    for label, path in PAGES.items():
        if label not in NOT_A_TENANTS:
            listing = root.get(path).text
            rows = [row for row in re.findall(r"<tr>.*?</tr>", listing, re.DOTALL) if CANARY in row.lower()]
            assert rows, f"no row of {label}"
            yield (
                path,
                re.search(rf'value="([^"]+)" class="action-select"|{path}([^/]+)/change', rows[0]).group(
                    1, 2
                ),
            )


def test_another_tenants_admin_reaches_nothing_on_any_page(stack, root, linden):
    outsider = signed_in(stack, "birch", "admin@birch.example")
    for path, ids in rows_of(root, linden):
        row = f"{path}{ids[0] or ids[1]}"
        shown = root.get(f"{row}/change/")
        assert shown.status_code == 200 and "hunter3" not in shown.text and "postgresql://" not in shown.text
        for page in (path, f"{path}add/", f"{row}/change/", f"{row}/history/", f"{row}/delete/"):
            reply = outsider.get(page)
            assert reply.status_code in (200, 403, 404) and CANARY not in reply.text.lower(), page
        outsider.submit(f"{row}/delete/", post="yes")
    assert len(list(rows_of(root, linden))) == len(PAGES) - len(NOT_A_TENANTS)
    for model in ("tenants.member", "knowledge.storedskill"):
        for tenant in (linden, ""):
            page = outsider.submit(
                f"{PAGES[model]}add/", tenant=tenant, email="a@birch.example", role="admin", text="x"
            )
            assert "id_tenant_error" in errors(page)


def test_adding_what_exists_changes_nothing(stack, root, linden):
    page = root.submit(f"{PAGES['knowledge.page']}add/", tenant=linden, path="linden.md", text="Gone.")
    assert "already exists" in errors(page)
    assert stack.sql("SELECT text FROM knowledge_page WHERE path = 'linden.md'") == [("A linden is a tree.",)]


def test_a_tenants_delete_page_counts_what_would_go(root, linden):
    assert "Conversations: " in root.get(f"{PAGES['tenants.tenant']}{linden}/delete/").text


def test_only_superusers_edit_sources_keys_tenants_and_risks(stack, linden):
    own = signed_in(stack, "linden", "admin@linden.example")
    for model in (
        "stores.source",
        "stores.access",
        "keys.serverkey",
        "integrations.integration",
        "tenants.tenant",
    ):
        assert own.get(f"{PAGES[model]}add/").status_code == 403
    assert (
        own.submit(f"{PAGES['tenants.tenant']}{linden}/change/", name="Mine", timezone="UTC").status_code
        == 403
    )
    token = re.search(
        r"dsc_\w{58}",
        add(
            own,
            "tenants.apitoken",
            member=stack.sql(
                "SELECT id FROM tenants_member WHERE tenant_id = %s AND email LIKE 'admin@%%'", linden
            )[0][0],
        ).text,
    )[0]
    assert (
        stack.client("linden").http.get("usage", headers={"Authorization": f"Bearer {token}"}).status_code
        == 200
    )


def test_a_form_names_a_mistake_keeps_a_secret_and_reads_no_variable(stack, root, linden):
    [(source,)] = stack.sql("SELECT id FROM stores_source WHERE name = 'linden'")
    page = f"{PAGES['stores.source']}{source}/change/"
    assert "tennant" in errors(root.submit(page, kind="postgres", policy="tables: {leads: {tennant: a}}"))
    leaking = "tables: {properties: {tenant: tenant_id}, leads: {via: {column: property_id, table: properties, key: id}}}"
    assert "tables.leads: its rule through" in errors(root.submit(page, kind="postgres", policy=leaking))
    root.submit(page, kind="postgres", policy="tables: {leads: {tenant: tenant_id, hidden: [name]}}")
    assert "Linden:" in root.submit(PAGES["stores.source"], action="test", _selected_action=source).text
    client = stack.client("linden")
    assert [
        client.query("linden", f"SELECT {column} FROM leads").status_code for column in ("id", "name")
    ] == [200, 422]
    # A shared file could narrow the question, and would send it to the brain.
    stack.sql("UPDATE files_file SET content = NULL WHERE tenant_id = %s", linden)
    assert client.ask("Linden leads")["citations"][0]["rows"] == [["${SECRET_KEY}"]]


def test_a_tenant_is_exported_without_secrets_and_then_deleted_whole(stack, root, linden):
    reply = root.submit(PAGES["tenants.tenant"], action="export", _selected_action=linden)
    assert reply.headers["content-disposition"] == 'attachment; filename="linden.zip"'
    assert "must consume synchronous iterators" not in stack.logs()  # Django's warning that it read it whole.
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    assert "Linden?" in [json.loads(line)["question"] for line in archive.open("agents.run.jsonl")]
    everything = b"".join(map(archive.read, archive.namelist()))
    assert any(name.endswith("/linden.txt") for name in archive.namelist())
    assert not any(secret in everything for secret in (b"gAAAA", b"hunter3", b"birch", b"acme"))

    stack.descant("tenant", "delete", "--tenant", "linden", "--yes")
    theirs = set(stack.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))
    operators = {
        ("stores_source",),
        ("integrations_integration",),
        ("django_admin_log",),
        ("knowledge_page",),
        ("knowledge_chunk",),
        ("keys_serverkey",),
    }
    assert [
        name
        for (name,) in theirs - operators
        if stack.sql(f"SELECT 1 FROM {name} t WHERE t::text ILIKE '%linden%'")
    ] == []
    assert stack.sql("SELECT 1 FROM knowledge_page WHERE text ILIKE '%linden%'") == []


def test_every_model_is_exported_or_known_to_hold_nothing_of_a_tenants_own():
    credentials = {"ApiToken", "OAuthRecord", "SignIn", "ServerKey", "MintedToken", "PublicLink", "Ticket"}
    credentials |= {"SigningKey", "SignedInToken"}
    derived = {
        "Chunk",
        "Embedding",
        "UploadedTable",
        "Step",
        "Worker",
        "Reservation",
        "Prediction",
        "Circuit",
        "Reading",
        "Cluster",
        "Meaning",
        "StandIn",
    }
    operators = {"Source", "Integration", "Restore", "Group", "Metric", "ApiOperations"}
    ours = [model for model in apps.get_models() if not model.__module__.startswith("django.")]
    assert {
        model.__name__ for model in ours if model._meta.label not in EXPORTED
    } <= credentials | derived | operators
