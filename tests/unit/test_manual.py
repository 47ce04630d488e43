"""The manual's links, commands, settings and examples are the product's own."""

import re
import shlex
import tomllib
from argparse import _SubParsersAction
from pathlib import Path

import pytest
import yaml
from django.core.management import get_commands, load_command_class

from agents.evals.exam.schema import Exam
from agents.harness.events import EventType
from config.ops.manifest.schema import GroupEntry, Manifest, SourceEntry, TenantEntry
from datasources.stores.policy import GroupRule, TableRule

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def options_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        for inner in action.choices.values() if isinstance(action, _SubParsersAction) else ():
            yield from options_of(inner)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


@each_page
def test_commands_and_their_options_exist(page):
    for name, rest in re.findall(
        r"(?:^|`|&& |… )descant ([a-z_]+)([^`\n#|&]*)", page.read_text(), re.MULTILINE
    ):
        parser = load_command_class(get_commands()[name], name).create_parser("descant", name)
        given = {word.strip("[]") for word in shlex.split(rest) if word.lstrip("[").startswith("--")}
        assert given <= set(options_of(parser)), name
    for name in re.findall(r"python -m benchmarks\.([a-z_]+)", page.read_text()):
        assert any((ROOT / "benchmarks" / each).exists() for each in (f"{name}.py", f"{name}/__main__.py"))


def test_the_reference_lists_every_command():
    listed = re.findall(r"`descant (\w+)`", (ROOT / "docs" / "commands.md").read_text())
    assert {name for name, app in get_commands().items() if app == "config.ops"} | {"migrate"} == set(listed)


def test_the_reference_lists_every_event():
    section = (ROOT / "docs" / "api.md").read_text().partition("## Events")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(EventType)


@pytest.mark.parametrize("entry", [Manifest, SourceEntry, TableRule, TenantEntry, GroupEntry, GroupRule])
def test_the_manual_names_the_keys_of_the_file(entry):
    text = "".join(page.read_text() for page in PAGES)
    assert [key for key in entry.model_fields if not re.search(rf"`{key}[`:]|\b{key}:\s", text)] == []


def test_the_readme_quotes_the_measured_cost():
    (quoted,) = re.findall(r"\$(0\.\d+)", (ROOT / "README.md").read_text())
    (measured,) = re.findall(
        r"\| The same with 30% more tokens.*?\$(0\.\d+)", (ROOT / "docs" / "measurements.md").read_text()
    )
    assert float(quoted) == round(float(measured), len(quoted) - 2)


@each_page
def test_paths_into_the_repository_exist(page):
    for path in re.findall(
        r"`((?:agents|config|datasources|deploy|tests|workspace)/[\w./-]+)`", page.read_text()
    ):
        assert (ROOT / path).exists(), path


def test_the_settings_page_names_every_setting_and_no_other():
    def named(*files):
        return {name for file in files for name in re.findall(r"DESCANT_[A-Z_]*[A-Z]", file.read_text())}

    settings, listed = ROOT / "config" / "settings.py", named(ROOT / "docs" / "settings.md")
    assert set(re.findall(r'"(DESCANT_[A-Z_]+)"', settings.read_text())) <= listed
    assert named(*PAGES) - {"DESCANT_KEY"} <= named(*(ROOT / "config").rglob("*.py"))


def test_yaml_examples_fit_their_schemas():
    blocks = [text for page in PAGES for kind, text in FENCED.findall(page.read_text()) if kind == "yaml"]
    examples = [next(yaml.safe_load_all(re.sub(r"\$\{\w+\}", "https://a.example", text))) for text in blocks]
    manifests = [each for each in examples if each.keys() & Manifest.model_fields.keys()]
    exams = [each for each in examples if "items" in each]
    assert len(manifests) > 4 and exams
    for each in manifests:
        Manifest.model_validate(each)
    for each in exams:
        Exam.model_validate(each)


def test_the_demo_installs_the_pinned_versions_without_tools_or_vendors_sdks():
    def pins(path):
        return set(re.findall(r"^([\w-]+)==(\S+)", (ROOT / path).read_text(), re.MULTILINE))

    demo, project = (
        pins("scripts/demo-requirements.txt"),
        tomllib.loads((ROOT / "pyproject.toml").read_text()),
    )
    names = {name for name, _ in demo}
    assert demo < pins("requirements.txt") and not names & {"pytest", "mypy", "openai", "daytona", "boto3"}
    assert {re.match(r"[\w-]+", each)[0] for each in project["project"]["dependencies"]} <= names
