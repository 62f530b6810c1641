"""For admins: the name and logo that each application's customers see. And the logo itself, for anyone."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from accounts.inputs import parse
from memoryapp.branding import brands
from memoryapp.branding.inputs import NewBrand
from memoryapp.branding.logos import MOST_BYTES
from memoryapp.common.paging import paginate
from memoryapp.models import Brand
from memoryapp.panel.page import Visit, explaining, page


class BrandForm(forms.Form):
    name = forms.CharField(label="Name", required=False, help_text="With none, the name and logo are Wellkept’s own.")
    logo = forms.FileField(
        label="Logo",
        required=False,
        widget=forms.FileInput({"accept": "image/png,image/jpeg,image/webp,image/gif"}),
        help_text=f"A PNG, JPEG, WebP or GIF of at most {MOST_BYTES // 1000} kB. It stands beside the name.",
    )
    without_logo = forms.BooleanField(label="Remove the present logo", required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("logo") and self.cleaned_data.get("name") == "":
            self.add_error("name", "Give a name to go with the logo.")


@page(admin=True)
def branding(visit: Visit) -> HttpResponse:
    keys = paginate(brands.app_keys(visit.actor), visit.paging())
    found = {row.key_id: row for row in Brand.objects.filter(key__in=keys.items)}
    return visit.show("branding/branding", found=keys.map(lambda shown: [(key, found.get(key.id)) for key in shown]))


@page("GET", "POST", admin=True)
def brand(visit: Visit, key_id: UUID) -> HttpResponse:
    actor = visit.actor
    key, present = brands.get_app_key(actor, key_id), brands.find_brand(actor, key_id)
    form = visit.form(BrandForm, initial={"name": present.name if present else ""})
    if not (present and present.logo):
        del form.fields["without_logo"]
    if form.is_valid():
        typed = form.cleaned_data
        if not typed["name"]:
            brands.remove_brand(actor=actor, key_id=key_id)
            return visit.done("Its customers see Wellkept’s own name and logo.", "branding")
        with explaining(form):
            name = parse(NewBrand, {"name": typed["name"]}).name
            picture = typed["logo"].read(MOST_BYTES + 1) if typed["logo"] else None
            brands.put_brand(
                actor=actor, key_id=key_id, name=name, logo=picture, keep_logo=not typed.get("without_logo")
            )
            return visit.done("Saved.", "branding")
    return visit.show("form", title=f"Name and logo for {key.name}", form=form, action="Save", back="panel:branding")


@require_safe
def logo(request: HttpRequest, brand_id: UUID) -> HttpResponse:
    """Serve a logo with no sign-in, since a link's first page shows it."""
    found = get_object_or_404(Brand, id=brand_id, logo__isnull=False, key__revoked_at=None)
    return HttpResponse(bytes(found.logo or b""), content_type="image/png")
