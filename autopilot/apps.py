from django.apps import AppConfig


class AutopilotConfig(AppConfig):
    name = "autopilot"

    def ready(self) -> None:
        from autopilot.terms_version import changed

        changed.connect(_reconsider_pending)


def _reconsider_pending(**_signal: object) -> None:
    from autopilot.access.rules.verdicts import index_rules
    from autopilot.invocations.admission import reconsider
    from autopilot.models import Invocation

    index_rules()
    reconsider(Invocation.objects.all(), foresee=True)
