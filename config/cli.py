"""The `descant` command: Django's, with embedded servers where needed and one clear line on failure."""

import os
import signal
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module

from config import VERSION
from config.home import descant_home

PACKAGES = ("agents", "approvals", "datasources", "scheduler", "workspace")
#: Django's own commands that touch no server.
OFFLINE = {"check", "diffsettings", "collectstatic", "sendtestemail"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # Each unwinds, so that servers are let go.
        if name == signal.SIGINT or signal.getsignal(name) != signal.SIG_IGN:
            signal.signal(name, signal.default_int_handler)
    for package in PACKAGES:
        if getattr(module := import_module(package), "OWNER", None) != "descant":
            sys.exit(
                f"descant: another package named `{package}` is in the way, at {module.__file__}. "
                "Install Descant in a virtual environment of its own."
            )
    try:
        with _head_start(sys.argv[1:]):
            _run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from config.ops.console.failures import explain

        if "--traceback" in sys.argv or not (line := explain(error)):
            raise
        sys.exit(f"descant: {line}")


def _head_start(arguments: list[str]) -> AbstractContextManager[None]:
    """The demo's stores are slow to start, so where it has run before, they start while Django is imported."""
    if arguments[:1] != ["demo"] or "--ask" not in arguments or not (descant_home() / "demo_loaded").exists():
        return nullcontext()
    from config.ops.processes.embedded.attach import starting
    from config.ops.processes.embedded.registry import for_the_demo

    return starting(descant_home(), *for_the_demo())


def _run(arguments: list[str]) -> None:
    if arguments[:1] in (["--version"], ["version"]):
        print(VERSION)
        return
    if arguments == ["beat"]:
        from config.ops.processes.beat import run_beat

        run_beat()
        return
    if arguments == ["worker"]:  # It serves no pages, and Django's checks would load them all.
        os.environ["SERVES_NO_PAGES"] = os.environ["CELERY_SKIP_CHECKS"] = "1"
    from workspace.runtime.loading import importing_much  # Only once `main` knows that the package is ours.

    with importing_much():
        import django
        from django.core.management import execute_from_command_line, get_commands

        django.setup()
        from config.ops.processes.services import services

    name = arguments[0] if arguments else "help"
    # Our own commands ask for what they need, once their arguments have been read.
    of_django = get_commands().get(name) not in (None, "config.ops")
    needs_database = of_django and name not in OFFLINE and not {"-h", "--help"} & set(arguments)
    with services("postgres", migrated=False) if needs_database else nullcontext():
        execute_from_command_line(["descant", *arguments])


if __name__ == "__main__":
    main()
