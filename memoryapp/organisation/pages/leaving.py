"""Asking what becomes of an admin's app and source keys, before a change ends them."""

from django import forms

from accounts.errors import Invalid
from accounts.keys import hand_over, organisation_keys_of
from accounts.models import Person, Role
from accounts.people import visible_people
from memoryapp.panel.fields import one_of
from memoryapp.panel.page import Visit

END, HAND_TO = "end", "to:"


class KeysQuestion:
    """It adds a field to the form, if the person made any such key."""

    def __init__(self, visit: Visit, form: forms.Form, person: Person) -> None:
        self.visit, self.form = visit, form
        self.keys = list(organisation_keys_of(person).order_by("name"))
        self.names = ", ".join(f"“{key.name}”" for key in self.keys)
        if self.keys:
            admins = visible_people(visit.actor).filter(role=Role.ADMIN, is_active=True).exclude(id=person.id)
            heirs = [(f"{HAND_TO}{admin}", f"Keep them working. {admin} takes them over.") for admin in admins]
            form.fields["keys"] = one_of(
                f"If they stop being an admin, what becomes of the keys that they made: {self.names}?",
                [*heirs, (END, "End them. Whatever uses them stops working at once.")],
                required=False,
                help_text="Anyone who still has a copy of a key can use it for as long as it works.",
            )

    def settle(self) -> None:
        """Act on the answer. Call it in the transaction of the change that would end the keys."""
        answer = self.form.cleaned_data.get("keys")
        if self.keys and not answer:
            raise Invalid(f"This would end {self.names}. Choose what becomes of them.", field="keys")
        if answer and answer != END:
            ids = [key.id for key in self.keys]
            hand_over(actor=self.visit.actor, key_ids=ids, to=answer.removeprefix(HAND_TO), now=self.visit.now)
