"""Write the tables of params.md from `ppo/config/keys.py`. `make docs` runs this, and a test checks the result."""

import re
from pathlib import Path

from ppo.config import KEYS, key_of, manual

KEY_COLUMNS = ["Key", "Meaning", "Default", "Values", "May change on a resume"]
PROSE = r"(?:[^|#\n].*\n|\n)*"
"""Matches any number of lines that are neither a heading nor a row of a table."""
TABLE = r"(?:\|.*\n)+"


def row(cells: list[str]) -> str:
    """One line of a Markdown table."""
    return f"| {' | '.join(cells)} |"


def header(columns: list[str]) -> list[str]:
    """The first two lines of a Markdown table."""
    return [row(columns), "|---" * len(columns) + "|"]


def tables() -> dict[str, list[str]]:
    """The lines of each table, by the heading that it stands under."""
    found: dict[str, list[str]] = {}
    for field, entry in manual.entries().items():
        lines = found.setdefault(entry.heading, header(KEY_COLUMNS))
        lines.append(row([f"`{key_of(field)}`", entry.meaning, entry.default, entry.values, entry.may_change]))

    renamed = header(["Key", "Name"])
    for field, key in KEYS.items():
        if key.recorded:
            renamed.append(row([f"`{key_of(field)}`", f"`{key.recorded}`"]))
    found["Names in `run_config.json`"] = renamed
    return found


def with_tables(page: str) -> str:
    """The page, with the first table under each heading written anew."""
    for heading, lines in tables().items():
        match = re.search(rf"^## {re.escape(heading)}\n{PROSE}(?P<table>{TABLE})", page, re.MULTILINE)
        if match is None:
            raise SystemExit(f'params.md needs a heading "## {heading}" with a table under it.')
        before = page[: match.start("table")]
        after = page[match.end("table") :]
        page = before + "\n".join(lines) + "\n" + after
    return page


if __name__ == "__main__":
    path = Path(__file__).with_name("params.md")
    path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
