"""Write the tables of params.md from `ppo/config/keys.py`. `make docs` runs this, and a test checks the result."""

import re
from pathlib import Path

from ppo.config import KEYS, key_of, manual

HEADER = ["| Key | Meaning | Default | Values | May change on a resume |", "|---" * 5 + "|"]


def tables() -> dict[str, list[str]]:
    """The lines of a table for each heading."""
    found = dict[str, list[str]]()
    for field, (heading, *cells) in manual.entries().items():
        found.setdefault(heading, list(HEADER)).append(f"| `{key_of(field)}` | {' | '.join(cells)} |")
    renamed = [f"| `{key_of(field)}` | `{key.recorded}` |" for field, key in KEYS.items() if key.recorded]
    return found | {"Names in `run_config.json`": ["| Key | Name |", "|---|---|", *renamed]}


def with_tables(page: str) -> str:
    """The page, with the first table under each heading written anew."""
    for heading, lines in tables().items():
        if not (match := re.search(rf"^## {re.escape(heading)}\n(?:[^|#\n].*\n|\n)*((?:\|.*\n)+)", page, re.MULTILINE)):
            raise SystemExit(f'params.md needs a heading "## {heading}" with a table under it.')
        page = page[: match.start(1)] + "\n".join(lines) + "\n" + page[match.end(1) :]
    return page


if __name__ == "__main__":
    path = Path(__file__).with_name("params.md")
    path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
