from functools import partial

from django.apps import AppConfig


class GateConfig(AppConfig):
    name = "gate"

    def ready(self) -> None:
        """Give memoryapp, which must not import the gate, the gate's job, erasers, retention, words and menu items."""
        from gate.assessments import erasers
        from gate.policies.queries import check_may_use_gate
        from gate.wording import TERMS
        from memoryapp.home.menu import MenuItem, add_after
        from memoryapp.jobs import worker
        from memoryapp.panel import wording
        from memoryapp.panel.page import permits
        from memoryapp.retention import enforce

        worker.HANDLERS["assess"] = "gate.assessments.send.send"
        enforce.WITH_QUERIES.append(erasers.expire_questions)
        wording.add(TERMS)
        add_after(
            "contexts", MenuItem("Memory", "Decisions", "decisions", "scales", partial(permits, check_may_use_gate))
        )
        add_after("purposes", MenuItem("Admin", "Policies", "policies", "shield", lambda actor: actor.is_admin))
