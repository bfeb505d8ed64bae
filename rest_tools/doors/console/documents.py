"""The first step: giving the document, and changing its overlays."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from autopilot.doors.console.forms import (
    Cards,
    Form,
    code_field,
    file_field,
    secret_field,
    text_field,
    typed_text,
)
from autopilot.doors.console.options import field_for
from autopilot.doors.console.pages import ask_to_confirm, flashing_errors, is_confirmed, page
from autopilot.doors.console.secrets import clean_secret_name, is_set
from autopilot.doors.console.visitors import actor
from autopilot.errors import Conflict, Invalid, TooLarge
from autopilot.options import only
from autopilot.people.actors import Actor
from autopilot.services.secrets import as_if_stored, free_secret_name
from autopilot.setup.secrets import set_secret
from autopilot.text import size_in_words
from rest_tools.apis import remove_document
from rest_tools.documents.fetching import DOCUMENT_KEY_OPTIONS
from rest_tools.documents.importing import IMPORT_OPTIONS, change_overlays, import_address, import_document
from rest_tools.documents.provenance import MAX_OVERLAY_BYTES, read_overlays
from rest_tools.documents.store import find_document, stored_documents
from rest_tools.models import StoredDocument
from rwx.openapi import MAX_DOCUMENT_BYTES

MAX_PASTED_BYTES = 64 << 10


class DocumentForm(Form):
    source = Cards(
        {
            "address": ("Address", ""),
            "paste": ("Paste", ""),
            "file": ("Upload", ""),
            "known": ("Imported", ""),
        },
        label="Where the document comes from",
        initial="address",
    )
    address = text_field(
        "Address of the document, or of the API",
        "This node fetches it. From an API's own address, it looks for the document.",
        example="https://api.example.com/openapi.json",
    )
    secret = secret_field(
        "Token, key or password", "It is stored as a secret, and sent to that origin alone."
    )
    text = code_field("The document", "JSON or YAML, up to 64 KiB.", rows=12, strip=False)
    file = file_field(
        "The document's file",
        f"JSON or YAML, or a ZIP of a document in several files, up to {size_in_words(MAX_DOCUMENT_BYTES)}.",
    )
    hash = text_field("Its hash", "The first six characters are enough.")
    overlay = file_field("Overlay", "It corrects the document, in place of those kept from its last version.")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields |= {each.name: field_for(each) for each in IMPORT_OPTIONS}
        self.fields["secret_env"].label = "The secret's name on this node"
        self.key_fields = [self["secret"], *(self[each.name] for each in DOCUMENT_KEY_OPTIONS)]
        self.other_fields = [
            self[name] for name in ("overlay", "drop_overlays", "allow_ref_origins", "ca_pem")
        ]

    def clean_secret_env(self) -> str:
        return clean_secret_name(self, "secret_env")

    def clean_username_env(self) -> str:
        return clean_secret_name(self, "username_env")

    def document(self, by: Actor) -> StoredDocument:
        typed = self.cleaned_data
        source = typed["source"]
        given = only(typed, IMPORT_OPTIONS) | _uploaded_overlay(typed["overlay"])
        if source == "address" and typed["address"]:
            return _fetch(typed["address"], given, typed["secret"], by)
        hidden = {each.name for each in DOCUMENT_KEY_OPTIONS} | ({"main_file"} if source != "file" else set())
        given = {name: value for name, value in given.items() if name not in hidden}
        if source == "paste" and typed["text"].strip():
            pasted = typed_text(typed["text"]).encode()
            if len(pasted) > MAX_PASTED_BYTES:
                limit = size_in_words(MAX_PASTED_BYTES)
                raise TooLarge(
                    f"A pasted document can be up to {limit}. Upload this one, or give its address."
                )
            return import_document(pasted, given, by=by)
        if source == "file" and typed["file"] is not None:
            return import_document(typed["file"].read(MAX_DOCUMENT_BYTES + 1), given, by=by)
        if source == "known" and typed["hash"]:
            return change_overlays(find_document(typed["hash"]), given, by=by)
        raise Invalid("Give the document first.")


def choose_document(request: HttpRequest) -> HttpResponse:
    form = DocumentForm.of(request)
    if form.is_valid():
        with form.showing_errors():
            return redirect("rest-operations", form.document(actor(request)).hash[:16])
    return page(request, "rest/document.html", {"form": form, "documents": stored_documents()[:20]})


@require_POST
def overlay_document(request: HttpRequest, hash: str) -> HttpResponse:
    stored = find_document(hash)
    with flashing_errors(request):
        dropped = request.POST.getlist("drop")
        given = {"drop_overlays": dropped} if dropped else _uploaded_overlay(request.FILES.get("overlay"))
        if not given:
            raise Invalid("Choose the overlay's file first.")
        stored = change_overlays(stored, given, by=actor(request))
    return redirect(reverse("rest-operations", args=[stored.hash[:16]], query=request.GET or None))


@require_POST
def forget_document(request: HttpRequest, hash: str) -> HttpResponse:
    stored, back = find_document(hash), reverse("rest-document")
    if not is_confirmed(request):
        return ask_to_confirm(
            request,
            f"Delete the document {stored}?",
            ["It can be imported again."],
            button="Delete",
            back=back,
        )
    with flashing_errors(request):
        remove_document(stored, by=actor(request))
        messages.success(request, f"Deleted the document {stored}.")
    return redirect(back)


def _uploaded_overlay(upload: Any) -> dict[str, Any]:
    return {"overlays": read_overlays([(upload.name, upload.read(MAX_OVERLAY_BYTES + 1))])} if upload else {}


def _fetch(address: str, given: dict[str, Any], secret: str, by: Actor) -> StoredDocument:
    """A typed secret is stored once it has worked, and never replaces another."""
    if not secret:
        return import_address(address, given, by=by)
    name = given.get("secret_env") or free_secret_name("document")
    if is_set(name):
        raise Conflict(f"The secret {name} is set already. Give another name, or no token to use that one.")
    storing = set_secret(name, secret, by=by)
    with as_if_stored(storing.secrets):
        stored = import_address(address, given | {"secret_env": name}, by=by)
    storing.apply()
    return stored
