"""Drafts the `where` that leaves out rows which an application has marked as deleted."""

import re

from datasources.stores.drafting.draft import Draft, Topic
from datasources.stores.policy import Where
from datasources.stores.protocol import Column
from datasources.stores.survey import names
from datasources.stores.survey.protocol import Survey, Surveyed


def deletion_mark(table: Surveyed) -> Column | None:
    """Where both a flag and a time are kept, the flag decides."""
    marks = (column for column in table.columns if names.marks_deletion(column.name))
    return min(marks, key=lambda column: "bool" not in column.type, default=None)


def not_deleted(table: Surveyed, survey: Survey, draft: Draft) -> Where | None:
    if not (mark := deletion_mark(table)):
        return None
    # A live row has null there, or false, or in some frameworks 0.
    spellings = [survey.is_unset(mark.name, flag="bool" in mark.type)]
    if re.search("int|long", mark.type):
        spellings.append(survey.equals(mark.name, 0))
    in_use = spellings
    if not table.unreadable and survey.read(table.name, [mark.name], 1).rows:
        in_use = [where for where in spellings if survey.read(table.name, [mark.name], 1, [where]).rows]
    if len(in_use) != 1:
        draft.note(
            table.name,
            f"`{mark.name}` may mark deleted rows, but it isn't clear which. Add a `where`.",
            Topic.DELETED,
        )
        return None
    draft.subjects[Topic.DELETED].append(table.name)
    return in_use[0]
