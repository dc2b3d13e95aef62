"""`bench run`."""

import sys
from typing import Annotated, Any, Literal

import typer
from typer import Option

from bench.cli import options
from bench.errors import BenchError


def run(
    task: Annotated[str, Option(help=options.TASK_HELP)],
    model: Annotated[str, Option(help=options.MODEL_HELP)],
    split: options.Split = None,
    preset: options.Preset = None,
    settings: options.Settings = None,
    task_settings: options.TaskSettings = None,
    seeds: Annotated[str, Option(help="Seeds to pool, such as 0,1,2.")] = "0",
    fold: Annotated[int | None, Option(help="Run only this fold, counting from 0.")] = None,
    on: Annotated[
        Literal["test", "validation"], Option(help="What to score. Tune on validation.")
    ] = "test",
    limit: Annotated[int | None, Option(help="Score about this many trials.")] = None,
    train_on: Annotated[
        Literal["signal", "noise"], Option(help="Replace the training signals with noise.")
    ] = "signal",
    leak: Annotated[
        Literal["teacher-forcing", "first-word", "test-selection"] | None,
        Option(help="Reproduce a paper's leak, beside the strict run. Unranked."),
    ] = None,
    demo: options.Demo = False,
    demo_signal: options.DemoSignal = None,
    device: options.Device = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Fit a model, test it blind against its controls, and give a verdict."""
    from bench import api
    from bench.cli.summary import show_run
    from bench.cli.terminal import working
    from bench.tasks.preparing import NotPreparedError

    chosen: dict[str, Any] = {
        "split": split,
        "preset": preset,
        "settings": options.assignments(settings),
        "task_settings": options.assignments(task_settings),
        "seeds": seeds.split(","),
        "fold": fold,
        "on": on,
        "limit": limit,
        "train_on": train_on,
        "leak": leak,
        "demo": demo,
        "demo_signal": demo_signal,
        "device": device,
    }
    try:
        with working():
            finished = api.run(task, model, out=out, **chosen)
    except NotPreparedError as error:
        if as_json or not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise BenchError(str(error).replace("MODEL", model)) from None
        chosen["demo"] = _wants_demo(task)
        with working():
            if not chosen["demo"]:
                api.prepare(task)
            finished = api.run(task, model, out=out, **chosen)
    if as_json:
        sys.stdout.write(finished.result.to_json())
    else:
        show_run(finished)


def _wants_demo(task: str) -> bool:
    typer.echo(
        f"{task} has no prepared data.\n"
        "  download  fetch the real recordings now (the size is shown first)\n"
        "  demo      use simulated data\n"
        f"  quit      stop; for files you have: bench prepare --task {task} --from PATH",
        err=True,
    )
    while (answer := typer.prompt("Which", default="quit", err=True).lower()) != "quit":
        if answer in ("download", "demo"):
            return answer == "demo"
    raise typer.Exit(2)
