import httpx
import jsonschema

from config.http.openapi.operations import OPERATIONS
from config.http.openapi.views import routes
from tests.support.scripts import brain, call, query, report_cells


def test_every_route_is_described():
    assert {f"{method} {path}" for method, path, _ in routes()} == set(OPERATIONS)


def test_real_replies_fit_the_document(stack, acme):
    stack.script = brain(
        query("SELECT count(*) FROM leads"),
        call("save_schedule", prompt="Hi", cron="0 0 1 1 *"),
        report_cells,
    )
    [approval] = acme.pending(run_id := acme.send(conversation := acme.conversation(), "Leads?"))
    acme.decide(approval)
    acme.finished(run_id)
    acme.http.put(f"runs/{run_id}/rating", json={"score": "up"})
    acme.http.post(f"conversations/{conversation}/uploads?name=a.txt", content=b"Hello")
    document = httpx.get(f"{stack.url}/api/openapi.json").json()
    lists = [
        path for method, path, _ in routes() if method == "get" and "{" not in path and "oauth" not in path
    ]
    for path in [*lists, "runs/{id}"]:
        reply = acme.http.get(path.format(id=run_id), params={"q": "leads"}).raise_for_status()
        shape = document["paths"][f"/api/v1/{path}"]["get"]["responses"]["200"]["content"][
            "application/json"
        ]["schema"]
        jsonschema.validate(reply.json(), shape | {"components": document["components"]})
    assert "swagger-ui-bundle" in httpx.get(f"{stack.url}/api/docs").text
    assert httpx.head(
        f"{stack.url}/static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
    ).is_success
