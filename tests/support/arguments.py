"""Valid arguments for any operation, made from its request model."""

import json

from signet_mcp.errors import SignetError
from signet_mcp.schema import parse_request

# For a text argument that must have some other form.
FORMS = ("2026-03-01", "/nonexistent", "word", "0" * 64)


def arguments_for(request, texts):
    """For each text: the required arguments alone, and with each optional one, where valid."""
    schema = request.model_json_schema()
    fields, required, seen = schema.get("properties", {}), schema.get("required", []), set()
    choices = [required, *([*required, name] for name in fields if name not in required), fields]
    for text in texts:
        for names in choices:
            arguments = _valid(request, schema, names, text)
            if arguments is not None and (key := json.dumps(arguments)) not in seen:
                seen.add(key)
                yield arguments
    assert seen, f"No valid {request.__name__} could be made. Add a form that fits to FORMS."


def _valid(request, schema, names, text):
    """An argument that is refused by name is tried in each other form."""
    forms = dict.fromkeys(names, 0)
    while all(form <= len(FORMS) for form in forms.values()):
        arguments = {
            name: _example(schema["properties"][name], schema, (text, *FORMS)[form])
            for name, form in forms.items()
        }
        try:
            parse_request(request, arguments)
        except SignetError as error:
            if not (refused := [name for name in names if f"`{name}" in str(error)]):
                return None
            forms[refused[0]] += 1
        else:
            return arguments
    return None


def _example(field, schema, text):
    if "$ref" in field:
        field = schema["$defs"][field["$ref"].rpartition("/")[2]]
    if choices := field.get("anyOf") or field.get("oneOf"):
        return _example(choices[0], schema, text)
    if "enum" in field or "const" in field:
        return field.get("enum", [field.get("const")])[-1]
    match field.get("type"):
        case "boolean":
            return not field.get("default")
        case "integer" | "number":
            return min(field.get("maximum", 1), max(field.get("minimum", 1), 1))
        case "array" if "prefixItems" in field:
            return [_example(each, schema, text) for each in field["prefixItems"]]
        case "array":
            return [_example(field.get("items", {}), schema, text)]
        case "object" if "properties" in field:
            required = field.get("required", [])
            return {name: _example(field["properties"][name], schema, text) for name in required}
        case "object":
            values = field.get("additionalProperties")
            return {text: _example(values if isinstance(values, dict) else {}, schema, text)}
    return text
