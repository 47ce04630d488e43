import uuid
from argparse import ArgumentParser
from functools import partial
from typing import Any

from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from datasources.integrations.sandbox import executor, toolset
from workspace.common.text import printable
from workspace.runtime.stop import Stop
from workspace.tenants.models import Tenant

SAMPLES = {
    "base": ("bash", "python --version && bash --version"),
    "libraries": ("python", "import matplotlib.pyplot, pandas; print('pandas', pandas.__version__)"),
    "node": ("typescript", "const version: string = process.version; console.log('Node.js', version)"),
    "tesseract": ("bash", "tesseract --version"),
    "ffmpeg": ("bash", "ffmpeg -version"),
    "poppler": ("bash", "pdftotext -v 2>&1"),
    "java": (
        "java",
        "class A { public static void main(String[] a) { System.out.print(Runtime.version()); } }",
    ),
    "r": ("r", "cat(R.version.string)"),
}
say = partial(print, flush=True)


class Command(OpsCommand):
    help = "Install the code sandbox's toolset ahead of its first use, or check that code runs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = self.add_verbs(
            parser,
            install="install the toolset, or some of its groups",
            check="run a line of code with each installed group",
        )
        verbs["install"].add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(toolset.GROUPS))

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        if verb == "install":
            _install(options["groups"] or list(toolset.GROUPS))
        else:
            _check()


def _install(names: list[str]) -> None:
    if unknown := [name for name in names if name not in toolset.GROUPS]:
        raise SetupError(f"There is no group `{unknown[0]}`. Groups: {', '.join(toolset.GROUPS)}.")
    executor.backend().install([toolset.BASE, *(toolset.GROUPS[name] for name in names)], Stop(), say)
    say("Ready.")


def _check() -> None:
    backend = executor.backend()
    backend.install([toolset.BASE], Stop(), say)
    missing, failed = backend.missing(), []
    nobody, conversation = Tenant(pk=0), uuid.uuid4()
    try:
        for name, (language, code) in SAMPLES.items():
            if toolset.GROUPS[name] in missing:
                say(f"{name:10} not installed yet")
                continue
            with executor.run(nobody, conversation, language, code, stop=Stop(), progress=say) as execution:
                if execution.exit_code:
                    failed.append(name)
                    say(printable(f"{name:10} failed: {execution.problem or execution.stderr.strip()}"))
                else:
                    say(printable(f"{name:10} ok: {execution.stdout.splitlines()[0][:60]}"))
    finally:
        executor.discard(nobody, conversation)
    if failed:
        raise SetupError(f"The sandbox can't run {', '.join(failed)}.")
