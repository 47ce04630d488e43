"""The servers and workers that an exam runs on. Each yields any worker of ours, and whether it is scripted."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from agents.evals.exam.rehearsal import Rehearsal
from agents.evals.exam.schema import Exam
from agents.llm.providers import missing_key
from config.ops.asking import a_worker
from config.ops.demo import setup
from config.ops.errors import SetupError
from config.ops.management.base import demo_stores
from config.ops.services import check_redis, migrate, services
from config.ops.serving import a_worker_answers
from config.ops.supervisor import Supervisor


@contextmanager
def as_installed() -> Iterator[tuple[Supervisor | None, bool]]:
    with services("postgres", "redis", *demo_stores()), a_worker() as supervisor:
        yield supervisor, False


@contextmanager
def of_the_demo(exam: Exam) -> Iterator[tuple[Supervisor | None, bool]]:
    with services("postgres", "redis", *setup.STORES, migrated=False, announce=True) as urls:
        check_redis()
        migrate()
        if a_worker_answers(timeout=1):  # Loading the company again would pull it from under a running demo.
            if missing_key(settings.DESCANT_BRAIN_MODEL):
                raise SetupError(
                    "A demo is running, and its scripted model can't sit the exam. Stop it first, "
                    "or set the key of the model that it uses."
                )
            yield None, False
            return
        with setup.outside_services():
            setup.load(urls)
            with setup.model(Rehearsal(exam)) as env, a_worker(env) as supervisor:
                yield supervisor, "ANTHROPIC_API_BASE" in env
