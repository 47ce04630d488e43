import fcntl

import pytest

from datasources.integrations.sandbox import toolset
from datasources.integrations.sandbox.local import installer, installing
from tests.integration.sandbox.conftest import run
from workspace.common.errors import Problem
from workspace.runtime.stop import Stop


@pytest.mark.parametrize(
    ("language", "code", "groups"),
    [
        ("python", "import os, json as pandas\nfrom os.path import join\nnode = 'java'", ""),
        ("python", "import os, pandas as pd", "libraries"),
        ("python", "def f():\n    from sklearn.svm import SVC", "libraries"),
        ("python", "import subprocess; subprocess.run(['node', 'ffmpeg'])", "node ffmpeg"),
        (
            "bash",
            "pdftoppm a.pdf a; tesseract a.ppm -; python -c 'import numpy'",
            "libraries tesseract poppler",
        ),
        ("typescript", "import dayjs from 'dayjs'", "node"),
        ("java", "import java.util.List;", "java"),
        ("r", "", "r"),
    ],
)
def test_a_run_waits_only_for_what_it_needs(language, code, groups):
    assert [group.name for group in toolset.needed(language, code)] == ["base", *groups.split()]


def test_a_run_that_cannot_wait_for_another_workers_install_says_to_try_again(settings, tmp_path):
    base = installing.folder_of(toolset.BASE)
    settings.DESCANT_RUNTIME = tmp_path
    (folder := installing.folder_of(toolset.BASE)).parent.mkdir()
    folder.with_suffix(".log").write_text("downloading 43 packages, 66 MB\n")
    said, stop = [], Stop()
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(Problem, match=r"still installing Python and Bash.*try again shortly"):
            run("", stop=stop, progress=lambda line: (said.append(line), stop.set("too late")))
        assert said[0].startswith("Installing Python and Bash: downloading 43 packages")
        folder.symlink_to(base)
    assert run("print(1)").stdout == "1\n"


def test_a_failed_install_says_why_and_is_not_taken_for_done(settings, tmp_path):
    settings.DESCANT_RUNTIME = tmp_path
    group = toolset.Group("broken", "a broken group", ("python[oops",))
    with pytest.raises(Problem, match=r"could not install a broken group from conda-forge: \w"):
        installing.install([group], Stop(), print)
    assert not (installing.folder_of(group) / installer.RECEIPT).exists()
