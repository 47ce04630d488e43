import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.browser import Person, chromium, chromium_path, give_login

AXE = Path(__file__).parents[3] / ".ci" / "node_modules" / "axe-core" / "axe.min.js"
ELM = """
tenants:
  larch:
    name: Elm <img src=x onerror=alert(1)> Estates
    sources: {pms: 1}
    shares_keys: true
    members: {ann@larch.example: admin, bo@larch.example: member}
    integrations: {email: {from: bot@larch.example}}
    verified_queries:
      all-leads:
        question: How many leads are there altogether?
        queries: {leads: {source: pms, query: "SELECT count(*) AS n FROM leads"}}
        answer: "There are {leads.n} leads."
  fern:
    name: Fir Flats
    members: {bo@larch.example: member}
"""


def require(present, advice):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(advice)


@pytest.fixture(scope="package")
def browser(shared_stack):
    require(chromium_path(), "The browser tests need Chromium on the PATH: `apt-get install chromium`.")
    shared_stack.apply(ELM)
    for email in ("ann@larch.example", "bo@larch.example"):
        give_login(shared_stack, email)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def anns_cookies(browser, shared_stack):
    with browser.new_context() as context:
        (person := Person(context)).page.goto(shared_stack.url)
        person.sign_in("ann@larch.example")
        return context.storage_state()


@pytest.fixture
def visit(browser, stack):
    people = []
    with ExitStack() as contexts:

        def visit(url, **options):
            context = browser.new_context(**{"viewport": {"width": 1360, "height": 800}, **options})
            people.append(person := Person(contexts.enter_context(context)))
            person.page.goto(url)
            return person

        yield visit
    assert [fault for person in people for fault in person.faults] == []


@pytest.fixture
def ann(visit, stack, anns_cookies):
    return visit(stack.url, storage_state=anns_cookies)


@pytest.fixture
def site(host, backend):
    backend.put(
        "tenants/gum", json={"name": "Gum", "sources": {"pms": 1}, "shares_keys": True}
    ).raise_for_status()
    backend.put("tenants/gum/members/cy@gum.example", json={}).raise_for_status()
    host.user, host.tokens = {"tenant": "gum", "member": "cy@gum.example"}, []
    return host


@pytest.fixture
def shot():
    """With SCREENSHOTS set to a folder, saves what a person sees, for a developer to look at."""
    folder = os.environ.get("SCREENSHOTS")
    return lambda person, name: folder and person.page.screenshot(path=f"{folder}/{name}.png")


@pytest.fixture
def axe():
    require(
        AXE.exists(),
        "The accessibility test needs axe-core: install Node.js, then run `npm --prefix .ci ci`.",
    )

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text() + ";0")
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            # Preloading would copy the widget's styles into a host's page, against its Content-Security-Policy.
            options = {"resultTypes": ["violations"], "preload": False}
            found = page.evaluate("options => axe.run(options).then(report => report.violations)", options)
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert [(each["id"], node["html"]) for each in serious for node in each["nodes"]] == [], scheme

    return check
