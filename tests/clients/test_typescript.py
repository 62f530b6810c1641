"""The TypeScript client. Its own tests are in `typescript/`, and run in Node against `live`."""

import json
import re

import pytest

from tests.clients import node


@pytest.mark.long
@pytest.mark.parametrize("name", ["client", "ai"])
def test_in_node(live, name):
    keys = {"APP_KEY": live.key("root", kind="app"), "AGENT_KEY": live.key("alice", kind="agent")}
    printed = node.run("node", "--test-reporter=tap", f"{name}.test.mjs", cwd=node.project(), URL=live.url, **keys)
    assert re.search(r"# pass [1-9]\d*\n# fail 0\n", printed)


@pytest.mark.long
def test_the_types_hold_and_the_example_runs(live, provider):
    folder = node.project()
    manual = (node.ROOT / "docs/integrations/typescript.md").read_text()
    given = "declare const url: string, key: string, id: string, model: any, messages: any[];\n"
    given += "declare function yourModel(messages: unknown[]): Promise<string>;\n"
    (folder / "manual.mts").write_text(given + "".join(re.findall(r"```ts\n(.*?)```", manual, re.DOTALL)))
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2023"]
    node.run(folder.parent / "node_modules/.bin/tsc", *options, "types.mts", "manual.mts", "ai_sdk.mts", cwd=folder)

    provider.will_say("Noted.")
    addresses = {"WELLKEPT_URL": live.url, "MODEL_URL": provider.endpoints["compatible"]["url"]}
    printed = node.run("node", "ai_sdk.mjs", cwd=folder, WELLKEPT_KEY=live.key("root", kind="app"), **addresses)
    assert f"Context used: {live.url}/contexts/" in printed
    assert "I only cook vegetarian food." in str(provider.requests[1])
    assert [path.name for path in (folder / "node_modules").glob("[!.]*")] == ["wellkept"]


def test_the_build_is_pinned_and_names_no_registry():
    lock = json.loads((node.ROOT / "client/typescript/package-lock.json").read_text())["packages"]
    assert not any("resolved" in package for package in lock.values())
    assert "dependencies" not in lock[""]
    assert all(re.fullmatch(r"[\d.]+", version) for version in lock[""]["devDependencies"].values())
