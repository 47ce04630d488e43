import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.waiting import eventually
from workspace.db.backend.giving_way import IN_THE_POOLS_QUEUE, give_way, in_turn


def test_upkeep_queues_behind_only_a_few_steps():
    queued, freed = [], threading.Event()
    with ThreadPoolExecutor(30, initializer=give_way) as threads:
        try:
            steps = [threads.submit(in_turn, lambda: queued.append(1) or freed.wait()) for _ in range(30)]
            eventually(lambda: all(step.running() for step in steps) and len(queued) >= IN_THE_POOLS_QUEUE)
            assert in_turn(lambda: len(queued)) == IN_THE_POOLS_QUEUE
        finally:
            freed.set()
    assert len(queued) == 30
