"""A real `wellkept serve` on a data folder of its own, and the calls to it."""

import json
import os
import re
import subprocess
import sys
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote

from accounts.errors import Invalid

WELLKEPT = [sys.executable, "-P", "-m", "memoryapp.project"]
# Only how to reach a model is inherited: no database, broker, mail server or trace collector, and no default
# provider, which would set background jobs calling it.
INHERITED = re.compile(r"WELLKEPT_((OPENAI|ANTHROPIC|COMPATIBLE)_\w+|MODELS_FILE|LLM_(?!PROVIDER$|MODEL$)\w+)")
WITHHELD = ("WELLKEPT_", "DJANGO_", "OTEL_", "CELERY_")


class Sandbox:
    def __init__(self, folder: Path, patience: float) -> None:
        self.patience = patience
        self._log = folder / "server.log"
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if INHERITED.fullmatch(name) or not name.startswith(WITHHELD)
        } | {
            "WELLKEPT_DATA_DIR": str(folder / "data"),
            "WELLKEPT_EMBEDDING_MODEL": "none",
            "WELLKEPT_JUDGE_MODEL": "none",
        }
        self._server: subprocess.Popen[str] | None = None
        self._port = 0

    def admin_key(self, tenant: str) -> str:
        """Make a tenant and return its admin's key."""
        with self._launch("add-user", tenant, "eval-admin", "--role", "admin", "--print-key") as process:
            key = process.communicate()[0].strip()
        if process.returncode:
            raise self._broken("could not be set up")
        return key

    def start(self) -> None:
        self._server = self._launch("serve", "--port", "0")
        for line in self._server.stdout or ():
            if address := re.search(r"is at http://127\.0\.0\.1:(\d+)", line):
                self._port = int(address[1])
                return
        raise self._broken("did not start")

    def stop(self) -> None:
        if self._server:
            self._server.terminate()
            self._server.communicate()
            self._server = None

    def call(self, key: str, method: str, path: str, body: Any = None, *, person: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        if person:
            headers["X-On-Behalf-Of"] = quote(person, safe="")
        connection = HTTPConnection("127.0.0.1", self._port, timeout=self.patience)
        try:
            connection.request(method, f"/api/v1{path}", body and json.dumps(body), headers)
            response = connection.getresponse()
            answer = json.load(response)
        except (OSError, HTTPException, ValueError):
            raise self._broken("gave no answer") from None
        finally:
            connection.close()
        if response.status >= 500:
            raise self._broken("failed")
        if response.status >= 400:
            raise Invalid(answer["detail"], code=answer["code"])
        return answer

    def _launch(self, *arguments: str) -> "subprocess.Popen[str]":
        with self._log.open("a") as log:
            command = [*WELLKEPT, *arguments]
            return subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE, stderr=log, text=True)

    def _broken(self, how: str) -> Invalid:
        last = self._log.read_text(errors="replace").splitlines()[-5:]
        return Invalid("\n".join([f"The evaluation's own server {how}. Its log ends:", *last]))
