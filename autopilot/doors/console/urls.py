from django.urls import URLPattern, path

from autopilot.doors.console import (
    agents,
    consent,
    dashboard,
    grants,
    history,
    invocations,
    nodes,
    preferences,
    queue,
    secrets,
    service_sign_in,
    services,
    setup,
    terms,
    tools,
)
from autopilot.doors.console.provide import choice, mcp, model
from autopilot.models import Role


def _node_routes(role: Role) -> list[URLPattern]:
    return [
        path(f"{role}s/", nodes.node_list, {"role": role}, name=f"{role}s"),
        path(f"{role}s/<slug:id>/", nodes.offers, {"role": role}),
        path(f"{role}s/<slug:id>/remove/", nodes.remove, {"role": role}),
    ]


urlpatterns = [
    path("", dashboard.dashboard, name="dashboard"),
    path("pulse/", dashboard.pulse),
    path("queue/", queue.queue_page, name="queue"),
    path("invocations/", history.history, name="history"),
    path("invocations/<slug:id>/", invocations.invocation_page, name="invocation"),
    path("invocations/<slug:id>/run/", invocations.run, name="run"),
    path("invocations/<slug:id>/decline/", invocations.decline, name="decline"),
    path("invocations/<slug:id>/cancel/", invocations.cancel, name="cancel"),
    path("invocations/<slug:id>/respond/", invocations.respond, name="respond"),
    path("invocations/<slug:id>/grant/", grants.admit, name="admit"),
    path("invocations/<slug:id>/download/<slug:name>/", invocations.part, name="download"),
    path("provide/", choice.choose, name="provide"),
    path("provide/mcp/", mcp.provide_mcp, name="provide-mcp"),
    path("provide/model/", model.provide_model, name="provide-model"),
    path("tools/", services.service_list, name="services"),
    path("tools/<slug:name>/", tools.tool_page, name="tool"),
    path("apis/<slug:name>/", services.service_page, name="service"),
    path("apis/<slug:name>/terms/", terms.edit_terms, name="terms"),
    path("apis/<slug:name>/grants/", services.service_grants, name="service-grants"),
    path("apis/<slug:name>/grant/", grants.give, name="grant"),
    path("apis/<slug:name>/revoke/", grants.bar_holder, name="revoke"),
    path("apis/<slug:name>/remove/", services.remove, name="remove-tools"),
    path("apis/<slug:name>/disconnect/", services.disconnect, name="disconnect"),
    path("apis/<slug:name>/sign-in/", service_sign_in.sign_in, name="service-sign-in"),
    path("oauth/callback", service_sign_in.callback, name="oauth-callback"),
    path("consent/", consent.consent, name="consent"),
    path("agents/", agents.agent_list, name="agents"),
    path("agents/<slug:id>/", agents.agent_page, name="agent"),
    path("agents/<slug:id>/rotate/", agents.rotate, name="rotate-agent"),
    path("agents/<slug:id>/remove/", agents.remove, name="remove-agent"),
    *_node_routes(Role.CONTACT),
    *_node_routes(Role.DEVICE),
    path("secrets/", secrets.secret_list, name="secrets"),
    path("secrets/<str:name>/remove/", secrets.remove, name="remove-secret"),
    path("audit/", history.audit_trail, name="audit"),
    path("settings/", preferences.settings_page, name="settings"),
    path("settings/notifications/", preferences.set_webhook),
    path("settings/notifications/test/", preferences.try_webhook, name="try-webhook"),
    path("settings/notifications/off/", preferences.remove_webhook, name="remove-webhook"),
    path("settings/setup/", setup.setup_page, name="setup"),
    path("settings/setup/export/", setup.export, name="export"),
    path("settings/name/", preferences.rename, name="rename"),
    path("settings/retention/", preferences.set_retention, name="retention"),
]
