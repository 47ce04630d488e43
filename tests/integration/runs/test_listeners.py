import asyncio
import uuid

from channels.layers import get_channel_layer

from agents.harness.events import EventType
from agents.runs.durability import listeners
from config import addresses
from tests.support.waiting import eventually
from workspace.runtime import background


def test_a_burst_of_progress_gets_a_wake_up_at_each_end_and_text_gets_its_own(settings, redis_url):
    settings.CHANNEL_LAYERS = addresses.channel_layers(redis_url, uuid.uuid4().hex)
    layer, conversation, heard = get_channel_layer(), uuid.uuid4(), []

    async def listen():
        await layer.group_add(conversation.hex, channel := await layer.new_channel())
        while True:
            heard.append(await layer.receive(channel))

    async def burst():
        """On the loop, so that nothing is sent until all of it has been written."""
        for _ in range(50):
            listeners.wake_listeners(conversation, [EventType.CLONE, EventType.TOOL_CALL])
        for _ in range(3):
            listeners.wake_listeners(conversation, [EventType.CLONE, EventType.TEXT])

    async def count_after_a_marker():
        await layer.group_send(conversation.hex, {"marker": True})
        while not (heard and "marker" in heard[-1]):
            await asyncio.sleep(0.01)
        return sum("marker" not in message for message in heard)

    listening = background.submit(listen())
    try:
        eventually(lambda: background.submit(layer.group_send(conversation.hex, {"marker": 0})) and heard)
        background.submit(burst()).result()
        eventually(lambda: sum("marker" not in message for message in heard) >= 5)
        eventually(lambda: conversation not in listeners._written_since_waking)
        assert background.submit(count_after_a_marker()).result(30) == 2 + 3
    finally:
        listening.cancel()
        background.submit(layer.flush()).result(30)
