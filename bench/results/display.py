"""A result in words, for the terminal, notebooks and the site alike."""

from html import escape
from typing import TYPE_CHECKING

from bench.results.result import Result
from bench.scoring.scorecard import Estimate, Scorecard
from bench.scoring.verdict import MIN_CELLS

if TYPE_CHECKING:
    from pandas import DataFrame

METRIC_NAMES = {
    "rouge1_f": "ROUGE-1 F",
    "rouge1_p": "ROUGE-1 P",
    "rouge1_r": "ROUGE-1 R",
    "rouge2_f": "ROUGE-2 F",
    "rougeL_f": "ROUGE-L F",
    **{f"bleu{n}": f"BLEU-{n}" for n in range(1, 5)},
    **{f"wang_ji_bleu{n}": f"Wang and Ji's subword BLEU-{n}" for n in range(1, 5)},
    "chrf": "chrF",
    "wer": "WER",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "identification": "Identification",
}
CONTROL_MEANINGS = {
    "shuffle": "the outputs for other trials",
    "swap": "the model on another trial's signal",
    "noise": "the model on Gaussian noise",
}


def with_interval(estimate: Estimate, signed: bool = False) -> str:
    style = "+.2f" if signed else ".2f"
    return f"{estimate.value:{style}} [{estimate.low:{style}}, {estimate.high:{style}}]"


def explanation(card: Scorecard) -> str:
    """Why the verdict is what it is."""
    if card.verdict == "signal":
        return "The outputs match their own trials better than the controls do."
    if card.verdict == "no-signal":
        room = f" A gain of up to {card.gain.high:.2f} is not ruled out." * (card.gain.high > 0)
        return f"No evidence that the outputs depend on the brain signal.{room}"
    if isinstance(card, Result) and card.verdict == "leaky":
        if card.diagnostic:
            return "A diagnostic run: the model was shown something of the answers."
        return card.split.audit.conclusion
    if len(card.cells) < MIN_CELLS:
        cell = "test run of a subject" if card.confusion else "5 sentences or 20 fMRI windows"
        return f"A verdict needs {MIN_CELLS} cells, one per {cell}; there are {len(card.cells)}."
    return (
        "The outputs beat the controls that a file allows, but teacher forcing can do that too. "
        "Only the swap control rules it out: use `bench export`."
    )


def data_label(result: Result) -> str:
    label = "SIMULATED data" if result.data.kind == "simulated" else f"{result.data.kind} data"
    request = result.request
    notes = {
        f"a subset of the {label}" if result.data.missing else label: True,
        "scored on validation": request.on == "validation",
        "trained on noise": request.train_on == "noise",
        f"fold {request.fold} only": request.fold is not None,
        "a part of the trials": request.limit is not None,
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def headline(result: Result) -> str:
    return (
        f"{result.model} on {result.task}, {result.split.name}, {data_label(result)}: "
        f"{result.verdict}, gain {with_interval(result.gain, signed=True)}"
    )


def scores_frame(card: Scorecard) -> "DataFrame":
    from pandas import DataFrame

    rows = {name: metric.model_dump() for name, metric in card.metrics.items()}
    for name, control in card.controls.items():
        rows[name] = {"value": control.value}
        rows[f"gain_over_{name}"] = control.model_dump(exclude={"gain"}) | {"value": control.gain}
    rows["gain"] = card.gain.model_dump()
    return DataFrame(list(rows.values()), index=list(rows))


def as_html(result: Result) -> str:
    table = scores_frame(result).to_html(float_format="{:.2f}".format, na_rep="")
    return f"<p><b>{escape(headline(result))}</b><br>{escape(explanation(result))}</p>{table}"
