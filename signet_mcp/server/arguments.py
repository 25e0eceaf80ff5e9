"""Reading a tool's arguments as the model meant them.

Models send a blank for an argument that they mean to leave out, and under strict decoding they
must send something for every property.
"""

from typing import Any

Schema = dict[str, Any]

# Offered in each optional choice that has no default, so that there is a way not to choose.
ANY = "any"
PLACEHOLDERS = ("none", "null")
# Free text, where "null" may be just what the user asked about.
PROSE = ("content", "query", "value", "old_value", "text")
# Gemini CLI adds this to every tool by itself.
HARNESS_ARGUMENTS = ("wait_for_previous",)


def without_placeholders(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    properties, required = schema.get("properties", {}), schema.get("required", ())
    # A client that could leave a property out, or send null, means its `[]`, `0` and `false`.
    is_filled = all(arguments.get(name) is not None for name in properties)
    meant = {}
    for name, given in arguments.items():
        if name in properties:
            value = _within(given, properties[name])
            if name in required or not _is_placeholder(name, given, properties[name], is_filled):
                meant[name] = value
        elif name not in HARNESS_ARGUMENTS:
            meant[name] = given
    return meant


def _within(value: Any, schema: Schema) -> Any:
    if isinstance(value, dict) and "properties" in schema:
        return without_placeholders(value, schema)
    if isinstance(value, list):
        return [_within(item, schema.get("items", {})) for item in value]
    return value


def _is_placeholder(name: str, value: Any, schema: Schema, is_filled: bool) -> bool:
    if isinstance(value, str):
        word = value.strip().lower()
        if "enum" in schema:
            return word in ("", *PLACEHOLDERS, ANY) and (word == ANY or word not in schema["enum"])
        if is_filled:
            return word in ("", *PLACEHOLDERS, ANY, "[]")
        return not word or (word in PLACEHOLDERS and name not in PROSE)
    if isinstance(value, list) and value:
        return all(_is_blank(item, is_filled) for item in value)
    if value is False and schema.get("default"):
        return False
    return is_filled and not value


def _is_blank(item: Any, is_filled: bool) -> bool:
    if isinstance(item, dict):
        return bool(item) and all(_is_blank(each, is_filled) for each in item.values())
    blanks = ("", *PLACEHOLDERS) if is_filled else ("",)
    return isinstance(item, str) and item.strip().lower() in blanks
