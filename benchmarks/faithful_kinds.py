"""The known kinds of disagreement between openapi-core and us. docs/requests.md explains each."""

_SET_WHEN_SENDING = ("authorization", "accept", "accept-encoding", "content-type", "content-length", "host")


def kind_of(fault, operation, request):
    """The kind of one fault that the judge found, or None."""
    error, keyword, message = fault["error"], fault.get("keyword"), fault.get("message", "")
    parameter = next((each for each in operation.parameters if each.name == fault.get("parameter")), None)
    sent_as = "" if parameter else dict(request.headers).get("Content-Type", "")
    is_form = "urlencoded" in sent_as or sent_as.startswith("multipart/")
    kinds = {
        "a header that is added on sending": error == "MissingRequiredParameter"
        and parameter.name.lower() in _SET_WHEN_SENDING,
        "the document's default breaks its own schema": fault.get("is_default"),
        "the document's enum contradicts its type": fault.get("is_mistyped"),
        "two placeholders side by side": "}{" in operation.path and fault.get("is_empty"),
        "a required form with no field set": error == "MissingRequiredRequestBody" and request.body == b"",
        "readOnly on what is no property": fault.get("is_read_only") and not fault["is_property"],
        "the judge misses readOnly behind a $ref": fault.get("lacks_referenced_read_only"),
        "a query in the path template": error == "PathNotFound" and "?" in operation.path,
        "alternatives that overlap": keyword == "oneOf" and "valid under each" in message,
        "a format, which we do not check": keyword == "format",
        "the judge misreads multipart fields": sent_as.startswith("multipart/")
        and keyword is not None
        and (fault["is_text"] or fault["is_empty"]),
        "the judge cannot read the style": (parameter is not None or is_form)
        and (error == "NotSeen" or message.startswith("ValueError: not a"))
        and (is_form or _has_objects(parameter, request)),
        "a body that we pass on as text": bool(sent_as)
        and "json" not in sent_as
        and (not is_form or fault.get("is_empty")),
        "the judge crashed": error == "Crash",
    }
    return next((kind for kind, applies in kinds.items() if applies), None)


def _has_objects(parameter, request):
    spread = parameter.explode and parameter.location == "query"
    return parameter.style == "deepObject" or spread
