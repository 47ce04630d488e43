"""As a platform runs it: from the Procfile, with no shared disk, and with Redis over TLS."""

import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from django.conf import settings

from config.ops.processes.children import accepts_connections, free_port
from tests.support.scripts import brain, delegate, report_cells
from tests.support.stack import running_stack
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
PROCFILE = dict(line.split(": ", 1) for line in (ROOT / "Procfile").read_text().splitlines())


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory, redis_url):
    """Its address, and its certificate. `redis_url` has the server's program installed."""
    pem, port = tmp_path_factory.mktemp("tls") / "redis.pem", free_port()
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --tls-cert-file {pem} --tls-key-file {pem}"
    program = settings.DESCANT_RUNTIME / "redis" / "bin" / "redis-server"
    with subprocess.Popen([program, "--save", "", *options.split()], stdout=subprocess.DEVNULL) as server:
        eventually(lambda: accepts_connections(port))
        yield f"rediss://127.0.0.1:{port}", pem
        server.terminate()


@pytest.fixture(scope="module")
def platform(tmp_path_factory, postgres_url, tls_redis, toy_company):
    url, pem = tls_redis
    given = {"SECRET_KEY": "shared-" * 10, "SSL_CERT_FILE": pem}
    with running_stack(tmp_path_factory.mktemp("platform"), postgres_url, url, (), **given) as stack:
        for name in ("release", "web", "worker", "beat"):
            env = stack.env | {"PORT": str(stack.port), "DESCANT_HOME": str(stack.home / name)}
            python, *arguments = shlex.split(PROCFILE[name])
            assert python == "python"
            with (stack.home / f"{name}.log").open("w") as log:
                process = subprocess.Popen(
                    [sys.executable, *arguments], cwd=ROOT, env=env, stdout=log, stderr=log
                )
            if name == "release":
                assert process.wait() == 0
            else:
                stack.processes[name] = process
        stack.apply(toy_company)
        eventually(lambda: accepts_connections(stack.port), 120)
        yield stack


def test_the_procfile_answers_a_question_over_redis_with_tls(platform):
    platform.script = brain(delegate("SELECT count(*) FROM leads"), report_cells)
    assert platform.client("acme").ask("How many?")["answer"] == "Found: 30 [r1]."
    assert "Traceback" not in platform.logs() and "insecure" not in platform.logs().lower()
    assert "0.0.0.0" in platform.processes["web"].args


def test_probes_answer_a_load_balancer_that_names_no_host_and_nothing_else_does(platform):
    def status(path):
        return httpx.get(platform.url + path, headers={"Host": "10.1.2.3:8000"}).status_code

    assert [status(path) for path in ("/healthz", "/readyz", "/", "/api/v1/profile")] == [200, 200, 400, 400]


CONNECT = """
import django, redis
django.setup()
from django.conf import settings
from config.celery import app
for connect in (
    redis.Redis.from_url(settings.REDIS_URL, retry=None).ping,
    lambda: app.connection().ensure_connection(max_retries=0),
    lambda: app.backend.client.ping(),
):
    try:
        connect()
        print("connected")
    except Exception as error:
        print("unverified" if "certificate verify failed" in str(error) else repr(error))
"""


@pytest.mark.parametrize(
    ("address", "outcome"),
    [
        ("{url}", "unverified"),
        ("{url}?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={pem}", "connected"),
        ("{by_name}?ssl_ca_certs={pem}", "unverified"),
        ("{url}?ssl_cert_reqs=none", "connected"),
    ],
)
def test_the_cache_the_broker_and_the_chords_all_verify_the_certificate(
    platform, tls_redis, address, outcome
):
    url, pem = tls_redis
    env = {name: value for name, value in platform.env.items() if name != "SSL_CERT_FILE"}
    env["REDIS_URL"] = address.format(url=url, pem=pem, by_name=url.replace("127.0.0.1", "localhost"))
    env["DJANGO_SETTINGS_MODULE"] = "config.settings"
    done = subprocess.run([sys.executable, "-c", CONNECT], env=env, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.splitlines() == [outcome] * 3, done.stderr


def test_a_process_that_would_make_a_key_of_its_own_refuses_to_start(platform, tmp_path):
    httpx.get(f"{platform.url}/.well-known/jwks.json").raise_for_status()
    done = platform.descant("worker", env={"SECRET_KEY": "", "DESCANT_HOME": str(tmp_path)}, check=False)
    assert done.returncode == 1 and "Set SECRET_KEY" in done.stderr
