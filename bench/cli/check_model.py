"""`bench check-model`."""

from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.errors import VerificationError


def check_model(
    model: Annotated[str, Argument(help=options.MODEL_HELP)],
    task: Annotated[
        str | None, Option(help="Whose form of data to use. Default: the first that it serves.")
    ] = None,
    settings: options.Settings = None,
    device: options.Device = None,
) -> None:
    """Check that a model keeps the contract, on a few simulated trials."""
    from bench import api
    from bench.cli.terminal import say, working

    with working():
        results = api.check_model(model, task, options.assignments(settings), device=device)
    for result in results:
        if result.problem:
            say(f"FAILED  {result.check}: {result.problem}", "red")
        else:
            say(f"ok      {result.check}")
    if failed := sum(bool(result.problem) for result in results):
        raise VerificationError(f"{model} failed {failed} of {len(results)} checks.")
