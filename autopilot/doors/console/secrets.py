"""Secrets by name. A value goes in, and never comes back."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.doors.console.forms import Form, secret_field, text_field
from autopilot.doors.console.health import health
from autopilot.doors.console.pages import ask_to_confirm, flashing_errors, is_confirmed, page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.visitors import actor
from autopilot.errors import Invalid, NotReady
from autopilot.services import secrets
from autopilot.setup.secrets import remove_secret, set_secret


def clean_secret_name(form: Form, field: str) -> str:
    """For `clean_FIELD`. What is no name may be a value in the wrong field, so it is not shown again."""
    name: str = form.cleaned_data[field]
    try:
        secrets.check_secret_name(name or "unset")
    except Invalid as error:
        form.show_instead(field, "")
        raise ValidationError(error.message) from None
    return name


def is_set(name: str) -> bool:
    try:
        return not secrets.missing_secrets([name])
    except NotReady:
        return False


class SecretForm(Form):
    name = text_field("Name", example="PETS_API_KEY", required=True)
    value = secret_field("Value", "It is never shown again.", required=True)

    def clean_name(self) -> str:
        return clean_secret_name(self, "name")


def secret_list(request: HttpRequest) -> HttpResponse:
    form = SecretForm.of(request, initial={"name": request.GET.get("name", "")})
    if form.is_valid():
        with form.showing_errors():
            storing = set_secret(by=actor(request), **form.cleaned_data)
            carry_out(request, storing, "Store this secret?", request.path)
            messages.success(request, f"Stored `{form.cleaned_data['name']}`.")
            return redirect("secrets")
    users = health().secrets
    try:
        stored, missing = secrets.stored_secret_names(), secrets.missing_secrets(users)
    except NotReady as error:
        return page(request, "console/secrets.html", {"form": form, "problem": error.message})
    rows = [
        {"name": name, "stored": name in stored, "missing": name in missing, "users": users.get(name, [])}
        for name in sorted({*stored, *users})
    ]
    return page(request, "console/secrets.html", {"form": form, "rows": rows})


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    if not is_confirmed(request):
        users = ", ".join(health().secrets.get(name, []))
        effect = f"Calls to {users} will wait until it is set again." if users else "No tool uses it."
        consequences = [effect, "Its value cannot be brought back."]
        back = reverse("secrets")
        return ask_to_confirm(request, f"Remove the secret {name}?", consequences, button="Remove", back=back)
    with flashing_errors(request):
        carry_out(
            request, remove_secret(name, by=actor(request)), f"Remove the secret {name}?", reverse("secrets")
        )
        messages.success(request, f"Removed `{name}`.")
    return redirect("secrets")
