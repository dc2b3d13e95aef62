"""`bench compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from bench.cli import options


def compare(
    first: Annotated[Path, Argument(help="A run folder.")],
    second: Annotated[Path, Argument(help="Another, on the same trials.")],
    as_json: options.Json = False,
) -> None:
    """Test whether two runs differ, paired over cells."""
    from bench import api
    from bench.cli.terminal import say
    from bench.results.display import headline, with_interval
    from bench.results.run_folder import Run

    runs = Run.open(first), Run.open(second)
    difference = api.compare(*runs)
    if as_json:
        typer.echo(difference.model_dump_json(indent=2))
        return
    say(f"First:  {headline(runs[0].result)}\nSecond: {headline(runs[1].result)}\n")
    say(f"First minus second, paired over {difference.n_cells} cells [95%]")
    say(f"Score: {with_interval(difference.score, signed=True)}")
    say(f"Gain:  {with_interval(difference.gain, signed=True)}")
    if difference.is_tie:
        say("No clear difference in gain.", "bold")
    else:
        say(f"The {'first' if difference.gain.low > 0 else 'second'} has the higher gain.", "bold")
