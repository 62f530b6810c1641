"""The `wellkept` command: its refusals in process, and the rest as real processes on a data folder of their own."""

import re
import shlex
import signal
import socket
import stat

import httpx
import pytest

from accounts.models import Tenant
from gate.models import Policy
from memoryapp.project import cli
from tests.panel.visitors import POLICY_FILE
from tests.support.servers import eventually


def refusal(process):
    assert (process.output, process.status) == ("", 1)
    [line] = process.errors.splitlines()
    return line


def follow_curl(command):
    """Make the request that a printed curl command would."""
    _, _, url, *options = shlex.split(command)
    pairs = list(zip(options[::2], options[1::2], strict=True))
    headers = dict(value.split(": ") for option, value in pairs if option == "-H")
    return httpx.post(url, headers=headers, content=dict(pairs)["-d"], timeout=60, trust_env=False).json()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("serve --port 70000", "--port"),
        ("serve --dem", "--dem"),
        ("add-user mesa", "handle"),
        ("add-user mesa alice --role boss", "--role"),
        ("add-user mesa alice --email nowhere", "email"),
        ("load-policies mesa nowhere.toml", "cannot read nowhere.toml"),
        ("serf", "serf"),
    ],
)
def test_a_bad_argument_is_named_in_one_line(monkeypatch, arguments, cause):
    monkeypatch.setattr("sys.argv", ["wellkept", *arguments.split()])
    with pytest.raises(SystemExit, match=rf"^wellkept: .*{cause}.*$"):
        cli.main()
    assert not Tenant.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_policies_are_loaded_whole_or_not_at_all(admin, monkeypatch, tmp_path, capsys):
    def load(tenant, text):
        (tmp_path / "policies.toml").write_text(text)
        monkeypatch.setattr("sys.argv", ["wellkept", "load-policies", tenant, str(tmp_path / "policies.toml")])
        cli.main()

    hotfix = POLICY_FILE.replace("[release]", "[hotfix]")
    with pytest.raises(SystemExit, match="no tenant cedar"):
        load("cedar", POLICY_FILE)
    with pytest.raises(SystemExit, match=r"Policy hotfix: rules\.0\.equal:"):
        load("mesa", POLICY_FILE + hotfix.replace("equals", "equal"))
    assert not Policy.objects.exists()
    load("mesa", POLICY_FILE + hotfix)
    load("mesa", POLICY_FILE + hotfix.replace("passed", "green"))
    assert capsys.readouterr().out.splitlines()[2:] == ["release: version 1", "hotfix: version 2"]
    with pytest.raises(SystemExit, match="Policy hotfix: purpose"):
        load("mesa", POLICY_FILE + hotfix.replace('purpose = "release"', ""))


def test_a_start_that_cannot_work_says_why_in_one_line(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port, dead = taken.getsockname()[1], unanswered.getsockname()[1]
        causes = {
            "WELLKEPT_URL": installation.launch("serve", URL="nowhere"),
            f"port {port}: Address already in use": installation.launch("serve", "--port", str(port)),
            "cannot use the database": installation.launch("worker", DATABASE_URL=f"postgres://127.0.0.1:{dead}/db"),
        }
        for cause, process in causes.items():
            assert cause in refusal(process.wait())


@pytest.mark.long
def test_two_first_commands_at_once_share_one_private_installation(installation):
    for command in [installation.launch("add-user", "mesa", handle, "--print-key") for handle in ("alice", "bob")]:
        assert re.fullmatch(r"wk_\w+\n", command.wait().output)
    assert stat.S_IMODE(installation.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((installation.folder / "secret-key").stat().st_mode) == 0o600


@pytest.mark.long
def test_links_lead_to_the_port_in_use_and_stay_out_of_the_log(service):
    url = service.start(worker=False).url
    link = service.run("add-user", "mesa", "alice").output.strip()
    with httpx.Client(trust_env=False) as browser:
        assert link.startswith(f"{url}/link/")
        assert browser.get(link).status_code == 200
        assert browser.post(link).status_code == 403
        assert browser.get(f"{url}/nowhere?q=heron").status_code == 404
        assert browser.get(re.search(rf"{url}/setup/\S+", service.server.output)[0]).status_code == 200
    log = service.stop().output + service.server.errors
    assert link.rpartition("/")[2] not in log
    assert "heron" not in log


def test_a_chunked_body_is_read_up_to_the_limit(service):
    client = service.start(worker=False).api(service.key())
    record = client.post("/records", content=iter([b'{"purpose": "home", ', b'"text": "Likes figs."}'])).json()
    assert record["text"] == "Likes figs."
    assert client.post("/records", content=iter([b" " * 2**20] * 11)).status_code == 413


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)], ids=["ctrl-c", "kill"])
@pytest.mark.long
def test_the_worker_ends_with_serve(service, ending, status):
    client = service.start().api(service.key())
    record = client.post("/records", json={"purpose": "home", "text": "I live in Leeds."}).json()
    job = client.post("/summaries", json={"purpose": "home", "records": [record["id"]]}).json()["job"]
    eventually(lambda: client.get(f"/jobs/{job}").json()["status"] == "done", "the worker")
    server = service.stop(ending)  # Waits for the worker too.
    assert server.status == status
    assert "Traceback" not in server.errors


@pytest.mark.long
def test_the_demo_keeps_apart_and_can_start_twice(installation):
    stories = []
    for _ in range(2):
        installation.start("--demo", worker=False, DATABASE_URL="not ours", BROKER_URL="not ours")
        greeting = installation.server.until_it_prints("Start with Alice").string
        assert re.findall(rf"\((\w+)\) +{installation.url}/link/", greeting) == ["member", "admin", "staff"]
        stored, recalled, release = map(follow_curl, re.findall("curl .*", greeting))
        assert stored["text"] in recalled["text"]
        assert "The tests of build 41 passed." in release["text"]

        alice = installation.api(re.search(r"wk_\w+", greeting)[0], on_behalf_of="alice")
        stories.append(alice.get("/records", params={"purpose": "release"}).json()["results"])
        *_, earlier = alice.get("/contexts", params={"purpose": "release"}).json()["results"]
        used = alice.get(f"/contexts/{earlier['id']}").json()["records"]
        assert {record["kind"] for record in used if "build 41 passed" in record["text"]} == {"report", "summary"}
        assert installation.stop().status == 0
    assert stories[0] == stories[1]
    assert [path.name for path in installation.folder.iterdir()] == ["demo"]
