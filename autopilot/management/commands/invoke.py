from autopilot.doors.cli.invoke import Command

__all__ = ["Command"]
