"""`random_llm` and `oracle_llm` on ZuCo's real film-review sentences and fixations.

Neither reads the signal's values, so noise stands in for the EEG and their scores are still real.
"""

import bench
from benchmarks.decoder_contest import simulated_task

if __name__ == "__main__":
    print("| Model | First segment given | BLEU-1 | ROUGE-1 F |\n|---|---|--:|--:|")
    for model in "random_llm", "oracle_llm":
        for leak in None, "first-word":
            task, settings = simulated_task(strength=0, seed=0), {"lengths": (1, 2, 3, 4)}
            run = bench.run(task, model, preset="small", settings=settings, leak=leak)
            scores = f"{run.metrics['bleu1'].value:.1f} | {run.score.value:.1f}"
            print(f"| `{model}` | {'yes' if leak else 'no'} | {scores} |", flush=True)
