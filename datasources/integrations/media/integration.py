"""Images and short videos through Replicate. A call only starts a prediction: `following` sees it through."""

from datetime import timedelta
from typing import Any

import filetype
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from datasources.integrations.errors import NotSent
from datasources.integrations.media.following import effects
from datasources.integrations.media.models import Prediction
from datasources.integrations.media.replicate import Replicate
from datasources.integrations.protocol import Caller, Link, RemoteTool, Reply
from workspace.artifacts import actions as artifacts
from workspace.artifacts import reading
from workspace.artifacts.names import PICTURES
from workspace.common.errors import OutcomeUnknown, Problem
from workspace.common.text import words_of
from workspace.db.statements import lock
from workspace.runtime.stop import Stop

Status = Prediction.Status

MODELS = {
    "image": "black-forest-labs/flux-schnell",
    "edit": "black-forest-labs/flux-kontext-pro",
    "video": "wan-video/wan-2.2-t2v-fast",
}
IMAGE_BYTES = 10 * 2**20
STARTED = "The prediction was started."
#: This stands until its file has arrived.
UNFINISHED = "No file has come of it."


def _tool(name: str, description: str, required: tuple[str, ...] = (), **properties: Any) -> RemoteTool:
    schema = {
        "type": "object",
        "properties": {"prompt": {"type": "string", "minLength": 1, "maxLength": 2000}, **properties},
        "required": ["prompt", *required],
        "additionalProperties": False,
    }
    return RemoteTool(f"media.{name}", description, schema, "medium")


def tools(link: Link, stop: Stop) -> list[RemoteTool]:
    file = {"type": "string", "description": "A file's id, such as f1.", "pattern": "^f[0-9]{1,9}$"}
    return [
        _tool(
            "image",
            "Make an image from a description. Not for charts.",
            aspect_ratio={"enum": ["1:1", "16:9", "9:16", "4:3", "3:4"]},
        ),
        _tool("edit", "Change an image of this conversation as the prompt says.", ("image",), image=file),
        _tool(
            "video",
            "Make a video of a few seconds from a description.",
            aspect_ratio={"enum": ["16:9", "9:16"]},
        ),
    ]


def call(link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply:
    if not (caller := link.caller):
        raise NotSent("Media can be made only in a conversation.")
    replicate, inputs = Replicate(link), dict(arguments)
    model = (MODELS | link.shared.get("models", {}))[tool.own_name]
    try:
        image = _image(caller, inputs.pop("image")) if "image" in inputs else None
        artifacts.check_room(caller.member, caller.conversation_id)
    except Problem as problem:
        raise NotSent(str(problem)) from None
    row = _begin(caller, "-".join(words_of(arguments["prompt"])[:6])[:80] or tool.own_name)

    def create() -> None:
        if image:
            inputs["input_image"] = replicate.upload(*image, stop)
        Prediction.objects.filter(pk=row.pk).update(remote_id=replicate.create(model, inputs, stop))

    if error := effects.attempt(row, create):
        if isinstance(error, NotSent):
            row.delete()  # Nothing was started, so it doesn't count towards the limits.
        raise error
    return Reply(STARTED, caveat=UNFINISHED)


def _image(caller: Caller, ref: str) -> tuple[str, bytes, str]:
    """Its own name is not Replicate's business."""
    file = reading.find(caller.member, caller.conversation_id, ref)
    if file.size <= IMAGE_BYTES:
        with reading.open_file(file) as content:
            kind = filetype.guess(data := content.read())
        if kind and kind.mime in PICTURES:
            return f"image.{kind.extension}", data, kind.mime
    raise Problem(f"{file.ref} is not a PNG, JPEG, GIF or WebP image of up to {IMAGE_BYTES:,} bytes.")


@transaction.atomic
def _begin(caller: Caller, name: str) -> Prediction:
    """Saves the intent, within the tenant's limits."""
    lock("predictions", caller.member.tenant_id)
    now, rows = timezone.now(), Prediction.objects.filter(member__tenant=caller.member.tenant_id)
    if rows.filter(run_id=caller.run_id, call_id=caller.call_id).exists():
        raise OutcomeUnknown("This prediction was asked for before, and may or may not have started.")
    if rows.filter(created_at__gt=now - timedelta(days=1)).count() >= (
        limit := settings.DESCANT_MEDIA_PER_DAY
    ):
        raise NotSent(f"This tenant has reached its limit of {limit} images and videos in 24 hours.")
    open = rows.filter(status__in=[Status.STARTED, Status.RUNNING], deadline__gt=now)
    if open.count() >= (limit := settings.DESCANT_MEDIA_AT_ONCE):
        raise NotSent(f"This tenant has reached its limit of {limit} images and videos at once.")
    deadline = now + timedelta(seconds=settings.DESCANT_MEDIA_SECONDS)
    return Prediction.objects.create(
        member=caller.member,
        conversation_id=caller.conversation_id,
        run_id=caller.run_id,
        call_id=caller.call_id,
        name=name,
        deadline=deadline,
        poll_at=now,
    )
