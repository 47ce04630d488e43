"""Gets the demo's data, tenants and model ready."""

import os
import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from agents.evals.scripted import Script, ScriptedServer
from agents.harness.figures import cldr
from agents.llm.providers import missing_key
from config import VERSION
from config.home import generated_secret
from config.ops.console import indexing
from config.ops.demo import company, enquiries, mail, milvus, mongo, people, postgres
from config.ops.demo.script import play
from config.ops.manifest.apply import apply
from config.ops.manifest.document import Document
from datasources.stores.models import Source
from workspace.common.text import digest
from workspace.knowledge import embedding
from workspace.runtime.locks import locked
from workspace.tenants.logins import login_of
from workspace.tenants.models import Tenant

STORES = ("mongo", "milvus")
SUPERUSER = "demo-operator"
_OUTSIDE = ("DESCANT_DEMO_CRM_URL", "DESCANT_DEMO_DIARY_URL")


def load(urls: dict[str, str], *, unless_fresh: bool = False) -> None:
    """Brings the company's year up to now. Conversations, tokens and other tenants stay as they are.

    It is fresh if it was loaded today, from the same declarations and for the same addresses.
    """
    password = generated_secret(settings.DESCANT_HOME / "demo_password")
    names = ("descant.yaml", "verified.yaml", "metrics.yaml")
    declared = b"".join((files(__package__) / name).read_bytes() for name in names)
    now, receipt = timezone.now(), settings.DESCANT_HOME / "demo_loaded"
    days = [now.astimezone(ZoneInfo(agency.timezone)).date() for agency in company.AGENCIES]

    def state() -> str:
        sources = list(Source.objects.order_by("name").values_list("name", "epoch"))
        return digest(VERSION, days, declared, urls, sources, [os.environ[name] for name in _OUTSIDE])

    with locked(settings.DESCANT_HOME / "demo.lock"):
        if unless_fresh and receipt.exists() and receipt.read_text() == state():
            return
        print("Generating the demo company …", file=sys.stderr)
        receipt.unlink(missing_ok=True)
        tables = company.generate(now)
        documents = enquiries.documents(tables["leads"], now)
        os.environ["DESCANT_DEMO_MONGO_URL"] = mongo.load(urls["mongo"], documents, password)
        os.environ["DESCANT_DEMO_MILVUS_URL"] = milvus.load(urls["milvus"], enquiries.faqs())
        os.environ["DESCANT_DEMO_POSTGRES_URL"] = postgres.load(urls["postgres"], tables, password)
        document = Document("the demo's descant.yaml", declared)
        document.folder = Path(__file__).parent
        declare(document)
        receipt.write_text(state())


def warm_meanwhile() -> None:
    """What is slow to fetch or import, while the servers start. Its user will report a failure."""

    def quietly(job: Callable[[], object]) -> None:
        with suppress(Exception):
            job()

    for job in (cldr.vocabulary, partial(embedding.embed, embedding.DEFAULT_MODEL, [""])):
        threading.Thread(target=quietly, args=[job], daemon=True, name="descant-warming").start()


def declare(document: Document) -> None:
    report = apply(document)
    for failure in indexing.build(Source.objects.filter(name__in=report.sources), sample_again=False)[1]:
        print(failure, file=sys.stderr)
    indexing.embed()


@contextmanager
def outside_services(urls: dict[str, str]) -> Iterator[None]:
    """The CRM, the diary and the mail catcher, which also stands in for any real mail server."""
    from config.ops.demo import crm, diary  # The MCP SDK is slow to import.

    # The same ports as last time, where possible, so that the saved integrations stay right.
    ports = settings.DESCANT_HOME / "demo_ports"
    crm_port, diary_port = map(int, ports.read_text().split()) if ports.exists() else (0, 0)
    with (
        crm.serving(crm_port) as crm_url,
        diary.serving(postgres.url_beside(urls["postgres"], postgres.SUFFIX), diary_port) as diary_url,
        mail.catching(settings.DESCANT_HOME / "mail") as mail_url,
    ):
        ports.write_text(f"{urlsplit(crm_url).port} {urlsplit(diary_url).port}")
        os.environ.update(DESCANT_DEMO_CRM_URL=crm_url, DESCANT_DEMO_DIARY_URL=diary_url, EMAIL_URL=mail_url)
        settings.EMAIL_URL = mail_url
        yield


def logins(tenant: Tenant) -> str:
    """Gives the tenant's people and a superuser a login. Returns the superuser's password, which never changes."""
    for user in map(login_of, people.members_of(tenant).values()):
        # Setting it again would sign them out.
        if not user.check_password(people.password()):
            user.set_password(people.password())
            user.save()
    password = generated_secret(settings.DESCANT_HOME / "demo_login")[:16]
    superuser, _ = User.objects.get_or_create(
        username=SUPERUSER, defaults={"is_staff": True, "is_superuser": True}
    )
    if not (superuser.password and superuser.has_usable_password()):
        superuser.set_password(password)
        superuser.save()
    return password


@contextmanager
def model(script: Script = play) -> Iterator[dict[str, str]]:
    """Yields what the workers' environment needs: little with a provider's key, else the scripted model."""
    brain = settings.DESCANT_BRAIN_MODEL
    if not (variable := missing_key(brain)):
        print(f"Using {brain}.", file=sys.stderr)
        yield {"DESCANT_CLONE_MODEL": brain} if missing_key(settings.DESCANT_CLONE_MODEL) else {}
        return
    print(f"{variable} is not set, so the model is scripted.", file=sys.stderr)
    with ScriptedServer(script, record=False) as server:
        yield {
            "ANTHROPIC_API_BASE": server.url,
            "ANTHROPIC_API_KEY": "scripted",
            # The defaults, whose prices make the cost shown a fair estimate.
            "DESCANT_BRAIN_MODEL": settings.DEFAULT_BRAIN,
            **{f"DESCANT_{use}_MODEL": settings.DEFAULT_CLONE for use in ("CLONE", "SELECTION", "FIXED")},
        }


def command_name() -> str:
    """How to run this same installation, with this same home, from another terminal."""
    script = Path(sys.executable).with_name("descant")
    command = "descant" if shutil.which("descant") == str(script) else shlex.quote(str(script))
    home = (
        f"DESCANT_HOME={shlex.quote(str(settings.DESCANT_HOME))} " if os.environ.get("DESCANT_HOME") else ""
    )
    return home + command
