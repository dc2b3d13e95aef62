"""The summary of a result that a newcomer can read."""

import shlex

from bench.cli.terminal import say, show_table
from bench.results.display import (
    CONTROL_MEANINGS,
    METRIC_NAMES,
    data_label,
    explanation,
    with_interval,
)
from bench.results.result import Result
from bench.results.run_folder import Run
from bench.results.tracking import tracking_uri
from bench.running.samples import sample_outputs
from bench.scoring.scorecard import Estimate, Scorecard
from bench.scoring.verdict import deciding

_COLOURS = {"signal": "green", "no-signal": "blue", "incomplete": "yellow", "leaky": "red"}
_ALSO = ("bleu1", "bleu4", "chrf", "wer", "balanced_accuracy", "wang_ji_bleu1")


def show_run(run: Run) -> None:
    result = run.result
    say(f"\n{result.model} on {result.task}, split {result.split.name}", "bold")
    say(data_label(result), "bold yellow" if result.data.kind == "simulated" else "")
    show_scores(result)
    if result.strict:
        _show_beside_strict(result)
    if result.confusion:
        say()
        answers = list(next(iter(result.confusion.values())))
        rows = ([true, *counts.values()] for true, counts in result.confusion.items())
        show_table(["True class", *answers], rows)
    else:
        for target, output in sample_outputs(run):
            say(f"\nReference  {target}\nOutput     {output}")
    say(f"\nRun folder: {run.folder}")
    if (uri := tracking_uri()).startswith("sqlite"):
        say(f"To browse:  mlflow ui --backend-store-uri {shlex.quote(uri)}")


def show_scores(card: Scorecard) -> None:
    dropped = f" ({card.n_dropped:,} more had no control)" if card.n_dropped else ""
    say(
        f"{card.n_trials:,} trials{dropped}, {card.n_stimuli:,} stimuli, "
        f"{card.distinct_outputs:,} distinct outputs\n"
    )
    rows = [["The model's outputs", f"{card.score.value:.2f}", ""]]
    for name, control in card.controls.items():
        gain = Estimate(value=control.gain, low=control.low, high=control.high)
        note = "" if name in deciding(card.controls) else " (not counted)"
        label = f"{name}: {CONTROL_MEANINGS[name]}"
        rows.append([label, f"{control.value:.2f}", with_interval(gain, signed=True) + note])
    show_table(["", METRIC_NAMES[card.primary], "Gain over it [95%]"], rows)

    spread = f", SD over seeds {card.seed_spread:.2f}" if card.seed_spread is not None else ""
    say(f"\nGain: {with_interval(card.gain, signed=True)}, p = {card.gain.p:.2g}{spread}", "bold")
    say(f"Verdict: {card.verdict}", f"bold {_COLOURS[card.verdict]}")
    say(explanation(card))
    shown = (name for name in _ALSO if name in card.metrics)
    say("\n" + ", ".join(f"{METRIC_NAMES[name]} {card.metrics[name].value:.1f}" for name in shown))
    if identification := card.metrics.get("identification"):
        say(f"Identification {with_interval(identification)}, where chance is 50")


def _show_beside_strict(result: Result) -> None:
    assert result.strict
    names = [name for name in (result.primary, "bleu1", "bleu4") if name in result.metrics]
    say()
    show_table(
        ["", *(METRIC_NAMES[name] for name in names), "Gain [95%]", "Verdict"],
        (
            [
                label,
                *(f"{side.metrics[name].value:.2f}" for name in names),
                with_interval(side.gain, signed=True),
                side.verdict,
            ]
            for label, side in (
                (f"--leak {result.request.leak}", result),
                ("strict", result.strict),
            )
        ),
    )
