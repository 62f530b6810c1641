"""Remember, summarise, correct and recall against an installed Wellkept. Uses only the standard library."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

WELLKEPT = Path(sys.executable).with_name("wellkept")


def eventually(check: Callable[[], Any], what: str) -> None:
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(0.2)


def correction_reaches_the_summary(url: str, key: str) -> None:
    def post(path: str, **body: Any) -> Any:
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        with urlopen(Request(f"{url}/api/v1{path}", json.dumps(body).encode(), headers), timeout=60) as response:
            return json.load(response)

    def recall() -> dict[str, str]:
        context = post("/contexts", purpose="release", query="tests of build 41")
        return {record["kind"]: record["text"] for record in context["records"]}

    record = post("/records", purpose="release", text="The tests of build 41 passed.")
    post("/summaries", purpose="release", records=[record["id"]])
    eventually(lambda: "passed" in recall().get("summary", ""), "the summary")
    post(f"/records/{record['id']}/corrections", expected_version=1, text="The tests of build 41 failed.")
    assert "passed" not in str(recall())
    eventually(lambda: "failed" in recall().get("summary", ""), "the rebuilt summary")


def pages_have_their_files(url: str) -> None:
    for page in ("/account/login/", "/api/v1/docs"):
        with urlopen(url + page, timeout=60) as response:
            files = re.findall(r'"(/static/[^"]+)"', response.read().decode())
        assert files, f"{page} names no static file"
        for path in files:
            urlopen(url + path, timeout=60).close()


def main() -> None:
    key = subprocess.check_output([WELLKEPT, "add-user", "mesa", "alice", "--print-key"], text=True).strip()
    with subprocess.Popen([WELLKEPT, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            correction_reaches_the_summary(url, key)
            pages_have_their_files(url)
        finally:
            server.terminate()
    assert server.returncode == 0
    print("The main job ran.")


if __name__ == "__main__":
    main()
