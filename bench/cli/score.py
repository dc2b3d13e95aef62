"""`bench score`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.errors import BenchError


def score(
    file: Annotated[Path, Argument(help="JSONL, CSV or TSV: target and output, or id and output.")],
    noise: Annotated[Path | None, Option(help="The same trials, decoded from noise.")] = None,
    target_column: Annotated[str | None, Option(help="The heading of the references.")] = None,
    output_column: Annotated[
        str | None, Option("--output-column", "--pred-column", help="The heading of the outputs.")
    ] = None,
    task: Annotated[str | None, Option(help="The task of the export that FILE answers.")] = None,
    split: options.Split = None,
    task_settings: options.TaskSettings = None,
    demo: options.Demo = False,
    demo_signal: options.DemoSignal = None,
    model: Annotated[str | None, Option(help="With --task: a name for the model.")] = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score outputs that were made elsewhere."""
    from bench import api
    from bench.cli.summary import show_run, show_scores
    from bench.cli.terminal import working

    if not task:
        if split or task_settings or demo or demo_signal is not None or model or out:
            raise BenchError("--split, --task-set, --demo, --model and --out need --task.")
        card = api.score(file, noise, target_column, output_column)
        if as_json:
            sys.stdout.write(card.to_json())
        else:
            show_scores(card)
        return
    if noise or target_column:
        raise BenchError(
            "An export brings its own controls and targets: leave out --noise and --target-column."
        )
    with working():
        run = api.score_export(
            file,
            task,
            model=model,
            output_column=output_column,
            out=out,
            split=split,
            task_settings=options.assignments(task_settings),
            demo=demo,
            demo_signal=demo_signal,
        )
    if as_json:
        sys.stdout.write(run.result.to_json())
    else:
        show_run(run)
