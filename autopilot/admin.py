"""Django's admin, for looking only: a change there would go round the signatures and the audit trail."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse

from autopilot.doors.console.markup import spell_out_hidden
from autopilot.models import AuditEntry, Capability, Grant, Identity, Invocation, Revision, Service
from autopilot.models.sign_ins import SignIn
from autopilot.services.credentials import without_plain_keys


class RecordsSite(admin.AdminSite):
    site_header = site_title = "BNW records"
    index_title = "Read-only"
    final_catch_all_view = False

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        """The admin's own form would be a second, unthrottled way to guess the password."""
        return HttpResponseRedirect("/sign-in/?next=/admin/")

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        return HttpResponseRedirect("/settings/password/")

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def spelled_out(*arguments: Any, **options: Any) -> Any:
            response = view(*arguments, **options)
            if isinstance(response, TemplateResponse):
                response.content = spell_out_hidden(response.rendered_content)
            return response

        return super().admin_view(spelled_out, cacheable)


site = RecordsSite()


class ReadOnly(admin.ModelAdmin):  # type: ignore[type-arg]
    """Shows the `fields` that a subclass names and no other, so a new column is hidden until it is listed."""

    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    large: tuple[str, ...] = ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup.partition("__")[0] in self.list_filter  # A filter would tell of a hidden column.

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        # Django's wraps this in a transaction, which on SQLite would take the lock for writing.
        shown: HttpResponse = self._changeform_view(request, object_id, form_url, extra_context)  # type: ignore[attr-defined]
        return shown

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        return HttpResponse(status=403)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).defer(*self.large)


@admin.register(Service, site=site)
class ServiceAdmin(ReadOnly):
    list_display = ("name", "kind", "created_at")
    fields = (*list_display, "shown_settings")

    @admin.display(description="Settings")
    def shown_settings(self, service: Service) -> str:
        return json.dumps(without_plain_keys(service.settings), ensure_ascii=False)


@admin.register(Capability, site=site)
class CapabilityAdmin(ReadOnly):
    list_display = ("tool", "service", "operation", "mode", "auto_up_to", "audience", "removed_at")
    list_select_related = ("service",)
    list_filter = ("mode", "audience")
    search_fields = ("tool", "operation")
    fields = (
        "id",
        *list_display,
        "revision",
        "max_concurrent",
        "max_per_hour",
        "max_total_per_hour",
        "timeout",
    )


@admin.register(Revision, site=site)
class RevisionAdmin(ReadOnly):
    list_display = ("capability", "number", "letter", "marker", "confirmed", "created_at")
    list_select_related = ("capability",)
    search_fields = ("capability__tool",)
    fields = ("id", *list_display, "summary", "letter_reason", "shown_config", "descriptor", "input_schema")
    large = ("descriptor", "input_schema")

    @admin.display(description="Config")
    def shown_config(self, revision: Revision) -> str:
        return json.dumps(without_plain_keys(revision.config), ensure_ascii=False)


@admin.register(Grant, site=site)
class GrantAdmin(ReadOnly):
    list_display = ("capability", "holder", "by_hand", "ask", "expires_at")
    list_select_related = ("capability", "holder")
    fields = (*list_display, "granted_at", "envelope", "revocation")


@admin.register(Identity, site=site)
class IdentityAdmin(ReadOnly):
    list_display = ("__str__", "role", "id", "url", "removed_at")
    list_filter = ("role",)
    fields = ("id", "name", "role", "url", "created_at", "removed_at", "card")


@admin.register(Invocation, site=site)
class InvocationAdmin(ReadOnly):
    list_display = ("id", "tool", "requester", "state", "created_at")
    list_select_related = ("requester",)
    list_filter = ("state",)
    ordering = ("-created_at",)
    fields = (
        *list_display,
        "waiting_for",
        "error_code",
        "status",
        "revision",
        "decided_by",
        "started_at",
        "finished_at",
        "envelope",
        "grant",
        "result",
    )
    large = ("sealed_input", "sealed_answer")


@admin.register(AuditEntry, site=site)
class AuditEntryAdmin(ReadOnly):
    list_display = ("at", "actor", "action", "subject")
    fields = (*list_display, "detail")


@admin.register(SignIn, site=site)
class SignInAdmin(ReadOnly):
    list_display = ("service", "expires_at", "refreshable", "refusal")
    list_select_related = ("service",)
    fields = (*list_display, "scopes")
