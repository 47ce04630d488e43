"""The demo's verified queries against model-labelled paraphrases and near misses."""

import argparse
from collections import Counter
from pathlib import Path

from tests.support.labelled_questions import LABELLED, verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=LABELLED)
    judged = verdicts(parser.parse_args().file)
    for kind in ("paraphrase", "near_miss"):
        counts = Counter(verdict for item, verdict in judged if item["kind"] == kind)
        print(f"{kind}: {counts['right']} right ({counts['right'] / counts.total():.1%}), "
              f"{counts['fell through']} fell through, {counts['wrong']} wrong, of {counts.total()}")  # fmt: skip


if __name__ == "__main__":
    main()
