"""What applications call things. A name only suggests: the data decides wherever it can."""

import re
from functools import cache

from datasources.stores.joins import singular
from workspace.common.text import words_of

#: What products call their customers, the surest first.
TENANT_WORDS = (
    *("tenant", "org", "organization", "organisation", "workspace", "account", "team", "company", "agency"),
    *("merchant", "shop", "store", "business", "firm", "practice", "clinic", "school", "studio", "club"),
    *("site", "client", "customer"),
)
_KEY_ENDINGS = ("id", "ids", "uuid", "uuids", "guid", "key", "fk", "ref", "pk", "slug")
#: A document may keep its keys inside one of these.
_WRAPPERS = ("meta.", "metadata.", "owner.", "scope.", "context.")
_LOOKUPS = re.compile(
    r"\b(country|currency|language|locale|zone|timezone|region|state|city|plan|tier|role|permission|group|status|type|category|tag)$"
)
_PEOPLE = frozenset("user customuser useraccount person people profile identity login".split())
_ROLES = re.compile(
    r".* by|author|owner|creator|assignee|assigned to|actor|causer|sender|recipient|reporter|approver|member"
)
_MEMBERSHIP = re.compile(r"\b(member|membership|user|seat|collaborator|access|participant|role)$")
_FRAMEWORKS_OWN = re.compile(
    r"""^(schema\ migration|ar\ internal\ metadata|(prisma|knex|typeorm|mikro\ orm|drizzle|data)\ migration.*|migration
    |sequelize\ meta|alembic\ version|flyway\ .*|databasechangelog.*|changelog|spatial\ ref\ sys
    |(active\ (storage|admin)|action\ (text|mailbox)|solid\ (queue|cache|cable)|good\ job|que|oban|flipper|blazer
      |pghero|ahoy|friendly\ id|pg\ search|django|celery|socialaccount|authtoken|reversion|ax|otp|telescope
      |oauth2?|pgboss|fs)\ .*
    |(good|delayed|failed|agenda)\ ?job|job\ batch|cache|cache\ lock|account\ email.*
    |auth\ (group|permission).*|.*\ (user\ permission)|(model|role)\ has\ (role|permission))$""",
    re.VERBOSE,
)
_PLATFORM_SCHEMAS = frozenset(
    "auth storage realtime vault pgsodium supabase_migrations hdb_catalog pgboss graphile_worker drizzle cron".split()
)
# Spaces are optional in these, since Mongoose runs a collection's words together.
_CREDENTIALS = re.compile(
    r"(token|credential|secret|password( ?reset)?|passkey|authenticator|webhook( ?endpoint)?|magic ?link"
    r"|(api|access|secret|ssh|signing|deploy) ?key|(recovery|backup|verification) ?code)$"
)
_SIGN_INS = re.compile(r"^((user|auth|login|web|app) ?)?session$")
_HISTORY = re.compile(
    r"(\bversion|audit|logentry|(audit|activity|change) ?(log|trail|entry|event)|revision|historical.*)$"
)
_SNAPSHOTS = re.compile(
    r"^(object|object change|audited change|change|diff|snapshot|before|after|property|(old|new|previous) \w+)$"
)
_VENDORS_TABLE = re.compile(
    r"^((super)?admin(?!istra)|internal|backoffice|csm|impersonation)|(staff|operator|support) ?note$"
)
_STAFF = re.compile(r"((super ?)?admin|staff|backoffice|internal)( ?(user|member|agent|account))?")
_ABOUT_TENANTS = r" ?(note|comment|health|health ?score|score|flag|risk)"
_VENDORS_COLUMN = re.compile(
    r"\b(csm|(internal|admin|staff|support|sale|ops|operator|vendor) (note|comment|memo|remark|flag|tag)"
    r"|(health|fraud|churn|spam|abuse|risk) (score|risk|flag|level))\b"
)
#: All that is shown of users, tenants, and tables with one row for each tenant.
_PLAIN = re.compile(
    r"^(id|uuid|(profile )?((first|last|full|display|given|family) )?name|username|title|slug|(time ?zone|tz)|locale"
    r"|language|(default )?currency( code)?|country( code)?|plan|(created|inserted)( at| on)?|date joined)$"
)
_DELETED = re.compile(
    r"^((soft )?deleted|discarded|trashed|destroyed)( at| on| date| time)?$|^(date|is) (deleted|removed|trashed)$"
)
_CREATED = re.compile(
    r"^(created|inserted|updated|modified|last (seen|login|sign in))( at| on)?$|^(create|update) time$"
)


@cache
def phrase(name: str) -> str:
    """`OrderItems`, `order_items` and `order item` are the same."""
    return " ".join(
        word if len(word) <= 3 or word.endswith("us") else singular(word) for word in words_of(name)
    )


def noun_of(table: str) -> str:
    return phrase(table.rpartition(".")[2])


@cache
def stem_of(column: str) -> str:
    """What a column would point at: `customer` for `customer_id`, `customerIds` and `customer.$id`."""
    words = words_of(column)
    if len(words) > 1 and words[-1] in _KEY_ENDINGS and not column.endswith(".$ref"):
        words.pop()
        if len(words) > 1 and column.startswith(_WRAPPERS):
            del words[0]
    elif len(words) == 1 and words[0].endswith("id") and words[0][:-2] in (*TENANT_WORDS, "user"):
        words = [words[0][:-2]]
    return phrase(" ".join(words))


def has_key_ending(column: str) -> bool:
    return stem_of(column) != phrase(column)


def rank_as_tenant(stem: str) -> int:
    return TENANT_WORDS.index(stem) if stem in TENANT_WORDS else len(TENANT_WORDS)


def is_lookup(table: str) -> bool:
    """Many tables point at a country or a plan, and neither is a tenant."""
    return bool(_LOOKUPS.search(noun_of(table)))


def is_people(table: str) -> bool:
    """`auth_user` is, but `team_user` only links users to teams: the caller rules that out."""
    return noun_of(table).rpartition(" ")[2] in _PEOPLE


def names_a_person(column: str) -> bool:
    return bool(_ROLES.fullmatch(stem_of(column.rpartition(".")[2])))


def names_a_type(column: str) -> bool:
    """As `notable_type`, `onModel` and `content_type_id` do."""
    return stem_of(column).rpartition(" ")[2] in ("type", "kind", "model", "class", "collection")


def is_membership(table: str) -> bool:
    return bool(_MEMBERSHIP.search(noun_of(table)) or re.match(r"user ", noun_of(table)))


def why_not_for_tenants(table: str, columns: list[str], tenant_word: str) -> str:
    """Empty for a table of the business's own."""
    noun, phrases = noun_of(table), list(map(phrase, columns))
    if _FRAMEWORKS_OWN.match(noun) or table.rpartition(".")[0] in _PLATFORM_SCHEMAS:
        return "it is a framework's own table"
    signs_in = any(
        re.search(r"session|token|expire|agent|\bip\b|^(data|payload|sid)$", each) for each in phrases
    )
    if _CREDENTIALS.search(noun) or (_SIGN_INS.match(noun) and signs_in):
        return "it holds credentials"
    if _HISTORY.search(noun) and any(map(_SNAPSHOTS.match, phrases)):
        return "it keeps copies of other tables' rows, hidden columns included"
    if _VENDORS_TABLE.search(noun) or re.fullmatch(re.escape(tenant_word) + _ABOUT_TENANTS, noun):
        return "it looks like your own staff's"
    return ""


def is_staff(table: str) -> bool:
    """Perhaps the vendor's, and perhaps a tenant's."""
    return bool(_STAFF.fullmatch(noun_of(table)))


def marks_staff(column: str) -> bool:
    return bool(re.fullmatch(r"(is )?(staff|super ?(user|admin)|(site|platform) admin)", phrase(column)))


def is_platforms(table: str) -> bool:
    """As `platform_subscriptions` is: what the tenant has bought from the vendor."""
    return noun_of(table).startswith(("platform", "saas"))


def may_refer(column: str) -> bool:
    """As `invoice_number` may, to a row of another table."""
    words = words_of(column)
    return len(words) > 1 and words[-1] in (*_KEY_ENDINGS, "number", "no")


def is_vendors(column: str) -> bool:
    return bool(_VENDORS_COLUMN.search(phrase(column)))


def is_plain(column: str) -> bool:
    return bool(_PLAIN.match(" ".join(words_of(column))))


def marks_deletion(column: str) -> bool:
    return "." not in column and bool(_DELETED.match(" ".join(words_of(column))))


def follows_the_clock(column: str) -> bool:
    return bool(_CREATED.match(" ".join(words_of(column))))


def names_the_owner(column: str) -> bool:
    """As `owner_org_id` does, while `last_account_id` and `referred_account_id` don't."""
    return words_of(column)[0] in ("owner", "owning", "owned", *TENANT_WORDS)
