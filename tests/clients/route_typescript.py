"""The TypeScript client, installed from its tarball, with an app key."""

import json

from tests.clients import node


class Refused(Exception):
    pass


class Route:
    def __init__(self, live, handle):
        self.options = {"url": live.url, "key": live.key("admin", kind="app"), "person": handle, "purpose": "release"}

    def call(self, method, *arguments):
        asked = json.dumps([self.options, method, arguments])
        outcome = json.loads(node.run("node", "call.mjs", cwd=node.project(), CALL=asked))
        if "error" in outcome:
            raise Refused(outcome["error"], outcome["detail"])
        return outcome["answer"]

    def store(self, text):
        return self.call("remember", text)["id"]

    def correct(self, id, text):
        self.call("correct", id, text)

    def erase(self, id):
        self.call("erase", id)

    def recalled(self, query):
        return self.call("recall", query)["text"]

    def read(self, id):
        try:
            return self.call("get", id)["text"]
        except Refused as refusal:
            if refusal.args[0] != "NotFound":
                raise
            return None
