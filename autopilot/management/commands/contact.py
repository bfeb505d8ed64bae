from autopilot.doors.cli.nodes import NodeCommands
from autopilot.models import Role


class Command(NodeCommands):
    help = "Add other people's nodes, and see what they offer."
    role = Role.CONTACT
