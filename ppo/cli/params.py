"""The flags of `ppo params`."""

import json
from typing import Annotated

from typer import Argument, Option


def params(
    key: Annotated[str | None, Argument(metavar="[KEY]", help="One key. Without it, all.")] = None,
    schema: Annotated[bool, Option("--schema", help="Print a JSON Schema, for editors.")] = False,
) -> None:
    """Print each params key's meaning and default."""
    from ppo.config import manual

    field = _field_of(key) if key else key
    if schema:
        print(json.dumps(manual.schema(field), indent=2))
    else:
        print(manual.as_text(field))


def _field_of(key: str) -> str:
    """The field of `Config` that a key names, however it is spelled. What follows a dot is left off.

    The key is read as if it stood in a params file, so an unknown one is refused with the same hint.
    """
    from ppo.config import by_field

    whole_key = key.partition(".")[0]
    any_value = 1
    fields = list(by_field({whole_key: any_value}))
    if not fields:  # A params file may have this entry, but it is no param.
        return key
    return fields[0]
