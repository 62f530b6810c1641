"""The whole machine, and the two ways to run it: at random from a seed, or along steps that are written down."""

import os

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, run_state_machine_as_test

from tests.promises.machine.chatting import Chatting
from tests.promises.machine.forgetting import Forgetting
from tests.promises.machine.late_work import LateWork
from tests.promises.machine.world import PEOPLE

SEEDS = int(os.environ.get("WELLKEPT_MACHINE_SEEDS") or 1)
RUNS, STEPS = 3, 30


class Machine(Chatting, Forgetting, LateWork):
    """Each base class holds the rules of one topic."""

    @initialize(varied=st.integers(0, 99).filter(bool))
    def begin(self, varied=1):
        """Every run starts with some of everything, so that its few steps go on changing things.

        Hypothesis would first try the simplest run, which repeats one rule. It cannot draw `varied` for that one.
        """
        self.set_groups("alice", ("red",))
        self.share(("red",))
        for who in reversed(PEOPLE):
            self.write(who)
            self.derive(who, [0, 1])
            self.keep_context(who)
        self.ask_for_summary("alice", [0])
        self.correct(0, agent=True)
        self.chat("alice", back=0)


def search(clock, number):
    """Shrinking is off, as each try costs seconds. A failure prints its steps, which `replay` can take."""
    options = settings(
        max_examples=RUNS,
        stateful_step_count=STEPS,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: Machine(clock)), settings=options)


def replay(clock, steps):
    """Each step is a rule's name and its arguments."""
    machine = Machine(clock)
    for name, arguments in [("begin", {}), *steps]:
        getattr(machine, name)(**arguments)
        machine.recall_gives_exactly_what_is_usable()
        machine.erased_words_are_in_no_table()
        machine.a_restatement_is_given_only_while_its_note_is()
        machine.history_holds_no_turn_that_was_taken_back()
