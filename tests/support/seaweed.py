"""A real S3 server, from conda-forge."""

import json
import os
import re
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from config.ops.processes.children import LOOPBACK, free_port
from config.ops.processes.embedded.install import install
from config.ops.processes.embedded.server import Server
from tests.support.waiting import eventually

BUCKET = "descant"


class Seaweed(Server):
    name = "seaweedfs"
    title = "SeaweedFS"
    packages = ("seaweedfs 4.*",)

    def prepare(self, port):
        self.data.mkdir()
        keys = [{"accessKey": "descant", "secretKey": self.password}]
        identity = {"name": "descant", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (identities := self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        ports = set()
        while len(ports) <= len(names):
            ports |= {free_port()} - {port}
        return [
            *(
                self.prefix / "bin" / "weed",
                "server",
                f"-dir={self.data}",
                f"-ip={LOOPBACK}",
                f"-ip.bind={LOOPBACK}",
            ),
            *(f"-{name}={each}" for name, each in zip([*names, "s3.port.grpc"], ports, strict=True)),
            *(
                "-s3",
                f"-s3.port={port}",
                f"-s3.config={identities}",
                "-s3.port.iceberg=0",
                "-s3.localSocket=s3.sock",
                "-filer.localSocket=filer.sock",
            ),
            *(
                "-master.telemetry=false",
                "-master.volumeSizeLimitMB=256",
                "-master.peers=none",
                "-volume.max=20",
            ),
        ]

    def url(self, port):
        return f"http://{LOOPBACK}:{port}"


@contextmanager
def s3_server(home):
    """Yields boto3's environment variables, and a client. A new server takes one small file, then none for 15 s."""
    install(server := Seaweed(home))
    command = server.prepare(port := free_port())
    keys = {"aws_access_key_id": "descant", "aws_secret_access_key": server.password}
    once = Config(retries={"total_max_attempts": 1})
    client = boto3.client("s3", "us-east-1", endpoint_url=server.url(port), config=once, **keys)

    def has_bucket():
        assert process.poll() is None, server.log.read_text()
        with suppress(BotoCoreError, ClientError):
            return "added volume server" in server.log.read_text() and client.create_bucket(Bucket=BUCKET)

    def end():
        process.kill()
        for path in re.findall(r"/tmp/seaweedfs-\S+\.sock", server.log.read_text()):
            Path(path).unlink(missing_ok=True)

    one_volume = os.environ | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
    with ExitStack() as cleanup:
        log = cleanup.enter_context(server.log.open("w"))
        process = cleanup.enter_context(
            subprocess.Popen(command, stdout=log, stderr=log, cwd=home, env=one_volume)
        )
        cleanup.callback(end)
        eventually(has_bucket)
        where = {"AWS_ENDPOINT_URL": server.url(port), "AWS_DEFAULT_REGION": "us-east-1"}
        yield {name.upper(): value for name, value in keys.items()} | where, client
