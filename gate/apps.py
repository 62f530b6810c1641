from django.apps import AppConfig


class GateConfig(AppConfig):
    name = "gate"

    def ready(self) -> None:
        """Give memoryapp, which must not import the gate, the gate's job, erasers and retention."""
        from gate.assessments import erasers
        from memoryapp.jobs import worker
        from memoryapp.retention import enforce

        worker.HANDLERS["assess"] = "gate.assessments.send.send"
        enforce.WITH_QUERIES.append(erasers.expire_questions)
