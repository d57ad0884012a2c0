"""`g2mot plugins`."""

from typing import Annotated

import typer


def plugins(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the settings reference as Markdown.")] = False,
) -> None:
    """List the presets, and the installed plugins with their settings."""
    from g2mot_ros.cli import catalogue

    print((catalogue.as_markdown if markdown else catalogue.as_text)(catalogue.chapters()))
