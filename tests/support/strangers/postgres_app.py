"""Pawprint: a Laravel application for vets' clinics. The schema is in postgres_app.sql."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from tests.support.strangers import TENANTS, mark, marks_of_all_but, noise

TENANT_KEYS = list(TENANTS)
NEEDED = {
    *("clinics", "clinic_user", "users", "clients", "pets", "appointments", "appointment_treatment"),
    *("treatments", "invoices", "invoice_items", "comments"),
}
#: Each is the start of every value of its kind, and looks like the rest of that value.
_CANARIES = {
    "password": "$2y$12$Qm7vXk",
    "recovery codes": "eyJpdiI6Ilp4",
    "remember": "Rk3vTq9LmZ",
    "calendar feed": "c4f3e0d1a9",
    "reset": "$2y$12$Zr8wYp",
    "session": "YTo0OntzOjY6Il90",
    "api": "7b1e55aa03",
    "sms": "9d0c77be41",
    "portal": "5ac9e1f07d",
    "lab handshake": "Hs8Kq2Vx7Lw",
    "lab database": "Tr0ub4dor",
    "lab header": "e81f40c6b2",
    "support": "Rude on the phone",
    "sales": "Would pay double",
    "risk": "about-to-churn",
    "onboarding": "Owner seems clueless",
    "platform": "Staff impersonated",
    "deleted client": "Erased Client",
    "deleted pet": "Erased Pet",
}
UNSEEN = list(_CANARIES.values())
#: Locums, who work at several clinics.
_LOCUMS = {1: (1, 2, 3, 4), 2: (4, 7), 3: (9, 10, 12)}


def foreign_marks(key: int) -> list[str]:
    return marks_of_all_but(key)


def load(url: str) -> None:
    with psycopg.connect(url) as database, database.cursor() as cursor:
        cursor.execute(Path(__file__).with_suffix(".sql").read_bytes())
        for table, rows in _Rows().made().items():
            names = sql.SQL(", ").join(map(sql.Identifier, rows[0]))
            with cursor.copy(sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table), names)) as copy:
                for row in rows:
                    copy.write_row(list(row.values()))
        cursor.execute("ANALYZE")


def _secret(kind: str, *seed: object, length: int = 40) -> str:
    return _CANARIES[kind] + noise(kind, *seed, length=length - len(_CANARIES[kind]))


class _Rows:
    def __init__(self) -> None:
        #: In the order of their first rows, which puts parents first.
        self._tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)

    def made(self) -> dict[str, list[dict[str, Any]]]:
        for name in ("0001_01_01_000000_create_users_table", "2024_03_02_101500_create_clinics_table"):
            self._add("migrations", migration=name, batch=1)
        for name in ("Dog", "Cat", "Rabbit"):
            self._add("species", name=name)
        for locum, clinics in _LOCUMS.items():
            self._user(f"Locum {locum}", clinics[0])
        owners = {clinic: self._user(f"Dr Owner {mark(clinic)}", clinic) for clinic in TENANTS}
        for clinic, owner in owners.items():
            self._clinic(clinic, owner)
        for name in ("Consultation", "Vaccination", "Microchip"):
            self._stamped("treatments", clinic_id=None, name=name, price=40)
        for clinic, owner in owners.items():
            staff = [owner, self._user(f"Nurse {mark(clinic)}", clinic)]
            staff += [locum for locum, clinics in _LOCUMS.items() if clinic in clinics]
            self._practice(clinic, staff)
            self._plumbing(clinic, staff)
        return self._tables

    def _add(self, table: str, **row: Any) -> int:
        self._tables[table].append(row)
        return len(self._tables[table])

    def _stamped(self, table: str, **row: Any) -> int:
        moment = self._now - timedelta(minutes=2 + 431 * len(self._tables[table]))
        return self._add(table, **row, created_at=moment, updated_at=moment)

    def _user(self, name: str, clinic: int) -> int:
        return self._stamped(
            "users",
            name=name,
            email=f"{name.lower().replace(' ', '.')}@vets.example",
            password=_secret("password", name, length=60),
            two_factor_recovery_codes=_secret("recovery codes", name, length=120) if clinic % 2 else None,
            remember_token=_secret("remember", name, length=60),
            current_clinic_id=clinic,
            ical_feed=_secret("calendar feed", name),
            support_remarks=_CANARIES["support"] if clinic % 3 == 0 else None,
        )

    def _clinic(self, clinic: int, owner: int) -> None:
        sms = {"sender": "Pawprint", "auth": _secret("sms", clinic, length=32)}
        self._stamped(
            "clinics",
            user_id=owner,
            name=f"Clinic {mark(clinic)}",
            timezone=["Europe/London", "Australia/Sydney", "America/Chicago"][clinic % 3],
            stripe_id=f"cus_{noise(clinic, length=14)}",
            referred_by_clinic_id=1 if clinic % 4 == 0 else None,
            sales_memo=f"{_CANARIES['sales']} for reminders.",
            churn_risk=_CANARIES["risk"] if clinic % 2 else "low",
            options=json.dumps({"slot_minutes": 15, "sms": sms}),
        )
        impression = f"{_CANARIES['onboarding']} at {mark(clinic)}"
        self._stamped("clinic_onboardings", clinic_id=clinic, step="import", rep_impression=impression)

    def _practice(self, clinic: int, staff: list[int]) -> None:
        own = mark(clinic)
        for user in staff:
            self._stamped(
                "clinic_user", clinic_id=clinic, user_id=user, role="vet", job_title=f"Vet at {own}"
            )
        special = self._stamped("treatments", clinic_id=clinic, name=f"Dental {own}", price=120)
        for n in range(5 + clinic):
            client, pet = self._client_with_pet(clinic, n)
            vet = staff[n % len(staff)]
            when = self._now + timedelta(days=3 - n, hours=clinic)
            visit = self._stamped(
                "appointments", vet_id=vet, pet_id=pet, reason=f"Check-up {own}", status=n % 4, starts_at=when
            )
            for treatment in (1 + n % 3, special):
                self._add("appointment_treatment", treatment_id=treatment, appointment_id=visit, dosage=own)
            self._invoice(clinic, client, n)
            kind, parent = [("Client", client), ("Pet", pet), ("Appointment", visit)][n % 3]
            about = {"commentable_type": f"App\\Models\\{kind}", "commentable_id": parent}
            self._stamped("comments", user_id=staff[-1 - n % 2], **about, body=f"Called back, {own}")

    def _client_with_pet(self, clinic: int, n: int) -> tuple[int, int]:
        own = mark(clinic)
        client = self._stamped(
            "clients",
            clinic_id=clinic,
            name=f"{_CANARIES['deleted client'] if n == 4 else 'Client'} {n} {own}",
            email=f"client{n}@mail.example",
            portal_link=f"https://pawprint.example/portal?signature={_secret('portal', clinic, n, length=64)}",
            deleted_at=self._now if n == 4 else None,
        )
        # Some have two, so that a pet's id is not its owner's.
        for name in [_CANARIES["deleted pet"]] * (n % 3 == 1) + ["Rex"]:
            deleted_at = None if name == "Rex" else self._now
            pet = self._stamped(
                "pets", client_id=client, species_id=1 + n % 3, name=f"{name} {own}", deleted_at=deleted_at
            )
        return client, pet

    def _invoice(self, clinic: int, client: int, n: int) -> None:
        own, number = mark(clinic), f"INV-{n + 1:04}"
        details = {"number": number, "memo": f"Thanks from {own}", "total": 160}
        paid_at = self._now - timedelta(days=n) if n % 3 else None
        invoice = self._stamped("invoices", clinic_id=clinic, client_id=client, **details, paid_at=paid_at)
        for amount in (40, 120):
            self._add("invoice_items", invoice_id=invoice, description=f"Care {own}", amount=amount)
        if not paid_at:
            self._add("dunning_letters", invoice_number=number, body=f"Please pay {own}")

    def _plumbing(self, clinic: int, staff: list[int]) -> None:
        own, user = mark(clinic), staff[0]
        self._add("saved_filters", user_id=staff[-1], label=f"Overdue at {own}")
        headers = {"Authorization": f"Bearer {_secret('lab header', clinic)}"}
        self._stamped(
            "lab_connections",
            clinic_id=clinic,
            label=f"Blood lab {own}",
            handshake=_secret("lab handshake", clinic),
            dsn=f"sftp://clinic{clinic}:{_CANARIES['lab database']}{clinic}@lab.example/results",
            config=json.dumps({"retries": 3, "endpoints": [{"path": "/results", "headers": headers}]}),
        )
        changes = [
            (clinic, f"updated {own}", {"attributes": {"name": "Dr Owner"}}),
            (clinic, f"updated {own}", {"old": {"password": _secret("password", "old", clinic, length=60)}}),
            (None, f"{_CANARIES['platform']} {own}", {}),
        ]
        for clinic_id, description, properties in changes:
            about = {
                "subject_type": "App\\Models\\User",
                "subject_id": user,
                "properties": json.dumps(properties),
            }
            self._stamped("activity_log", clinic_id=clinic_id, description=description, **about)
        self._add(
            "password_reset_tokens", email=f"{own}@vets.example", token=_secret("reset", clinic, length=60)
        )
        payload = _secret("session", clinic, length=120)
        self._add("sessions", id=noise("session", clinic), user_id=user, payload=payload, last_activity=1)
        holder = {"tokenable_type": "App\\Models\\Clinic", "tokenable_id": clinic}
        self._add("personal_access_tokens", **holder, name=own, token=_secret("api", clinic, length=64))
        job = {"connection": "redis", "queue": "default", "payload": json.dumps({"clinic": own})}
        self._add("failed_jobs", uuid=noise("job", clinic), **job, exception=f"Timed out for {own}")
        self._add("cache", key=f"clinic:{clinic}:name", value=own, expiration=1)
