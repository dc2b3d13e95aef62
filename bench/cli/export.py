"""`bench export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli import options


def export(
    task: Annotated[str, Option(help=options.TASK_HELP)],
    out: Annotated[Path, Option(help="A new folder.")],
    split: options.Split = None,
    task_settings: options.TaskSettings = None,
    demo: options.Demo = False,
    demo_signal: options.DemoSignal = None,
) -> None:
    """Write training data and blind test signals for code that runs elsewhere."""
    from bench import api
    from bench.cli.terminal import say, working

    windows = options.assignments(task_settings)
    with working():
        api.export(
            task, out, split=split, task_settings=windows, demo=demo, demo_signal=demo_signal
        )
    say(
        f"Wrote {'SIMULATED data to ' if demo else ''}{out}. Answer each row of every "
        "fold's test.jsonl with {id, output}, all in one file.\n"
        "Then give that file to `bench score`, with the options that you gave here."
    )
