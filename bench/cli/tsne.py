"""`bench tsne`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def tsne(
    run: Annotated[Path, Argument(help="A run folder.")],
    out: Annotated[Path, Option(help="A PNG, SVG or PDF file.")],
) -> None:
    """Draw how a run's fitted encoder arranges the validation steps."""
    from bench import api
    from bench.cli.terminal import say, working

    with working():
        api.tsne(run, out)
    say(f"Wrote {out}.")
