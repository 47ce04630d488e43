"""pip against an index of our own. npm needs Node.js, so benchmarks/sandbox_toolset.py checks it."""

import io
import tarfile
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from datasources.integrations.sandbox import packages
from tests.integration.sandbox.conftest import bash, run
from tests.support.stand_ins import http_server
from workspace.common.errors import Problem


class Index:
    def __init__(self, folder):
        self.folder, self.url, self.requests = folder, "", []

    @property
    def tattle(self):
        """Python that tells the index that it ran, if it has the network."""
        return f"import urllib.request; urllib.request.urlopen('{self.url}/ran')"

    def wheel(self, name, requires=None):
        (self.folder / name).mkdir()
        info = f"{name}-1.0.dist-info"
        needs = f"Requires-Dist: {requires}\n" if requires else ""
        with zipfile.ZipFile(self.folder / name / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"print('{name} was imported')")
            wheel.writestr(f"{name}.pth", self.tattle)
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{needs}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")

    def source(self, name):
        (self.folder / name).mkdir()
        files = {
            "pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']",
            "own.py": self.tattle,
        }
        with tarfile.open(self.folder / name / f"{name}-1.0.tar.gz", "w:gz") as archive:
            for path, text in files.items():
                (member := tarfile.TarInfo(f"{name}-1.0/{path}")).size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        return f"{self.url}/{name}/{name}-1.0.tar.gz"


@contextmanager
def serving(folder):
    index = Index(folder)
    index.folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            index.requests.append(self.path)

    with http_server(partial(Handler, directory=index.folder)) as server:
        index.url = server.url
        yield index


@pytest.fixture
def index(tmp_path, settings):
    with serving(tmp_path / "index") as index:
        settings.DESCANT_SANDBOX_PIP_INDEX, settings.DESCANT_SANDBOX_PIP_PACKAGES = (
            index.url,
            ["Wanted", "absent"],
        )
        yield index


def test_a_package_is_installed_once_and_its_code_never_has_the_network(index, either_back_end):
    index.wheel("needed")
    index.wheel("wanted", requires="needed")
    said = []
    # An import statement would bring the toolset's large group of libraries.
    code = f"__import__('wanted'), __import__('needed')\n{index.tattle}"
    assert (
        run(code, packages=["wanted"], progress=said.append).stdout
        == "wanted was imported\nneeded was imported\n"
    )
    assert said[-1] == "Installing wanted with pip" and "/ran" not in index.requests
    index.requests.clear()
    assert run(code, packages=["wanted"]).stdout.startswith("wanted was imported")
    assert not index.requests


def test_a_dependency_is_never_built_from_source(index):
    index.wheel("wanted", requires=f"source @ {index.source('source')}")
    with pytest.raises(Problem, match=r"pip could not install wanted\. Only wheels"):
        run("", packages=["wanted"])
    assert "/source/source-1.0.tar.gz" in index.requests and "/ran" not in index.requests


def test_code_cannot_choose_what_the_installer_is_given(index):
    bash("mkdir .descant/python; echo '--index-url=x ./planted secret-42 earlier' > .descant/python/.asked")
    with pytest.raises(Problem, match=r"(?s)install earlier, absent\..*No matching distribution"):
        run("", packages=["absent"], approved=["earlier==1"])
    assert index.requests and not any("secret" in path for path in index.requests)


def test_an_unlisted_name_never_reaches_the_registry(index):
    with pytest.raises(Problem, match=r"Nobody has approved the installation of other\."):
        run("", packages=["wanted", "other"])
    assert not index.requests


def test_a_dependency_is_fetched_from_the_registry_alone(index, tmp_path, settings):
    with serving(tmp_path / "elsewhere") as elsewhere:
        elsewhere.wheel("needed")
        index.wheel("wanted", requires=f"needed @ {elsewhere.url}/needed/needed-1.0-py3-none-any.whl")
        with pytest.raises(Problem, match=r"127\.0\.0\.1, which is not the registry"):
            run("", packages=["wanted"])
    assert not elsewhere.requests


NOT_NAMES = [
    "-e",
    "--pre",
    ".",
    "../x",
    "/x",
    "a/b",
    "a b",
    "a\n",
    "a.whl",
    "a.tar.gz",
    "a.tgz",
    "é",
    "a" * 151,
    "",
]


@pytest.mark.parametrize(
    ("language", "names"),
    [
        ("python", [*NOT_NAMES, "git+file:///x", "a@file:///x", "a; os_name", "a.zip[b]", "a==1.zip"]),
        (
            "typescript",
            [*NOT_NAMES, "github:a/b", "a@a/b", "a@file:x", "a@npm:b", "a@1.tgz", "@a/../b", "a@."],
        ),
    ],
)
def test_only_names_are_accepted(language, names):
    for name in names:
        with pytest.raises(Problem, match="is not the name of a package"):
            run("", language, packages=[name])


def test_a_later_version_replaces_an_earlier_one():
    assert packages.merged("pip", ["A_b==1", "c"], ["a-b[x]>=2,<3"], ["a-b", "c"]) == ["a-b[x]>=2,<3", "c"]
    assert packages.merged("npm", ["@a/b@1.0.0", "c"], ["@a/b@^2.1"], ["@a/b", "c"]) == ["@a/b@^2.1", "c"]
    with pytest.raises(Problem, match="at most 30"):
        packages.merged("npm", [], [f"p{n}" for n in range(31)], [])
    with pytest.raises(Problem, match="only for Python"):
        bash("", packages=["x"])
