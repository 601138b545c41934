"""Derives a JSON Schema from a dataclass, and fills the dataclass from JSON."""

import dataclasses
import types
import typing
from typing import Any, Literal

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}


def schema_of(kind: Any, enclosing: tuple[Any, ...] = ()) -> dict[str, Any]:
    """Returns the schema of a type. It raises TypeError for a type that JSON cannot hold."""
    origin = typing.get_origin(kind) or kind
    arguments = typing.get_args(kind)
    if kind is Any:
        return {}
    if origin is Literal:
        return _literal_schema(arguments)
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    if origin is list:
        return {"type": "array", "items": schema_of(arguments[0] if arguments else Any, enclosing)}
    if origin is dict and arguments[:1] in ((), (str,)):
        return {"type": "object", "additionalProperties": schema_of(arguments[1] if arguments else Any, enclosing)}
    if _is_union(kind):
        return _union_schema(arguments, enclosing)
    if dataclasses.is_dataclass(kind):
        return _dataclass_schema(kind, enclosing)
    raise TypeError(f"{kind!r} is not supported; use str, int, float, bool, list, dict, Literal, Any or a dataclass")


def _is_union(kind: Any) -> bool:
    return typing.get_origin(kind) in (typing.Union, types.UnionType)


def _is_container(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or (typing.get_origin(kind) or kind) in (list, dict)


def _literal_schema(values: tuple[Any, ...]) -> dict[str, Any]:
    # The type tells the scheduler how to read an unquoted YAML value, such as 010.
    return {"type": sorted({schema_of(type(value))["type"] for value in values}), "enum": list(values)}


def _union_schema(choices: tuple[Any, ...], enclosing: tuple[Any, ...]) -> dict[str, Any]:
    if sum(map(_is_container, choices)) > 1:
        raise TypeError("a union may have only one list, dict or dataclass")
    if all(choice in SCALARS for choice in choices):
        return {"type": [SCALARS[choice] for choice in choices]}
    return {"anyOf": [schema_of(choice, enclosing) for choice in choices]}


def _dataclass_schema(kind: Any, enclosing: tuple[Any, ...]) -> dict[str, Any]:
    if kind in enclosing:
        raise TypeError(f"{kind.__name__} contains itself; use dict[str, Any] for the nested value")
    hints = typing.get_type_hints(kind)
    properties = {}
    required = []
    for field in dataclasses.fields(kind):
        if not field.init:
            continue
        try:
            # A field's metadata has further keywords, such as minimum or description.
            properties[field.name] = schema_of(hints[field.name], enclosing + (kind,)) | dict(field.metadata)
        except TypeError as error:
            raise TypeError(f"{kind.__name__}.{field.name}: {error}") from None
        if type(field.default) in SCALARS:
            properties[field.name]["default"] = field.default
        elif field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
            required.append(field.name)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def decode(kind: Any, value: Any) -> Any:
    """Converts a JSON value that the host has validated against schema_of(kind)."""
    arguments = typing.get_args(kind)
    if _is_union(kind):
        if isinstance(value, list | dict):
            return decode(next(filter(_is_container, arguments), Any), value)
        return value
    if dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        return kind(**{name: decode(hints[name], item) for name, item in value.items()})
    if isinstance(value, list) and arguments:
        return [decode(arguments[0], item) for item in value]
    if isinstance(value, dict) and arguments:
        return {key: decode(arguments[1], item) for key, item in value.items()}
    if kind in (int, float):
        return kind(value)  # JSON Schema counts 2.0 as an integer, and 2 as a number.
    return value
