from django.urls import path

from autopilot.doors.api import backends, decisions, identities, invocations, node, policies, tools
from autopilot.doors.api.document import Document

urlpatterns = [
    path("openapi.json", Document.as_view()),
    path("tools", tools.Tools.as_view()),
    path("tools/<str:name>", tools.OneTool.as_view()),
    path("invocations", invocations.Invocations.as_view()),
    path("invocations/<str:id>", invocations.OneInvocation.as_view()),
    path("invocations/<str:id>/cancel", invocations.Cancel.as_view()),
    path("invocations/<str:id>/file", invocations.File.as_view()),
    path("invocations/<str:id>/receipt", invocations.Receipt.as_view()),
    path("invocations/<str:id>/run", decisions.Run.as_view()),
    path("invocations/<str:id>/decline", decisions.Decline.as_view()),
    path("invocations/<str:id>/provider-respond", decisions.Respond.as_view()),
    path("queue", decisions.Queue.as_view()),
    path("capabilities", policies.Capabilities.as_view()),
    path("capabilities/<str:name>", policies.OneCapability.as_view()),
    path("capabilities/<str:name>/policy", policies.Policy.as_view()),
    path("capabilities/<str:name>/grants", policies.Grants.as_view()),
    path("capabilities/<str:name>/revocations", policies.Revocations.as_view()),
    path("mcp/listings", backends.McpListings.as_view()),
    path("mcp/servers", backends.McpServers.as_view()),
    path("models", backends.Models.as_view()),
    path("secrets", policies.Secrets.as_view()),
    path("secrets/<str:name>", policies.OneSecret.as_view()),
    path("audit", policies.Audit.as_view()),
    path("agents", identities.Agents.as_view()),
    path("agents/<str:name>", identities.OneAgent.as_view()),
    path("agents/<str:name>/token", identities.AgentToken.as_view()),
    path("node", node.ThisNode.as_view()),
    path("setup", node.SetupFiles.as_view()),
    path("nodes", identities.Nodes.as_view()),
    path("nodes/<str:name>", identities.OneNode.as_view()),
    path("nodes/<str:name>/offers", identities.Offers.as_view()),
]
