from functools import partial

from django.apps import AppConfig


class GateConfig(AppConfig):
    name = "gate"

    def ready(self) -> None:
        """Give memoryapp, which must not import the gate, its job, erasers, ledger, retention, words and menu."""
        from gate.assessments import erasers, stored
        from gate.models import Action, Authorization, Policy, Result
        from gate.policies.publish import LOST_POLICY
        from gate.policies.queries import check_may_use_gate
        from gate.wording import TERMS
        from memoryapp.home.menu import MenuItem, add_after
        from memoryapp.jobs import worker
        from memoryapp.ledger.rows import TABLES, Kept
        from memoryapp.panel import wording
        from memoryapp.panel.page import permits
        from memoryapp.retention import enforce

        worker.HANDLERS["assess"] = "gate.assessments.send.send"
        enforce.WITH_QUERIES.append(erasers.expire_questions)
        enforce.WITH_PAYLOADS.append(erasers.expire_payloads)
        worker.CHORES.append(stored.delete_due)
        TABLES[Action] = Kept(codes=["tool"])
        TABLES[Authorization] = Kept(blanks={"checks": []})
        TABLES[Result] = Kept()
        TABLES[Policy] = Kept(codes=["name", "purpose"], blanks=LOST_POLICY)
        wording.add(TERMS)
        add_after(
            "contexts", MenuItem("Memory", "Decisions", "decisions", "scales", partial(permits, check_may_use_gate))
        )
        add_after("purposes", MenuItem("Admin", "Policies", "policies", "shield", lambda actor: actor.is_admin))
