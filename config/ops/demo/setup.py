"""Gets the demo's data, tenants and model ready."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from agents.evals.scripted import Script, ScriptedServer
from agents.llm.providers import missing_key
from config.home import generated_secret
from config.ops.console import indexing
from config.ops.demo import company, enquiries, mail, milvus, mongo, people, postgres
from config.ops.demo.script import play
from config.ops.manifest.apply import apply
from config.ops.manifest.document import Document
from datasources.stores.models import Source
from workspace.runtime.locks import locked
from workspace.tenants.logins import login_of
from workspace.tenants.models import Tenant

STORES = ("mongo", "milvus")
SUPERUSER = "demo-operator"


def load(urls: dict[str, str]) -> None:
    """Brings the company's year up to now. Conversations, tokens and other tenants stay as they are."""
    print("Generating the demo company …", file=sys.stderr)
    password = generated_secret(settings.DESCANT_HOME / "demo_password")
    with locked(settings.DESCANT_HOME / "demo.lock"):
        tables = company.generate(now := timezone.now())
        documents = enquiries.documents(tables["leads"], now)
        os.environ["DESCANT_DEMO_MONGO_URL"] = mongo.load(urls["mongo"], documents, password)
        os.environ["DESCANT_DEMO_MILVUS_URL"] = milvus.load(urls["milvus"], enquiries.faqs())
        os.environ["DESCANT_DEMO_POSTGRES_URL"] = postgres.load(urls["postgres"], tables, password)
        declared = b"".join(
            (files(__package__) / name).read_bytes()
            for name in ("descant.yaml", "verified.yaml", "metrics.yaml")
        )
        document = Document("the demo's descant.yaml", declared)
        document.folder = Path(__file__).parent
        declare(document)


def declare(document: Document) -> None:
    report = apply(document)
    for failure in indexing.build(Source.objects.filter(name__in=report.sources), sample_again=False)[1]:
        print(failure, file=sys.stderr)
    indexing.embed()


@contextmanager
def outside_services(urls: dict[str, str]) -> Iterator[None]:
    """The CRM, the diary and the mail catcher, which also stands in for any real mail server."""
    from config.ops.demo import crm, diary  # The MCP SDK is slow to import.

    with (
        crm.serving() as crm_url,
        diary.serving(postgres.url_beside(urls["postgres"], postgres.SUFFIX)) as diary_url,
        mail.catching(settings.DESCANT_HOME / "mail") as mail_url,
    ):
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
            "DESCANT_BRAIN_MODEL": "",  # The defaults, whose prices make the cost shown a fair estimate.
            "DESCANT_CLONE_MODEL": "",
            "DESCANT_SELECTION_MODEL": "",
            "DESCANT_FIXED_MODEL": "",
        }


def command_name() -> str:
    """How to run this same installation, with this same home, from another terminal."""
    script = Path(sys.executable).with_name("descant")
    command = "descant" if shutil.which("descant") == str(script) else shlex.quote(str(script))
    home = (
        f"DESCANT_HOME={shlex.quote(str(settings.DESCANT_HOME))} " if os.environ.get("DESCANT_HOME") else ""
    )
    return home + command
