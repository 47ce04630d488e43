"""What crosses the sandbox's wall: a Job goes in and a Report comes out, each in a zip with its files."""

from dataclasses import dataclass, field

WORK = "/work"
OUTPUTS = "outputs"
#: Ours, in the working folder.
OWN = ".descant"
CONTENTS = f"{OWN}/contents.json"
PACKAGE_FOLDERS = {"pip": f"{OWN}/python", "npm": "node_modules"}
#: In a package folder: the names that were asked for.
ASKED = ".asked"

JOB, INPUTS, PACKAGES, REPORT = "job.json", "inputs", "packages.tar", "report.json"

PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
CERTIFICATES = ("PIP_CERT", "NODE_EXTRA_CA_CERTS")

NOBODY = 65534
MB = 2**20
MAX_FILES = 50_000
MAX_OUTPUTS = 50
MAX_NAME_CHARS = 255
MAX_PRINTED_BYTES = 10 * MB
#: Of each of stdout and stderr: half from the start, half from the end.
KEPT_BYTES = 16_000


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int
    processes: int
    disk_mb: int
    output_mb: int


@dataclass(frozen=True)
class Job:
    command: list[str]
    file: str
    code: str
    environment: dict[str, str]
    limits: Limits
    #: Whose packages come with this job.
    manager: str | None = None


@dataclass(frozen=True)
class Contents:
    """What need not be sent again."""

    packages: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Report:
    exit_code: int
    stdout: str = ""
    stderr: str = ""
    problem: str | None = None


def is_plain_path(name: str) -> bool:
    return (
        len(name.encode(errors="replace")) <= MAX_NAME_CHARS
        and name.isprintable()
        and "\\" not in name
        and not {"", ".", ".."} & set(name.split("/"))
    )
