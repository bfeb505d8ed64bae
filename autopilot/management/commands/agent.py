from autopilot.doors.cli.agent import Command

__all__ = ["Command"]
