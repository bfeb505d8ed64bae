"""Applying an action from a page. A plan that loosens the terms or starts a call is confirmed first."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from autopilot.doors.console.pages import ask_to_confirm
from autopilot.setup.changes import Change
from autopilot.setup.plans import Action, Plan, Report


@dataclass
class Unconfirmed(Exception):
    """Raised for the middleware to ask on a page of its own, or for a form to ask in place."""

    plan: Plan
    question: str
    button: str
    back: str
    is_stale: bool

    @property
    def sections(self) -> dict[str, list[Change]]:
        loosening = [each for each in self.plan.changes if each.loosens]
        others = [each for each in self.plan.changes if not each.loosens]
        return {
            "This loosens the terms": loosening,
            "It also changes" if loosening else "What changes": others,
        }


def carry_out(
    request: HttpRequest,
    action: Action,
    question: str,
    back: str,
    *,
    button: str = "",
    always_ask: bool = False,
) -> Report:
    """An action that has a button of its own is always confirmed."""
    confirmed = request.POST.get("plan")

    def accept(plan: Plan) -> bool:
        return (
            confirmed == plan.id if confirmed else not (button or always_ask or plan.loosens or plan.starts)
        )

    plan = action.apply_if(accept)
    if not plan.applied:
        raise Unconfirmed(plan, question, button or "Confirm", back, is_stale=bool(confirmed))
    return plan.report


def confirmation_page(request: HttpRequest, asked: Unconfirmed) -> HttpResponse:
    return ask_to_confirm(request, asked.question, (), button=asked.button, back=asked.back, asked=asked)
