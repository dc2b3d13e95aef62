"""Decoders on SIMULATED signal over the real ZuCo film-review sentences and fixations.

    python -m benchmarks.decoder_contest --seed 1 --on validation --models noisy_channel

The strengths were fixed before any decoder ran on them. Seed 1 is for development.
"""

import argparse

import bench
from bench.data.simulator import Simulator
from bench.data.source import StepFormat
from bench.files import home
from bench.results.display import with_interval
from benchmarks.zuco_readings import readings_by_subject, real_data

STRENGTHS = (0.1, 0.2, 0.5)
MODELS = ("noisy_channel", "llm_rerank", "eeg2text_bart", "unicorn")
SUBJECTS = ("ZAB", "ZDM", "ZGW", "ZJM")
BANDS_BY_CHANNELS = (8, 105)


def simulated_task(strength, seed):
    folder = home() / "contest" / f"zuco-simulated-{strength:g}-seed-{seed}"
    if not folder.exists():
        simulator = Simulator(StepFormat(BANDS_BY_CHANNELS), strength, seed)
        readings = readings_by_subject(real_data())
        recordings = (simulator.reading(s, "SR", readings[s]) for s in SUBJECTS)
        rows = (
            trial._asdict() | {"signal": recording.steps[trial.start : trial.stop]}
            for recording in recordings
            for trial in recording.trials
        )
        bench.task_from_rows(
            folder, rows, target="text", step_shape=BANDS_BY_CHANNELS, simulated=True
        )
    return folder / "task.toml"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--strengths", nargs="+", type=float, default=STRENGTHS)
    parser.add_argument("--on", default="test")
    parser.add_argument("--preset", default="small")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--set", nargs="+", default=(), metavar="KEY=VALUE")
    given = parser.parse_args()
    print("| Strength | Model | ROUGE-1 F | Gain [95%] | Verdict | Identification |")
    print("|---" * 6 + "|")
    for strength in given.strengths:
        for model in given.models:
            run = bench.run(
                simulated_task(strength, given.seed),
                model,
                on=given.on,
                preset=given.preset,
                limit=given.limit,
                settings=dict(pair.split("=", 1) for pair in given.set),
            )
            identified = run.metrics.get("identification")
            cells = [
                strength,
                model,
                f"{run.score.value:.2f}",
                with_interval(run.gain, signed=True),
            ]
            cells += [run.verdict, f"{identified.value:.1f}" if identified else ""]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
