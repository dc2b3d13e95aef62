"""`bench sweep`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench.cli import options


def sweep(
    file: Annotated[Path, Argument(help="A TOML grid of runs.")],
    slurm: Annotated[bool, Option("--slurm", help="Run as a Slurm job array.")] = False,
    jobs: Annotated[int, Option(min=1, help="Local processes at once.")] = 1,
    dry_run: Annotated[bool, Option("--dry-run", help="Check every cell; run none.")] = False,
    status: Annotated[bool, Option("--status", help="Show how far the sweep is.")] = False,
    demo: options.Demo = False,
    smoke: Annotated[
        bool, Option("--smoke", help="The demo at its smallest: each model once, on a few trials.")
    ] = False,
    out: Annotated[
        Path | None, Option(help="Where to gather the runs. Default: runs/NAME.")
    ] = None,
) -> None:
    """Run a grid of tasks, models, splits and settings. A rerun does only what is unfinished."""
    from bench.cli.terminal import say, show_table, working
    from bench.results.display import data_label, with_interval
    from bench.running.sweeps.sweep import Sweep

    grid, out = Sweep(file, demo, smoke), out or Path("runs") / file.stem
    with working():
        if dry_run or status:
            cells = grid.dry_run() if dry_run else grid.status()
        else:
            cells = grid.run(out, "slurm" if slurm else "local", jobs)
    rows = []
    for cell in cells:
        outcome = cell.problem
        if result := cell.run and cell.run.result:
            outcome = f"{result.verdict}, {with_interval(result.gain, True)}, {data_label(result)}"
        rows.append([cell.state, cell.request.command().removeprefix("bench run "), outcome])
    show_table(["State", "Run", "Outcome"], rows)
    say(f"\n{sum(cell.state == 'done' for cell in cells)} of {len(cells)} done.")
    if not (dry_run or status):
        say(f"For a table: bench table {out}")
    if not status and any(cell.state == "failed" for cell in cells):
        raise typer.Exit(1)
