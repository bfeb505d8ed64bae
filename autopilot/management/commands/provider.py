from autopilot.cli import CommandGroup
from autopilot.management.provider.backends import BackendActions
from autopilot.management.provider.grants import GrantActions
from autopilot.management.provider.policies import PolicyActions
from autopilot.management.provider.queue import QueueActions
from autopilot.management.provider.secrets import SecretActions


class Command(BackendActions, SecretActions, GrantActions, QueueActions, PolicyActions, CommandGroup):
    help = "Set the terms of your tools, and answer the requests that wait for you."
