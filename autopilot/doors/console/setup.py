"""Exporting the node's set-up, and applying one."""

import io
import zipfile
import zlib
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from autopilot.doors.console.forms import Form, file_field
from autopilot.doors.console.options import field_for
from autopilot.doors.console.pages import download, page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.visitors import actor
from autopilot.errors import Invalid
from autopilot.setup.applying import PRUNE, apply_setup
from autopilot.setup.exporting import SETUP_FILE, export_setup
from autopilot.setup.reading import MAX_SETUP_BYTES
from autopilot.text import shorten
from rwx.openapi import MAX_DOCUMENT_BYTES


class SetupForm(Form):
    file = file_field("Set-up", "A ZIP with bnw.yaml and its documents, or a bnw.yaml that names none.")
    prune = field_for(PRUNE)


def setup_page(request: HttpRequest) -> HttpResponse:
    form = SetupForm.of(request)
    if form.is_valid():
        with form.showing_errors():
            if (upload := form.cleaned_data["file"]) is None:
                raise Invalid("Choose a file.")
            setup = apply_setup(
                SETUP_FILE, partial(_read, upload), prune=form.cleaned_data["prune"], by=actor(request)
            )
            report = carry_out(request, setup, "Apply this set-up?", request.path, button="Apply it")
            messages.success(request, " ".join(["Applied the set-up.", *report["needs"]]))
            return redirect("services")
    return page(request, "console/setup.html", {"form": form})


@require_safe
def export(request: HttpRequest) -> HttpResponse:
    exported, packed = export_setup(by=actor(request)), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in exported.files.items():
            archive.writestr(name, content)
    for note in exported.notes:
        messages.error(request, note)
    return download(packed.getvalue(), "bnw-setup.zip")


def _read(upload: IO[bytes], name: str) -> bytes:
    if not zipfile.is_zipfile(upload):
        if name != SETUP_FILE:
            raise Invalid(f"{shorten(name, 200)} was not uploaded. Upload a ZIP that holds it too.")
        upload.seek(0)
        return upload.read(MAX_SETUP_BYTES + 1)
    try:
        with zipfile.ZipFile(upload) as archive:
            # People often pack the folder, and not what is in it.
            main = min(
                (each for each in map(PurePosixPath, archive.namelist()) if each.name == SETUP_FILE),
                key=lambda each: len(each.parts),
            )
            with archive.open(str(main.parent / name)) as file:
                return file.read(MAX_DOCUMENT_BYTES + 1)
    except (KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise Invalid(f"The ZIP has no readable {shorten(name, 200)}.") from None
