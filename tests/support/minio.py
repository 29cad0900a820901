"""An S3 server of the tests' own, on loopback, which they may stop and start."""

import os
import shutil
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

import httpx

from .programs import unavailable
from .server import free_port, wait_for

USER, SECRET = "test-access-key", "test-secret-key"


class Minio:
    """`env` points every AWS client at this server, and away from all other endpoints and credentials."""

    def __init__(self, folder):
        self._program = shutil.which("minio")
        if self._program is None:
            unavailable("MinIO is not installed, so nothing was tested on S3")
        self._folder, self.port, self.process = Path(folder), free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_S3": self.url,
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_SESSION_TOKEN": "",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
        }

    def start(self):
        settings = {"ROOT_USER": USER, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
        self.process = subprocess.Popen(
            [
                self._program,
                "server",
                "--quiet",
                "--address",
                f"127.0.0.1:{self.port}",
                self._folder / "objects",
            ],
            env={"HOME": str(self._folder), "PATH": os.defpath}
            | {f"MINIO_{key}": value for key, value in settings.items()},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

        def ready():
            assert self.process.poll() is None, "MinIO exited"
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/minio/health/cluster", trust_env=False).status_code == 200

        wait_for(ready)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_bucket(self, objects=()):
        name = f"test-{uuid.uuid4().hex}"
        self.client.create_bucket(Bucket=name)
        for key, content in dict(objects).items():
            self.client.put_object(Bucket=name, Key=key, Body=content)
        return name

    def keys(self, bucket, prefix=""):
        listed = self.client.list_objects_v2(Bucket=bucket, Prefix=prefix)
        return [each["Key"] for each in listed.get("Contents", ())]

    def __enter__(self):
        from boto3 import Session
        from botocore.config import Config

        session = Session(USER, SECRET, region_name="us-east-1")
        self.client = session.client("s3", endpoint_url=self.url, config=Config(proxies={}))
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
