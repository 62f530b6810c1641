"""What the stand-in provider keeps between requests, and what it refuses, as the vendors document them."""

import hashlib
import json
import uuid

THRESHOLD_BETA, ON_DEMAND_BETA = "compact-2026-01-12", "compact-2026-09-04"
MARKS = ("cache_control", "prompt_cache_breakpoint")


class Refusal(Exception):
    def __init__(self, message, code=None, status=400):
        self.body, self.status = {"error": {"type": "invalid_request_error", "message": message, "code": code}}, status


def blocks_of(body):
    """Every content block and item of a request, in the order that the model reads them."""
    opening = body.get("system") or body.get("instructions") or ""
    found = list(opening) if isinstance(opening, list) else [{"text": opening}]
    for turn in body.get("messages") or body.get("input") or []:
        content = turn.get("content")
        found += content if isinstance(content, list) else [turn]
    return found


class State:
    """`summaries` are the texts of the next compactions: the last is repeated. With `long`, a threshold is passed."""

    def __init__(self):
        self.stored, self.issued, self.prefixes = {}, [], set()
        self.summaries, self.long, self.deleting_fails = ["They asked about the build."], False, None
        # What the model was last given, with the stored responses that the request continued.
        self.seen = ""

    def check(self, path, headers, body):
        blocks, betas = blocks_of(body), headers.get("anthropic-beta", "")
        if (previous := body.get("previous_response_id")) and previous not in self.stored:
            raise Refusal("There is no such response.", "previous_response_not_found")
        if any(block.get("citations") for block in blocks) and "format" in body.get("output_config", {}):
            raise Refusal("Citations cannot go with a format.")
        if sum("cache_control" in block for block in blocks) > 4:
            raise Refusal("There are too many breakpoints.")
        if path == "/v1/responses/compact" and body.keys() - {"model", "input", "instructions"}:
            raise Refusal("A compaction does not take that.")
        summaries = [block for block in blocks if block.get("type") == "compaction"]
        if any(block not in self.issued for block in summaries):
            raise Refusal("A compaction was edited.")
        if path == "/v1/messages":
            self._check_betas(body, betas, summaries)
        self.seen = (self.stored[previous]["seen"] if previous else "") + json.dumps(blocks)

    def _check_betas(self, body, betas, summaries):
        edits = body.get("context_management", {}).get("edits", [])
        if "betas" in body or (edits and "compaction" in body):
            raise Refusal("These fields cannot go together.")
        if any(edit["trigger"]["value"] < 50_000 for edit in edits):
            raise Refusal("The trigger is too low.")
        signed = ["signature" in block for block in summaries]
        if ("compaction" in body or any(signed)) and ON_DEMAND_BETA not in betas:
            raise Refusal("The beta header is missing.")
        if (edits or not all(signed)) and not (edits and THRESHOLD_BETA in betas):
            raise Refusal("The beta header or the edit is missing.")
        if summaries and body["messages"][0]["content"][0] != summaries[0]:
            raise Refusal("A compaction comes first.")

    def compaction(self, path, body):
        """Return the fields of a reply that is a compaction and no answer, if this request gets one."""
        if path == "/v1/responses/compact":
            return {"object": "response.compaction", "output": [self._encrypted()]}
        edit = next(iter(body.get("context_management", {}).get("edits", [])), {}) if path == "/v1/messages" else {}
        if "compaction" in body or (self.long and edit.get("instructions") and edit["pause_after_compaction"]):
            text = self.summaries.pop(0) if len(self.summaries) > 1 else self.summaries[0]
            proof = {"signature" if "compaction" in body else "encrypted_content": uuid.uuid4().hex}
            self.issued.append({"type": "compaction", "content": text} | proof)
            return {"stop_reason": "compaction", "content": [self.issued[-1]]}
        return None

    def _encrypted(self):
        self.issued.append({"type": "compaction", "id": "cmp_1", "encrypted_content": uuid.uuid4().hex})
        return self.issued[-1]

    def finish(self, path, body, raw):
        """Store, compact and cache as the request asked."""
        cached = self._cached(body)
        if path == "/v1/messages" and cached:
            raw["usage"] |= {"input_tokens": 120 - cached, "cache_read_input_tokens": cached}
        if path == "/v1/responses":
            raw["usage"]["input_tokens_details"]["cached_tokens"] = cached
            if self.long and body.get("context_management"):
                raw["output"].insert(0, self._encrypted())
            if body.get("store", True):
                raw |= {"id": f"resp_{uuid.uuid4().hex}", "metadata": body.get("metadata", {})}
                self.stored[raw["id"]] = raw | {"seen": self.seen}

    def _cached(self, body):
        """Count ten tokens for each block of the longest marked prefix that was sent before."""
        digest, hit = hashlib.sha256(body.get("prompt_cache_key", "").encode()), 0
        for count, block in enumerate(blocks_of(body), 1):
            digest.update(json.dumps({name: value for name, value in block.items() if name not in MARKS}).encode())
            hit = count if digest.digest() in self.prefixes else hit
            if block.keys() & set(MARKS):
                self.prefixes.add(digest.digest())
        return min(10 * hit, 100)

    def stored_response(self, method, response_id):
        if self.deleting_fails:
            raise Refusal("Not now.", status=self.deleting_fails)
        if response_id not in self.stored:
            raise Refusal("There is no such response.", status=404)
        return self.stored.pop(response_id) if method == "DELETE" else self.stored[response_id]
