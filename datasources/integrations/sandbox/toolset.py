"""What code may count on, in either back end: the languages, and groups of conda-forge packages."""

import re
import sys
from dataclasses import dataclass

ROOT = "/opt/descant"


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    packages: tuple[str, ...]
    #: Code that holds one of these words is taken to need the group.
    words: tuple[str, ...] = ()

    @property
    def prefix(self) -> str:
        """Where it is inside a sandbox."""
        return f"{ROOT}/{self.name}"


def _group(name: str, title: str, packages: str, words: str = "") -> Group:
    return Group(name, title, tuple(packages.split()), tuple(words.split()))


BASE = _group(
    "base",
    "Python and Bash",
    "python=3.12 pip bash coreutils findutils grep sed gawk tar gzip jq which",
)
LIBRARIES = _group(
    "libraries",
    "the Python libraries",
    """python=3.12 pip
    numpy pandas scipy statsmodels scikit-learn sympy networkx pyarrow python-duckdb
    matplotlib-base seaborn-base plotly pillow
    openpyxl xlsxwriter xlrd python-docx python-pptx reportlab fpdf2 pypdf pdfplumber
    beautifulsoup4 lxml jinja2 markdown tabulate pyyaml jsonschema
    python-dateutil holidays babel rapidfuzz regex unidecode qrcode""",
)
NODE = _group("node", "Node.js", "nodejs=24", "node npx")
R = _group("r", "R", "r-base=4 r-dplyr r-tidyr r-readr r-ggplot2 r-jsonlite", "Rscript")
JAVA = _group("java", "Java", "openjdk=21", "java javac")
OCR = _group("tesseract", "Tesseract", "tesseract=5", "tesseract pytesseract")
FFMPEG = _group("ffmpeg", "FFmpeg", "ffmpeg", "ffmpeg ffprobe")
POPPLER = _group(
    "poppler",
    "Poppler",
    "poppler",
    "pdftotext pdftoppm pdftocairo pdftohtml pdfinfo pdfimages pdffonts pdfunite pdfseparate pdf2image",
)
#: In the order of PATH, so the Python that has the libraries comes first.
GROUPS = {group.name: group for group in (LIBRARIES, BASE, NODE, OCR, FFMPEG, POPPLER, JAVA, R)}
PYTHON = f"{BASE.prefix}/bin/python"


@dataclass(frozen=True)
class Language:
    file: str
    #: `{heap}` is in megabytes. Left alone, a collector sizes its heap by the machine's memory.
    command: str
    group: Group
    manager: str | None = None


_NODE = "node --max-old-space-size={heap}"
LANGUAGES = {
    "python": Language("main.py", "python -u", BASE, "pip"),
    "javascript": Language("main.js", _NODE, NODE, "npm"),
    "typescript": Language("main.ts", f"{_NODE} --experimental-transform-types --no-warnings", NODE, "npm"),
    "bash": Language("main.sh", "bash", BASE),
    "r": Language("main.R", "Rscript", R),
    "java": Language("Main.java", "java -Xmx{heap}m -XX:+UseSerialGC -XX:ActiveProcessorCount=2", JAVA),
}

_IMPORT = re.compile(
    r"""(?:^|[;:"'])[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))""", re.M
)


def needed(language: str, code: str) -> list[Group]:
    words = set(re.findall(r"\w+", code))
    groups = [BASE, LANGUAGES[language].group]
    if language in ("python", "bash") and _imported(code) - sys.stdlib_module_names:
        groups.append(LIBRARIES)
    # Elsewhere, `node` and `java` are more often data than commands.
    runtimes = {each.group for each in LANGUAGES.values()}
    starts_programs = language == "bash" or "subprocess" in words
    groups += [
        group
        for group in GROUPS.values()
        if words.intersection(group.words) and (starts_programs or group not in runtimes)
    ]
    return list(dict.fromkeys(groups))


def _imported(code: str) -> set[str]:
    lists = (single or several for single, several in _IMPORT.findall(code))
    return {name for names in lists for name in re.findall(r"(?:^|,)\s*(\w+)", names)}
