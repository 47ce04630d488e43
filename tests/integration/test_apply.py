import json
import os
from uuid import UUID

import pytest
from django.contrib.auth.models import User

from agents.actions import start_conversation
from config.ops.errors import SetupError
from config.ops.manifest.apply import rehearse
from config.ops.manifest.document import Document
from config.ops.manifest.leftovers import Prune
from datasources.stores.actions import grant
from datasources.stores.errors import Unavailable
from datasources.stores.kinds import close_all, store_of
from datasources.stores.models import Access, Source
from datasources.stores.scopes import scopes_of
from scheduler.models import Schedule
from workspace.tenants import actions, members
from workspace.tenants.actions import operator_of
from workspace.tenants.logins import login_of
from workspace.tenants.models import Member, Tenant
from workspace.tenants.secrets import unseal

AN_ID = UUID(int=0xABC)
FILE = """\
sources:
  pms:
    kind: postgres
    url: ${PMS_URL}
    tables:
      leads: {tenant: tenant_id, hidden: [national_id]}
      notes: {via: {column: lead_id, table: leads, key: id}}
tenants:
  acme:
    name: Acme Living
    timezone: Europe/London
    sources: {pms: 1}
    members:
      ann@acme.example: admin
      raj@acme.example: member
  birch:
    name: Birch Homes
    sources: {pms: 2}
"""


@pytest.fixture(autouse=True)
def pms_url(monkeypatch, closed_port):
    monkeypatch.setenv("PMS_URL", url := f"postgresql://reader:hunter2@127.0.0.1:{closed_port}/pms")
    return url


def state():
    return [list(model.objects.order_by("id").values()) for model in (Source, Tenant, Member, Access)]


def test_applying_twice_changes_nothing(applying, pms_url):
    assert applying(FILE).summary == "Applied 1 source, 2 tenants and 2 members."
    before = state()
    assert applying(FILE).warnings == []
    assert state() == before
    assert "hunter2" not in str(before)
    assert unseal(Source.objects.get().sealed_url) == pms_url


@pytest.mark.parametrize(
    "saved",
    [
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        "# Ours\n---\n" + FILE.replace("\n", "  \n\n"),
        FILE.replace("postgres", "Postgres")
        .replace("admin", "Admin")
        .replace("ann@", "Ann@")
        .replace("Europe", "europe"),
        FILE.replace("leads: {tenant: tenant_id,", "leads: {<<: &own {tenant: tenant_id},"),
    ],
    ids=["bom-crlf", "utf-16", "blank-lines", "letter-case", "merge-key"],
)
def test_a_file_as_people_save_it_means_the_same(applying, saved):
    applying(FILE)
    before = state()
    applying(saved)
    assert state() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hidden:", "hiden:", "line 6: sources.pms.tables.leads.hiden: unknown key. Did you mean `hidden`?"),
        ("kind: postgres", "kind: postgress", "line 3: sources.pms.kind: must be one of postgres"),
        (
            "${PMS_URL}",
            "${OTHER_URL}",
            "line 4: sources.pms.url: the environment variable OTHER_URL is not set",
        ),
        ("${PMS_URL}", "mysql://a:hunter2@b/c", "line 4: sources.pms.url: "),
        ("{tenant: tenant_id, ", "{", "line 6: sources.pms.tables.leads: give exactly one of"),
        ("table: leads", "table: lead", "line 7: sources.pms.tables.notes.via.table: `lead` is not among"),
        (
            "table: leads",
            "table: notes",
            "line 7: sources.pms.tables.notes.via.table: the path runs in a circle",
        ),
        ("[national_id]", "national_id", "line 6: sources.pms.tables.leads.hidden: expected a list"),
        (
            "Europe/London",
            "Europe/Londn",
            "line 11: tenants.acme.timezone: `Europe/Londn` is not a time zone",
        ),
        ("    name: Birch Homes\n", "", "line 16: tenants.birch.name: this key is required"),
        ("{pms: 2}", "{pmz: 2}", "line 18: tenants.birch.sources.pmz: there is no such source"),
        ("{pms: 2}", "{pms: }", "line 18: tenants.birch.sources.pms: give the value"),
        ("{pms: 2}", "{pms: [1, 2]}", "line 18: tenants.birch.sources.pms: "),
        (
            ": member\n",
            ": owner\n",
            "line 15: tenants.acme.members.raj@acme.example.role: Input should be 'admin' or",
        ),
        ("raj@acme.example", "raj", "line 15: tenants.acme.members.raj: this is not an email address"),
        ("raj@", "ANN@", "line 15: tenants.acme.members.ANN@acme.example: this address appears twice"),
        ("  birch:", "  acme:", "line 16: tenants.acme: this key appears twice"),
        ("tenants:", "tenant:", "line 8: tenant: unknown key. Did you mean `tenants`?"),
        ("    url: ${PMS_URL}", "\turl: postgresql://a:hunter2@b", "line 4: not valid YAML"),
        ("{pms: 2}", "&loop {pms: *loop}", "more than 20 levels"),
    ],
)
def test_a_mistake_names_its_key_and_line_and_changes_nothing(applying, old, new, message):
    with pytest.raises(SetupError) as mistake:
        applying(FILE.replace(old, new))
    assert message in str(mistake.value)
    assert "hunter2" not in str(mistake.value)
    assert state() == [[], [], [], []]


@pytest.mark.parametrize(
    ("written", "key"), [("010", "010"), ("no", "no"), ("1_0", "1_0"), ("'7'", "7"), ("7", 7)]
)
def test_a_tenant_key_is_never_reinterpreted(applying, written, key):
    applying(FILE.replace("{pms: 2}", f"{{pms: {written}}}"))
    assert Access.objects.get(tenant__slug="birch").key == key


def test_a_policy_is_replaced_whole(applying):
    applying(FILE)
    old = Source.objects.get()
    applying("\n".join(line for line in FILE.splitlines() if "notes" not in line))
    new = Source.objects.get()
    assert list(new.policy["tables"]) == ["leads"]
    assert store_of(old) is not store_of(new)


def test_what_the_file_drops_stays_until_pruned(applying):
    applying(FILE)
    token = actions.issue_token(Member.objects.get(email="raj@acme.example"))
    smaller = FILE[: FILE.index("      raj@")]
    assert [warning.split(" is not")[0] for warning in applying(smaller).warnings] == [
        "member raj@acme.example of `acme`",
        "tenant `birch` (with its conversations)",
    ]
    assert actions.authenticate(token)

    with pytest.raises(SetupError, match="This would delete birch"):
        applying(smaller, prune=Prune.DECLARED)
    assert actions.authenticate(token)
    assert len(applying(smaller, prune=Prune.DECLARED, may_delete=["birch"]).removed) == 2
    assert [tenant.slug for tenant in Tenant.objects.all()] == ["acme"]
    applying(FILE)
    assert not actions.authenticate(token)


def test_a_pruned_tenant_leaves_no_login_but_those_in_use_elsewhere(applying):
    applying(FILE)
    birch = Tenant.objects.get(slug="birch")
    for email in ("only@birch.example", "raj@acme.example"):
        login_of(member := members.save(birch, email, {"role": "member", "group": None}))
        Schedule.objects.create(member=member, prompt="Any news?", conversation=start_conversation(member))
    applying(FILE[: FILE.index("  birch:")], prune=Prune.DECLARED, may_delete=["birch"])
    assert [login.username for login in User.objects.all()] == ["raj@acme.example"]
    assert not Schedule.objects.exists()


def test_a_source_that_gains_or_loses_an_owner_keeps_no_old_access(applying):
    def who_has_access():
        return [tenant.slug for tenant in Tenant.objects.order_by("slug") if scopes_of(operator_of(tenant))]

    applying(FILE)
    owned = "sources: {pms: {kind: postgres, url: '${PMS_URL}', owner: birch}}"
    applying(owned)
    assert who_has_access() == ["birch"]
    with pytest.raises(SetupError, match="belongs to `birch` alone"):
        applying(owned + "\ntenants: {acme: {name: Acme, sources: {pms: 1}}}")
    applying(FILE[: FILE.index("tenants:")])
    assert who_has_access() == []


def test_pruning_spares_what_was_made_elsewhere_unless_it_is_all(applying):
    applying(FILE)
    acme, pms = Tenant.objects.get(slug="acme"), Source.objects.get()
    members.save(acme, "invited@acme.example", {"role": "member", "group": None})
    grant(actions.save_tenant("hosted", "Hosted", "UTC"), pms, 3)
    applying(FILE + "  hosted: {name: Hosted, members: {support@ours.example: admin}}")

    report = applying(FILE, prune=Prune.DECLARED)
    assert (report.removed, report.warnings) == (["Removed member support@ours.example of `hosted`."], [])
    without_source = "tenants: {acme: {name: Acme}, birch: {name: Birch}}"
    assert "It has keys that no file gave" in applying(without_source, prune=Prune.DECLARED).warnings[0]
    assert [access.tenant.slug for access in Access.objects.all()] == ["hosted"]
    assert applying(without_source, prune=Prune.ALL, may_delete=["hosted"]).removed == [
        "Removed member invited@acme.example of `acme`.",
        "Removed source `pms`.",
        "Removed tenant `hosted` (with its conversations).",
    ]


def test_a_tenant_from_an_earlier_release_is_the_hosts_until_a_file_names_it(applying):
    for slug in ("acme", "other"):
        Tenant.objects.create(slug=slug, name=slug, origin=Tenant.Origin.UNKNOWN)
    applying(FILE)
    applying("tenants: {}", prune=Prune.DECLARED, may_delete=["acme", "birch", "other"])
    assert [tenant.slug for tenant in Tenant.objects.all()] == ["other"]


def test_only_values_that_the_file_gave_are_taken_back(applying):
    def values():
        return Tenant.objects.values_list("timezone", "engine", "run_usd", "month_usd").get(slug="birch")

    applying(FILE + "    engine: fixed\n    budget: {run_usd: 2, month_usd: 50.5}")
    Tenant.objects.filter(slug="birch").update(timezone="Asia/Tokyo", month_usd=80)
    applying(FILE)
    assert values() == ("Asia/Tokyo", "", None, 80)


def test_a_dry_run_says_what_would_change_and_changes_nothing(applying, monkeypatch):
    def rehearsed(text):
        return rehearse(Document("descant.yaml", text.encode()), prune=Prune.DECLARED).notes

    assert "Would add member ann@acme.example of `acme`." in rehearsed(FILE)
    assert state() == [[], [], [], []]
    applying(FILE)
    before = state()
    assert rehearsed(FILE) == []
    monkeypatch.setenv("PMS_URL", os.environ["PMS_URL"].replace("hunter2", "hunter3"))
    changed = (
        FILE[: FILE.index("      raj@")].replace("Europe/London", "Asia/Tokyo").replace("national_id", "ni")
    )
    assert rehearsed(changed) == [
        "Would change source `pms`: url; policy (leads).",
        'Would change tenant `acme`: timezone from "Europe/London" to "Asia/Tokyo".',
        "Would remove member raj@acme.example of `acme`.",
        "Would remove the access of `birch` to `pms`.",
        "Would remove tenant `birch` (with its conversations).",
    ]
    assert state() == before


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("postgres", 1, "01"),
        ("postgres", str(AN_ID), AN_ID.hex.upper()),
        ("mongo", {"$oid": "a" * 24}, "a" * 24),
        ("milvus", 7, "7"),
    ],
)
def test_another_tenants_key_is_refused_however_it_is_spelt(applying, closed_port, kind, first, second):
    scheme = {"postgres": "postgresql", "mongo": "mongodb", "milvus": "http"}[kind]
    source = {
        "kind": kind,
        "url": f"{scheme}://127.0.0.1:{closed_port}/db",
        "tables": {"t": {"tenant": "org"}},
    }
    tenants = {slug: {"name": slug, "sources": {"app": key}} for slug, key in (("a", first), ("b", second))}
    with pytest.raises(SetupError, match=r"tenants\.b\.sources\.app: a, b have the same key in `app`"):
        applying(json.dumps({"sources": {"app": source}, "tenants": tenants}))
    assert not Tenant.objects.exists()


def test_keys_may_be_swapped_or_shared_on_purpose(applying):
    applying(FILE)
    applying(FILE.replace("{pms: 2}", "{pms: one}").replace("{pms: 1}", "{pms: 2}").replace("one}", "1}"))
    applying(FILE.replace("{pms: 2}", "{pms: 1}") + "    shares_keys: true")
    assert [access.key for access in Access.objects.all()] == [1, 1]


def test_a_changed_secret_key_is_explained_and_a_fallback_mends_it(applying, settings):
    applying(FILE)
    close_all()
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    with pytest.raises(Unavailable, match="another SECRET_KEY"):
        store_of(Source.objects.get())
    settings.SECRET_KEY_FALLBACKS = [old]
    assert store_of(Source.objects.get())
