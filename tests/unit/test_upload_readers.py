"""The processes that read uploads."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from workspace.artifacts import readers
from workspace.common.errors import Problem


def test_all_requests_share_the_same_few_readers():
    def on_a_new_thread(tenant):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(readers.run, tenant, os.getpid).result()

    assert len(set(map(on_a_new_thread, range(readers.PROCESSES + 2)))) <= readers.PROCESSES


def test_a_reader_that_dies_is_replaced():
    with pytest.raises(Problem, match="Send it again"):
        readers.run(1, os._exit, 1)
    assert readers.run(1, len, "ab") == 2
