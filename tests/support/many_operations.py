"""A document of 1,000 operations for a made-up field-service product, with model-labelled requests for them."""

import json
from pathlib import Path

REQUESTS = Path(__file__).parents[1] / "data" / "openapi" / "requests.tsv"
_COMMON = {
    "list": ("get", "", "List {}s"),
    "get": ("get", "/{id}", "Retrieve a {}"),
    "create": ("post", "", "Create a {}"),
    "update": ("patch", "/{id}", "Update a {}"),
    "delete": ("delete", "/{id}", "Delete a {}"),
}
#: The five further verbs of each kind of thing, and the things.
_KINDS = {
    "reschedule assign cancel complete reopen": """job, visit, inspection, task, appointment, delivery, installation,
        repair order, site survey, callback, shift, training session, route, project, maintenance window""",
    "send void download duplicate finalize": """invoice, quote, credit note, purchase order, receipt, statement,
        contract, proposal, work report, delivery note, certificate, payslip, change order, deposit request, bill""",
    "approve reject submit withdraw escalate": """expense, timesheet, leave request, refund, warranty claim,
        discount request, overtime entry, mileage claim, stock request, incident report, budget, return""",
    "archive restore merge tag export": """customer, contact, lead, supplier, site, deal, ticket, subcontractor,
        campaign, note, review, referral, company, complaint, conversation""",
    "transfer retire reserve scan audit": """vehicle, tool, asset, part, warehouse, meter, device, key, trailer,
        stock item, fuel card, container, uniform""",
    "enable disable preview copy reset": """webhook, email template, automation, tax rate, price list, checklist,
        custom field, booking form, reminder, coupon, payment method, service area, dashboard, saved report,
        notification rule, sms template, holiday calendar, job type""",
    "invite suspend reactivate notify verify": """user, technician, dispatcher, portal account, driver, accountant,
        partner""",
    "pause resume renew upgrade extend": "subscription, membership, service plan, payment plan, lease",
}


def document():
    paths = {}
    for verbs, things in _KINDS.items():
        further = {verb: ("post", f"/{{id}}/{verb}", f"{verb.capitalize()} a {{}}") for verb in verbs.split()}
        for thing in (" ".join(each.split()) for each in things.split(",")):
            for verb, (method, tail, summary) in (_COMMON | further).items():
                name = verb + thing.title().replace(" ", "") + "s" * (verb == "list")
                route = f"/{thing.replace(' ', '-')}s{tail}"
                paths.setdefault(route, {})[method] = _operation(name, summary.format(thing), method, tail)
    return {"openapi": "3.1.0", "info": {"title": "Field service", "version": "1"}, "paths": paths}


def _operation(name, summary, method, tail):
    text = {"type": "string"}
    id = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
    operation = {"operationId": name, "summary": summary, "parameters": [id] if tail else []}
    if method in ("post", "patch"):
        fields = {
            "name": text,
            "notes": text,
            "at": text | {"format": "date-time"},
            "owner_id": {"type": "integer"},
        }
        operation["requestBody"] = {
            "content": {"application/json": {"schema": {"type": "object", "properties": fields}}}
        }
    elif not tail:
        operation["parameters"] = [
            {"name": name, "in": "query", "schema": text} for name in ("search", "page")
        ]
    return operation


def declaration(folder):
    """Saves the document there, and returns the integration's entry."""
    (path := folder / "openapi.json").write_text(json.dumps(described := document()))
    risks = {
        operation["operationId"]: "read" if method == "get" else "medium"
        for item in described["paths"].values()
        for method, operation in item.items()
    }
    return {"description": "Our product.", "openapi": str(path), "url": "https://app.example", "risks": risks}


def requests():
    """(the right operation, the request)."""
    return [tuple(line.split("\t")) for line in REQUESTS.read_text(encoding="utf-8").splitlines()]
