"""The servers and workers that an exam runs on. Each yields any worker of ours, and whether it is scripted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.conf import settings

from agents.evals.exam.rehearsal import Rehearsal
from agents.evals.exam.schema import Exam
from agents.llm.providers import missing_key
from config.ops.console.asking import a_worker
from config.ops.demo import setup
from config.ops.demo.separation import apart_from_real_use
from config.ops.errors import SetupError
from config.ops.exams import fieldhand
from config.ops.processes.services import check_redis, demo_stores, migrate, services
from config.ops.processes.serving import a_worker_answers
from config.ops.processes.supervisor import Supervisor
from datasources.stores.models import Source


@contextmanager
def as_installed() -> Iterator[tuple[Supervisor | None, bool]]:
    with services("postgres", "redis", *demo_stores()), a_worker() as supervisor:
        yield supervisor, False


@contextmanager
def of_the_demo(exam: Exam) -> Iterator[tuple[Supervisor | None, bool]]:
    with _on_invented_data(exam, setup.STORES, _demo_loaded) as found:
        yield found


@contextmanager
def of_fieldhand(exam: Exam) -> Iterator[tuple[Supervisor | None, bool]]:
    with _on_invented_data(exam, demo_stores(), fieldhand.loaded) as found:
        yield found


@contextmanager
def _demo_loaded(urls: dict[str, str]) -> Iterator[None]:
    with setup.outside_services(urls):
        setup.load(urls)
        yield


@contextmanager
def _on_invented_data(
    exam: Exam, stores: Sequence[str], loaded: Callable[[dict[str, str]], AbstractContextManager[None]]
) -> Iterator[tuple[Supervisor | None, bool]]:
    with apart_from_real_use(), services("postgres", "redis", *stores, migrated=False, announce=True) as urls:
        check_redis()
        migrate()
        if not a_worker_answers(timeout=1):
            with loaded(urls), setup.model(Rehearsal(exam)) as env, a_worker(env) as supervisor:
                yield supervisor, "ANTHROPIC_API_BASE" in env
        elif missing_key(settings.DESCANT_BRAIN_MODEL):
            raise SetupError(
                "A demo is running, and its scripted model can't sit the exam. Stop it first, "
                "or set the key of the model that it uses."
            )
        else:
            # Loading a company again would pull it from under the running demo.
            is_loaded = Source.objects.filter(name=exam.source).exists()
            with nullcontext() if is_loaded else loaded(urls):
                yield None, False
