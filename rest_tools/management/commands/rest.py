from autopilot.cli import CommandGroup
from rest_tools.cli.apis import ApiActions
from rest_tools.cli.documents import DocumentActions
from rest_tools.cli.sharing import SharingActions
from rest_tools.cli.sign_in import SignInActions


class Command(SignInActions, ApiActions, SharingActions, DocumentActions, CommandGroup):
    help = "Import an OpenAPI document and share its operations as tools."
