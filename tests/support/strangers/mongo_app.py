"""Rosterly: a Mongoose application for fitness studios."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from bson import ObjectId
from pymongo import MongoClient

from tests.support.strangers import TENANTS, mark, marks_of_all_but, noise

_STUDIOS = {studio: ObjectId(noise("studio", studio, length=24)) for studio in TENANTS}
TENANT_KEYS = [{"$oid": str(id)} for id in _STUDIOS.values()]
NEEDED = {"studios", "users", "members", "classtypes", "classes", "bookings", "payments", "notes", "checkins"}
#: Each is the start of every value of its kind, and looks like the rest of that value.
_CANARIES = {
    "hash": "b7e2c90f5a",
    "salt": "41d8aa07c3",
    "google": "ya29.a0Af7Kq",
    "device": "fcm9Xk2Lp7Qw",
    "mailer": "SG.k9Vt2Xq",
    "door": "6f1b0d93e8",
    "invite": "0ac47be512",
    "webhook": "whsec_Zk4Tq8",
    "hook header": "d3a91c55f0",
    "session": "8c2fe6b104",
    "crm": "Founder is hard work",
    "discount": "never-above-35-percent",
    "ticket": "Told them it was a feature",
    "deleted member": "Erased Member",
    "deleted class": "Erased Class",
}
UNSEEN = list(_CANARIES.values())
#: Freelance instructors, who teach at several studios.
_FREELANCERS = {1: (1, 2, 5), 2: (5, 8, 11, 12)}
_VIEWS = {
    "failedpayments": ("payments", [{"$match": {"status": "failed"}}]),
    "frontdesk": ("members", [{"$project": {"studio": 1, "name": 1, "entry": "$access.fob"}}]),
    "studiorankings": (
        "payments",
        [
            {
                "$group": {
                    "_id": "$studio",
                    "revenue": {"$sum": "$amount"},
                    "label": {"$first": "$descriptor"},
                }
            },
            {"$setWindowFields": {"sortBy": {"revenue": -1}, "output": {"leader": {"$first": "$label"}}}},
            {"$set": {"studio": "$_id"}},
        ],
    ),
}


def foreign_marks(key: dict[str, str]) -> list[str]:
    return marks_of_all_but(TENANTS[TENANT_KEYS.index(key)])


def load(url: str) -> None:
    with MongoClient[Any](url) as client:
        database = client.get_default_database()
        for name, documents in _Documents().made().items():
            database[name].insert_many(documents)
        database.users.create_index("email", unique=True)
        database.members.create_index(["studio", "memberNo"], unique=True)
        for name, (source, pipeline) in _VIEWS.items():
            database.create_collection(name, viewOn=source, pipeline=pipeline)


def _secret(kind: str, *seed: object, length: int = 40) -> str:
    return _CANARIES[kind] + noise(kind, *seed, length=length - len(_CANARIES[kind]))


class _Documents:
    def __init__(self) -> None:
        self._collections: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._now = datetime.now(UTC)

    def made(self) -> dict[str, list[dict[str, Any]]]:
        self._collections["changelog"].append({"fileName": "20240302-add-credits.js", "appliedAt": self._now})
        self._add("plans", name="Growth", monthly=79)
        built_in = [self._add("classtypes", name=name, isSystem=True) for name in ("Yoga", "Spin")]
        freelancers = {n: self._user(f"Freelancer {n}", studios[0]) for n, studios in _FREELANCERS.items()}
        for studio in TENANTS:
            staff = [self._user(f"Owner {mark(studio)}", studio)]
            staff += [freelancers[n] for n, studios in _FREELANCERS.items() if studio in studios]
            self._studio(studio, staff)
            special = self._add(
                "classtypes", studio=_STUDIOS[studio], name=f"Barre {mark(studio)}", isSystem=False
            )
            members = [self._member(studio, n) for n in range(6 + studio)]
            for n in range(5):
                self._class(
                    studio, n, [*built_in, special][n % 3], staff[-1 - n % len(staff)], members[n : n + 4]
                )
            self._plumbing(studio, staff)
        return self._collections

    def _add(self, collection: str, **fields: Any) -> ObjectId:
        documents = self._collections[collection]
        moment = self._now - timedelta(hours=7 * len(documents))
        id = fields.pop("_id", None) or ObjectId(noise(collection, len(documents), length=24))
        documents.append({"_id": id, **fields, "createdAt": moment, "updatedAt": moment, "__v": 0})
        return id

    def _user(self, name: str, studio: int) -> ObjectId:
        google = {"google": {"id": str(studio), "access": _secret("google", name, length=90)}}
        return self._add(
            "users",
            name=name,
            email=f"{name.lower().replace(' ', '.')}@fit.example",
            hash=_secret("hash", name, length=128),
            salt=_secret("salt", name, length=64),
            lastStudio=_STUDIOS[studio],
            devices=[{"os": "ios", "push": _secret("device", name, length=100)}],
            **({"services": google} if studio % 2 else {}),
        )

    def _studio(self, studio: int, staff: list[ObjectId]) -> None:
        mailer = {"from": "hi@fit.example", "sg": _secret("mailer", studio, length=69)}
        self._add(
            "studios",
            _id=_STUDIOS[studio],
            name=f"Studio {mark(studio)}",
            slug=f"studio-{studio}",
            owner=staff[0],
            staff=[{"user": user, "role": "instructor" if n else "owner"} for n, user in enumerate(staff)],
            plan=self._collections["plans"][0]["_id"],
            settings={"timezone": "Europe/Madrid", "mailer": mailer},
            crm={"stage": "expansion", "remarks": _CANARIES["crm"], "floor": _CANARIES["discount"]},
        )

    def _member(self, studio: int, n: int) -> ObjectId:
        own, is_deleted = mark(studio), n == 5
        member = self._add(
            "members",
            studio=_STUDIOS[studio],
            memberNo=n + 1,
            name=f"{_CANARIES['deleted member'] if is_deleted else 'Member'} {n} {own}",
            access={"level": "standard", "fob": _secret("door", studio, n, length=32)},
            # Those from before the plug-in have no such field.
            **({"deleted": is_deleted} if n > 1 else {}),
        )
        details = {"amount": 3900 + 100 * studio, "status": "paid" if n % 4 else "failed"}
        self._add("payments", studio=_STUDIOS[studio], member=member, **details, descriptor=f"Dues {own}")
        # Another service writes these, with its ids as text.
        self._add("checkins", studioId=str(_STUDIOS[studio]), memberId=str(member), gate=f"Front {own}")
        # Each studio numbers its members from 1, so a number alone tells no studio.
        self._add("lockerrentals", memberNo=n + 1, locker=f"L{n} {own}")
        return member

    def _class(self, studio: int, n: int, kind: ObjectId, teacher: ObjectId, members: list[ObjectId]) -> None:
        own = mark(studio)
        lesson = self._add(
            "classes",
            instructor=teacher,
            classType=kind,
            studio=_STUDIOS[studio],
            title=f"{_CANARIES['deleted class'] if n == 4 else 'Morning'} {own}",
            startsAt=self._now + timedelta(days=n - 2),
            ratings={str(member): 3 + n % 3 for member in members},
            deletedAt=self._now if n == 4 else None,
        )
        for member in members:
            self._add("bookings", bookedBy=teacher, **{"class": lesson}, member=member, remark=f"Mat {own}")
        for model, target in (("Member", members[0]), ("Class", lesson)):
            self._add("notes", author=teacher, onModel=model, on=target, text=f"Went well at {own}")

    def _plumbing(self, studio: int, staff: list[ObjectId]) -> None:
        own, id = mark(studio), _STUDIOS[studio]
        self._add("notifications", user=staff[-1], text=f"New booking at {own}", read=False)
        self._add("invites", studio=id, email=f"new@{own}.example", code=_secret("invite", studio, length=48))
        headers = [{"name": "X-Api-Key", "value": _secret("hook header", studio)}]
        hook = {
            "url": f"https://{own}.example/hook",
            "verifier": _secret("webhook", studio),
            "headers": headers,
        }
        self._add("webhooks", studio=id, **hook)
        self._add(
            "adminnotes", studio=id, writtenBy="support@rosterly.example", text=f"{_CANARIES['ticket']} {own}"
        )
        session = {"_id": _secret("session", studio, length=32), "expires": self._now}
        self._collections["sessions"].append(session | {"session": f'{{"passport":{{"user":"{staff[0]}"}}}}'})
        job = {"name": "send reminders", "type": "normal", "nextRunAt": self._now, "lockedAt": None}
        self._collections["agendaJobs"].append(job | {"data": {"studio": id, "subject": own}})
