from importlib import import_module

from django.apps import AppConfig


class GateConfig(AppConfig):
    name = "gate"

    def ready(self) -> None:
        # These add the gate's job and erasers to memoryapp, which must not import it.
        import_module("gate.operations.send")
        import_module("gate.operations.erasers")
