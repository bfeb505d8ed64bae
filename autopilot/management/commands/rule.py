from autopilot.doors.cli.rule import Command

__all__ = ["Command"]
