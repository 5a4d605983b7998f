"""The flags of `ppo check`."""

from typing import Annotated

from typer import Argument, Option


def check(
    params: Annotated[str, Argument(help="A params file, or a name such as pendulum.")],
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a param.")] = None,
) -> None:
    """Play an environment at random, and report what would spoil training."""
    from ppo.config.files import parse_assignments
    from ppo.tools.check import check

    changes = parse_assignments(assignments or ())
    check(params, changes)
