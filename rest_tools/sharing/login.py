"""The request with which the node logs in to an API, as its document describes it."""

import re

from autopilot.errors import Invalid, NotFound
from autopilot.net import check_url
from autopilot.schemas import read_json
from autopilot.services.connection import Connection, looks_like_credential, plain_credential
from autopilot.services.oauth.answers import FORM
from autopilot.services.oauth.choosing import with_sign_in
from autopilot.services.oauth.client import LOGIN, OAuthClient
from rest_tools.documents.names import OperationNames
from rwx.openapi import Document, Operation

_JSON = "application/json"


def login_operation(document: Document, name: str) -> Operation:
    """Documents often leave the login out, so a method and a path need not be in there."""
    try:
        key = OperationNames({each.key: [each.operation_id] for each in document.operations}).find(name)
    except NotFound:
        if not (spelled := re.fullmatch(r"(GET|POST|PUT) +(/[!-~]*)", name.strip(), re.IGNORECASE)):
            raise
        return Operation(spelled[1].upper(), spelled[2])
    operation = document.operation(key)
    assert operation is not None, "its name was found"
    return operation


def login_client(document: Document, connection: Connection, api: str) -> OAuthClient:
    auth = connection.auth
    operation = login_operation(document, auth.login)
    url = auth.token_url or f"{connection.server}/{operation.path.lstrip('/')}"
    check_url(url, connection.reach)
    given = {**auth.login_fields, **auth.login_secrets}
    places = {each.name: each.location for each in operation.parameters if each.name in given}
    for name in re.findall(r"\{(.*?)\}", url):
        if name not in given:
            raise Invalid(f"the login's address has a variable {name}. Give it with --login-field.")
        places[name] = "path"
    _check_fields(connection)
    declared = (
        [each.media_type.partition(";")[0].strip() for each in operation.body.contents]
        if operation.body
        else []
    )
    media_type = next((each for each in (_JSON, FORM, "multipart/form-data") if each in declared), _JSON)
    login = {"method": operation.method, "media_type": media_type, "places": places}
    return with_sign_in(OAuthClient("", api, "", LOGIN, "", url, url, {}, login=login), connection)


def _check_fields(connection: Connection) -> None:
    auth = connection.auth
    for name in filter(looks_like_credential, auth.login_fields):
        raise plain_credential(name, "--login-secret")
    names = [name.removesuffix(":") for name in (*auth.login_fields, *auth.login_secrets)]
    for name in names:
        if sum(f"{other}.".startswith(f"{name}.") for other in names) > 1:
            raise Invalid(f"the login's field {name} is given twice, or with fields inside it.")
    for name in filter(lambda name: name.endswith(":"), (*auth.login_fields, *auth.login_secrets)):
        read_json(auth.login_fields.get(name, ""), what=f"the login's field {name[:-1]}")
