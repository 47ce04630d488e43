"""With 1,000 operations: how often the right tool is offered for 100 model-labelled requests, and in how much text."""

import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support import many_operations
from tests.support.in_process import in_process

TARGET = 0.95


def main() -> int:
    with in_process() as descant, tempfile.TemporaryDirectory() as folder:
        from agents.tools.integration_listing import listing
        from datasources.integrations import executor
        from workspace.knowledge import vectors
        from workspace.runtime.stop import Stop

        tenant = {"name": "Acme", "members": {"ann@acme.example": "admin"}, "integrations": {"app": {}}}
        descant.apply(
            {"integrations": {"app": many_operations.declaration(Path(folder))}, "tenants": {"acme": tenant}}
        )
        member, requests = descant.member("ann@acme.example"), many_operations.requests()
        vectors.embed_within(300, ["A worker has loaded the model by then."])
        explained, named, sizes, seconds = 0, 0, [], []
        for right, request in requests:
            started = time.perf_counter()
            text, _ = listing("app", tools := executor.tools_of(member, "app", Stop()), request)
            seconds.append(time.perf_counter() - started)
            sizes.append(len(text))
            explained += (is_explained := bool(re.search(rf"^app\.{right}\b", text, re.MULTILINE)))
            named += (is_named := bool(re.search(rf"app\.{right}\b", text)))
            if not is_explained:
                print(f"{'Only named' if is_named else 'Not offered'}: {right}, for “{request}”")
    print(
        f"Of {len(requests)} requests over {len(tools):,} operations: explained for {explained}, named for {named}."
    )
    print(
        f"At most {max(sizes):,} characters. {median(seconds) * 1000:.0f} ms each, and {seconds[0]:.1f} s at first."
    )
    return int(named < TARGET * len(requests))


if __name__ == "__main__":
    sys.exit(main())
