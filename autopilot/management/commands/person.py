from autopilot.doors.cli.person import Command

__all__ = ["Command"]
