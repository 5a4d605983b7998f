import json
from typing import Annotated

from typer import Argument, Option


def params(
    key: Annotated[str | None, Argument(metavar="[KEY]", help="One key. Without it, all.")] = None,
    schema: Annotated[bool, Option("--schema", help="Print a JSON Schema, for editors.")] = False,
) -> None:
    """Print each params key's meaning and default."""
    from ppo.config import by_field, manual

    field = key and next(iter(by_field({key.partition(".")[0]: 1})), key)  # Refused as in a file, with its hint.
    print(json.dumps(manual.schema(field), indent=2) if schema else manual.as_text(field))
