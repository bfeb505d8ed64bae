from autopilot.doors.cli.provider.command import Command

__all__ = ["Command"]
