"""More toy collections, one for each way in which a policy can narrow, and what each tenant should see of them."""

from typing import Any

from bson import DBRef, ObjectId

Collections = dict[str, list[dict[str, Any]]]


def _via(column: str, table: str, key: str = "_id") -> dict[str, Any]:
    return {"via": {"column": column, "table": table, "key": key}}


RULES = {
    "tasks": {"tenant": "tenant_id", "where": {"deleted_at": None}, "hidden": ["deleted_at"]},
    "remarks": {
        "any": [
            _via("about", "tasks") | {"where": {"kind": "task"}},
            _via("about", "sites") | {"where": '{"kind": "site"}'},
            {"tenant": "tenant_id"},
        ],
        "where": {"$expr": {"$lte": ["$flags", "$allowed"]}},
    },
    "labels": {"tenant": "org.id", "unowned": "shared", "labels": {"rank": {1: "low"}}},
    "label_uses": _via("label", "labels"),
    "seats": {"tenant": "org.$id", "where": {"left": {"$ne": True}}},
    "people": _via("_id", "seats", "person") | {"columns": ["_id", "name", "prefs.size"]},
    "teams": {"tenant": "tenant_id", "columns": ["_id", "name", "members"]},
    "badges": _via("person", "teams", "members.person"),
    "visits": {"tenant": "tenant_text"},
    "visit_notes": _via("visit", "visits"),
}


def documents(first: ObjectId, second: ObjectId) -> Collections:
    def owner(n: int) -> ObjectId:
        return first if n % 2 else second

    def ref(n: int) -> str:
        return str(n) if n % 2 else "ZZB"

    numbers = range(1, 13)
    strays = [{"org": second}, {"org": [{"id": second}]}, {"org": {"id": [None, second]}}]
    return {
        "tasks": [
            {"_id": n, "tenant_id": owner(n), "hours": n, "ref": ref(n)}
            | ({"deleted_at": n, "ref": "ZZN"} if n % 3 == 0 else {})
            for n in numbers
        ],
        "remarks": [
            {"_id": n, "kind": ["task", "site", "other"][n % 3], "about": n % 8, "flags": n % 5, "allowed": 3}
            | ({"tenant_id": owner(n)} if n % 9 == 2 else {})
            for n in range(30)
        ],
        "labels": [
            *({"_id": n, "org": {"id": owner(n)}, "rank": n, "ref": ref(n)} for n in range(4)),
            *({"_id": n, "rank": n} | org for n, org in enumerate([{}, {"org": None}, {"org": {}}], 4)),
            *({"_id": n, "ref": "ZZN"} | org for n, org in enumerate(strays, 7)),
        ],
        "label_uses": [{"_id": n, "label": n % 8} for n in numbers],
        "seats": [
            {"_id": n, "org": DBRef("orgs", owner(n)), "person": n % 7, "left": n % 5 == 0} for n in numbers
        ],
        "people": [
            {"_id": n, "name": f"P{n}", "password": "ZZH", "prefs": {"size": n, "token": "ZZH"}}
            for n in range(9)
        ],
        "teams": [
            {
                "_id": n,
                "tenant_id": owner(n),
                "name": f"T{n}",
                "members": [{"person": n}, {"person": [n + 4]}],
            }
            for n in range(1, 5)
        ],
        "badges": [{"_id": n, "person": n % 10} for n in numbers],
        "visits": [{"_id": n, "tenant_text": str(owner(n)), "ref": ref(n)} for n in numbers],
        "visit_notes": [{"_id": n, "visit": str(n + 2)} for n in numbers],
    }


def add_new_fields(collections: Collections, second: ObjectId) -> None:
    for name in ("conversations", "sites", "tasks", "messages", "countries"):
        for document in collections[name]:
            document["fresh"] = "ZZH"
            if document.get("tenant_id") == second:
                document["theirs"] = "ZZH"


def keep_only(collections: Collections, key: ObjectId) -> None:
    """After `sites` has been narrowed."""

    def keep(name: str, test: Any) -> list[dict[str, Any]]:
        collections[name] = list(filter(test, collections[name]))
        return collections[name]

    tasks = keep("tasks", lambda task: task["tenant_id"] == key and "deleted_at" not in task)
    parents = {("task", task["_id"]) for task in tasks} | {
        ("site", site["_id"]) for site in collections["sites"]
    }
    keep("remarks", lambda each: (each["kind"], each["about"]) in parents or each.get("tenant_id") == key)
    keep("remarks", lambda each: each["flags"] <= each["allowed"])
    labels = [label["_id"] for label in collections["labels"] if label.get("org") == {"id": key}]
    keep("labels", lambda label: label["_id"] in labels or not label.get("org"))
    keep("label_uses", lambda use: use["label"] in labels)
    seated = [
        seat["person"] for seat in keep("seats", lambda seat: seat["org"].id == key and not seat["left"])
    ]
    for person in keep("people", lambda person: person["_id"] in seated):
        del person["password"], person["prefs"]["token"]
    teams = keep("teams", lambda team: team["tenant_id"] == key)
    keep("badges", lambda badge: any(badge["person"] in (team["_id"], team["_id"] + 4) for team in teams))
    for team in teams:
        del team["tenant_id"]
    visits = [str(visit["_id"]) for visit in keep("visits", lambda visit: visit["tenant_text"] == str(key))]
    keep("visit_notes", lambda note: note["visit"] in visits)
