"""From plain values to a settings class, with errors that name the key."""

from pydantic import TypeAdapter, ValidationError

from fairage.core.errors import FairageError


def parsed[Parsed](values: object, kind: type[Parsed], complaint: str, key: str = "") -> Parsed:
    """`key` is where the values came from. Any error starts with `complaint`."""
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place = ".".join(
                str(part) for part in (key, *problem["loc"]) if part not in ("", "[key]")
            )
            message = problem["msg"].replace("Unexpected keyword argument", "Unknown key")
            problems.append(f"{place}: {message}" if place else message)
        raise FairageError("\n  ".join([f"{complaint}:", *problems])) from None
