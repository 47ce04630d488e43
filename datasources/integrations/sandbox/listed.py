"""The packages that code may have without anybody's approval. A name goes to a public registry, and can be anyone's."""

from django.conf import settings

from datasources.integrations.sandbox.toolset import LIBRARIES

_CONDA_NAMES = {"python-duckdb": "duckdb", "matplotlib-base": "matplotlib", "seaborn-base": "seaborn"}
_IN_THE_TOOLSET = [
    _CONDA_NAMES.get(name, name) for name in LIBRARIES.packages if name not in ("python=3.12", "pip")
]
_DEFAULTS = {
    "pip": [
        *_IN_THE_TOOLSET,
        *"altair arrow humanize pdf2image phonenumbers polars pycountry pytesseract pytz".split(),
    ],
    "npm": "csv-parse csv-stringify d3 date-fns dayjs decimal.js exceljs lodash luxon mathjs papaparse pdfkit".split(),
}


def listed(manager: str) -> list[str]:
    own = {"pip": settings.DESCANT_SANDBOX_PIP_PACKAGES, "npm": settings.DESCANT_SANDBOX_NPM_PACKAGES}
    return [*_DEFAULTS[manager], *own[manager]]
