"""Really runs each language, pip, npm, OCR, FFmpeg and Poppler in the sandbox that the settings choose.

On a new machine it downloads the whole toolset, and it needs PyPI and npm. Exits non-zero if a check fails.
"""

import argparse
import os
import shutil
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import django

MODULES = """numpy pandas scipy.stats statsmodels.api sklearn.ensemble sympy networkx pyarrow.parquet duckdb
matplotlib.pyplot seaborn plotly.express PIL.Image openpyxl xlsxwriter xlrd docx pptx reportlab.platypus fpdf pypdf
pdfplumber bs4 lxml.etree jinja2 markdown tabulate yaml jsonschema dateutil holidays babel rapidfuzz regex
unidecode qrcode""".split()

REPORT = """
import matplotlib.pyplot as plt, pandas as pd
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Image, Paragraph, SimpleDocTemplate
sales = pd.DataFrame({"month": ["Jan", "Feb", "Mar"], "total": [1200, 1800, 1242]})
sales.to_excel("outputs/sales.xlsx"); sales.to_parquet("sales.parquet"); sales.to_csv("sales.csv", index=False)
sales.plot.bar("month", "total"); plt.savefig("outputs/sales.png")
title = Paragraph(f"Revenue was {sales.total.sum()}", getSampleStyleSheet()["Title"])
SimpleDocTemplate("outputs/summary.pdf").build([title, Image("outputs/sales.png", 400, 300)])
"""
LEARN = """
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
print(cross_val_score(RandomForestClassifier(random_state=0), *load_iris(return_X_y=True), n_jobs=2).mean() > 0.9)
"""
PLOT = """
library(ggplot2); sales <- readr::read_csv("sales.csv")
ggsave("outputs/r.png", ggplot(sales, aes(month, total)) + geom_col(), width = 4, height = 3)
cat(dplyr::summarise(sales, all = sum(total))$all)
"""
JAVA = "public class Any {{ public static void main(String[] given) throws Exception {{ {} }} }}"
VIDEO = """
ffmpeg -loglevel error -f lavfi -i testsrc=duration=2:size=640x360 -pix_fmt yuv420p outputs/clip.mp4
ffprobe -loglevel error -show_entries format=duration -of csv=p=0 outputs/clip.mp4
"""
# Its postinstall script replaces a JavaScript file with the native program.
NO_SCRIPTS = """
const start = require("fs").readFileSync("node_modules/esbuild/bin/esbuild").subarray(0, 2).toString();
console.log(start, require("esbuild").transformSync("let a: number", {loader: "ts"}).code, !!require("dayjs"));
"""


@dataclass(frozen=True)
class Check:
    name: str
    language: str
    code: str
    #: In stdout or, if a limit ended it, in the problem.
    says: str = ""
    outputs: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()


CHECKS = [
    Check("Bash", "bash", "seq 100 | awk '{s += $1} END {print s}' | jq .", "5050"),
    Check("Python", "python", "print(6 * 7)", "42"),
    Check(f"Python, {len(MODULES)} libraries", "python", f"import {', '.join(MODULES)}; print('all')", "all"),
    Check("Python, a PDF report", "python", REPORT, outputs=("sales.png", "sales.xlsx", "summary.pdf")),
    Check("Python, scikit-learn", "python", LEARN, "True"),
    Check("JavaScript", "javascript", "console.log(require('path').basename('/a/b') + 6 * 7)", "b42"),
    Check("TypeScript", "typescript", "enum E { A = 42 }; const n: E = await E.A; console.log(n)", "42"),
    Check("R", "r", PLOT, "4242", ("r.png",)),
    Check("Java", "java", JAVA.format("System.out.println(6 * 7);"), "42"),
    Check(
        "pip", "python", "import humanize; print(humanize.intword(4200000))", "4.2 million", (), ("humanize",)
    ),
    Check(
        "pip, compiled", "python", "import humanize, orjson; print(orjson.dumps(42))", "42", (), ("orjson",)
    ),
    Check(
        "npm",
        "typescript",
        "import dayjs from 'dayjs'; console.log(dayjs('2024-02-28').add(1, 'day').format('D MMM'))",
        "29 Feb",
        packages=("dayjs",),
    ),
    Check("npm runs no scripts", "javascript", NO_SCRIPTS, "#! let a;\n true", packages=("esbuild",)),
    Check("Poppler", "bash", "pdftotext outputs/summary.pdf -", "Revenue was 4242"),
    Check("OCR", "bash", "pdftoppm -png outputs/summary.pdf p && tesseract p-1.png -", "Revenue was 4242"),
    Check("FFmpeg", "bash", VIDEO, "2.0", ("clip.mp4",)),
    Check(
        "JavaScript hog", "javascript", "for (const a = []; ; ) a.push(Array(1e6).fill(1))", "memory limit"
    ),
    Check("R hog", "r", "a <- list(); repeat a <- c(a, list(rep(1.5, 1e7)))", "memory limit"),
    Check(
        "Java hog",
        "java",
        JAVA.format("for (var a = new java.util.ArrayList<>(); ; ) a.add(new byte[1 << 24]);"),
        "memory limit",
    ),
    Check("Fork bomb", "bash", "f() { f | f & }; f; sleep 30", "processes and threads"),
    Check("Empty files", "python", "for n in range(10**6): open(f'/tmp/{n}', 'w')", "disk limit"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="copy the outputs here, to look at")
    keep = parser.parse_args().keep
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()
    from datasources.integrations.sandbox import executor, toolset
    from workspace.runtime.stop import Stop
    from workspace.tenants.models import Tenant

    executor.backend().install(list(toolset.GROUPS.values()), Stop(), print)
    nobody, conversation, failures = Tenant(pk=0), uuid.uuid4(), 0
    try:
        for check in CHECKS:
            started = time.perf_counter()
            with executor.run(
                nobody,
                conversation,
                check.language,
                check.code,
                packages=check.packages,
                approved=check.packages,
                stop=Stop(),
                progress=lambda line: None,
            ) as done:
                said = done.problem or (done.stdout if done.exit_code == 0 else None)
                made = tuple(output.name for output in done.outputs if output.size)
                passed = said is not None and check.says in said and made == check.outputs
                print(
                    f"{'ok' if passed else 'FAILED':6} {time.perf_counter() - started:5.1f} s  {check.name}"
                )
                if not passed:
                    failures += 1
                    print(done.problem, done.stdout, done.stderr, made, sep="\n")
                for output in done.outputs if keep else ():
                    keep.mkdir(parents=True, exist_ok=True)
                    with output.open() as source, (keep / output.name).open("wb") as target:
                        shutil.copyfileobj(source, target)
    finally:
        executor.discard(nobody, conversation)
    sys.exit(failures and f"{failures} of {len(CHECKS)} checks failed.")


if __name__ == "__main__":
    main()
