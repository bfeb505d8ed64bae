from autopilot.doors.cli.nodes import NodeCommands
from autopilot.models import Role


class Command(NodeCommands):
    help = "Add your own other nodes. They belong to the audience `account`."
    role = Role.DEVICE
