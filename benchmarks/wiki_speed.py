"""How long a generated wiki takes to index with `descant wiki add`, and to search over REST."""

import argparse
import random
import time
from itertools import accumulate
from statistics import median, quantiles

from wordninja import DEFAULT_LANGUAGE_MODEL

from tests.support.throwaway import throwaway_stack

LINES_PER_PAGE, WORDS_PER_LINE, SEARCHES = 200, 12, 200
#: English words, commonest first, drawn by Zipf's law as in prose.
WORDS = list(DEFAULT_LANGUAGE_MODEL._wordcost)[:20_000]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(generator: random.Random, count: int) -> str:
    return " ".join(generator.choices(WORDS, cum_weights=WEIGHTS, k=count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=20_000)
    lines, generator = parser.parse_args().lines, random.Random(1)
    with throwaway_stack(processes=["web"]) as (stack, _):
        stack.apply("tenants: {acme: {name: Acme, members: {admin@acme.example: admin}}}")
        (folder := stack.home / "pages").mkdir()
        for number in range(lines // LINES_PER_PAGE):
            page = (
                words(generator, WORDS_PER_LINE) if line % 20 else f"## {words(generator, 3)}"
                for line in range(LINES_PER_PAGE)
            )
            (folder / f"{number}.md").write_text("\n".join(page))
        started = time.perf_counter()
        stack.descant("wiki", "add", folder, timeout=3600)
        indexing, client, times = time.perf_counter() - started, stack.client("acme"), []
        for _search in range(SEARCHES + 1):
            started = time.perf_counter()
            reply = client.http.get("wiki/search", params={"q": words(generator, 10)}).json()
            times.append((time.perf_counter() - started) * 1000)
            assert reply["mode"] == "hybrid"
        [(passages,)] = stack.sql("SELECT count(*) FROM knowledge_chunk")
    print(f"{lines:,} lines, {passages:,} passages: indexed in {indexing:.0f} s")
    print(f"Search: median {median(times[1:]):.0f} ms, p95 {quantiles(times[1:], n=20)[-1]:.0f} ms")


if __name__ == "__main__":
    main()
