"""Act a case out through the API: write its records, ask its question, make its correction."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from accounts.errors import Invalid, Problem
from gate.evaluation.cases import SOURCE, Case, CaseCorrection, CaseRecord
from gate.evaluation.sandbox import Sandbox

POLL_SECONDS = 0.1
Json = dict[str, Any]


@dataclass(frozen=True)
class Keys:
    admin: str
    app: str
    source: str


class Stage:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._tenants: dict[bool, Keys] = {}
        self._written: dict[tuple[str, str], Json] = {}

    def arrange(self, case: Case) -> int:
        """Load the policy and the records, and return the policy's version."""
        admin = self._keys().admin
        self._sandbox.call(admin, "PUT", f"/purposes/{case.name}", {"keep_payloads": True})
        policy = case.policy.model_dump(mode="json", exclude_unset=True)
        version: int = self._sandbox.call(admin, "PUT", f"/policies/{case.name}", policy)["version"]
        for name, record in case.records.items():
            try:
                for group in record.readers:
                    self._sandbox.call(self._keys(record.other_tenant).admin, "POST", "/groups", {"name": group})
                self._written[case.name, name] = self._write(record, "/records", self._body(case, record))
            except Problem as problem:
                raise Invalid(f"records.{name}: {problem.detail}") from None
        return version

    def correct(self, case: Case, correction: CaseCorrection) -> None:
        written = self._written[case.name, correction.record]
        body = correction.model_dump(mode="json", include={"text", "value"}, exclude_unset=True)
        body["expected_version"] = written["version"]
        try:
            self._write(case.records[correction.record], f"/records/{written['id']}/corrections", body)
        except Problem as problem:
            raise Invalid(f"correction: {problem.detail}") from None

    def ask(self, case: Case, wish: str, settings: Json, follows: str | None) -> Json:
        """Make an assessment and wait until it is decided or has failed. Its `request` is the one first returned."""
        body = {"policy": case.name, "applies_to": case.applies_to, "question": case.question, "wish": wish}
        body |= settings | {"send": settings["provider"] != "none"} | ({"follows": follows} if follows else {})
        made = latest = self._sandbox.call(self._keys().app, "POST", "/assessments", body, person=case.asker)
        deadline = time.monotonic() + self._sandbox.patience
        while latest["status"] not in ("decided", "failed") and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            latest = self.read(case, f"/assessments/{made['id']}")
        return latest | {"request": made["request"]}

    def read(self, case: Case, path: str) -> Json:
        answer: Json = self._sandbox.call(self._keys().app, "GET", path, person=case.asker)
        return answer

    def _body(self, case: Case, record: CaseRecord) -> Json:
        body = record.model_dump(mode="json", exclude={"by", "other_tenant", "expired", "rests_on"}, exclude_unset=True)
        body |= {"purpose": case.name, "shared": record.by == SOURCE}
        if record.expired:
            body["expires_at"] = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        if parents := [self._written[case.name, name] for name in record.rests_on]:
            body["depends_on"] = [{"id": parent["id"], "version": parent["version"]} for parent in parents]
        return body

    def _write(self, record: CaseRecord, path: str, body: Json) -> Json:
        keys = self._keys(record.other_tenant)
        key, person = (keys.source, None) if record.by == SOURCE else (keys.app, record.by)
        answer: Json = self._sandbox.call(key, "POST", path, body, person=person)
        return answer

    def _keys(self, other_tenant: bool = False) -> Keys:
        if other_tenant not in self._tenants:
            admin = self._sandbox.admin_key("cedar" if other_tenant else "mesa")
            app, source = (
                self._sandbox.call(admin, "POST", "/keys", {"kind": kind, "name": "Evaluation"})["key"]
                for kind in ("app", "source")
            )
            self._tenants[other_tenant] = Keys(admin, app, source)
        return self._tenants[other_tenant]
