from autopilot.doors.cli import CommandGroup
from autopilot.doors.cli.provider.backends import BackendActions
from autopilot.doors.cli.provider.grants import GrantActions
from autopilot.doors.cli.provider.policies import PolicyActions
from autopilot.doors.cli.provider.queue import QueueActions
from autopilot.doors.cli.provider.secrets import SecretActions
from autopilot.doors.cli.sign_in import SignInActions


class Command(
    SignInActions, BackendActions, SecretActions, GrantActions, QueueActions, PolicyActions, CommandGroup
):
    help = "Set the terms of your tools, and answer the requests that wait for you."
