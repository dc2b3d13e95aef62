"""Answers an export with numpy alone: nothing here needs the harness.

bench export --task zuco-eeg2text --demo --out exported
python examples/outside_decoder.py exported outputs.jsonl
bench score outputs.jsonl --task zuco-eeg2text --demo
"""

import json
import sys
from pathlib import Path

import numpy as np


class NearestTrial:
    """Answers with the target of the training trial whose mean step is most alike."""

    def fit(self, train, validation):
        self.remember(list(train), train.targets)

    def remember(self, signals, targets):
        means = np.array([steps.mean(axis=0, dtype=float) for steps in signals])
        self.centre, self.targets = means.mean(axis=0), targets
        self.means = means - self.centre
        self.means /= np.linalg.norm(self.means, axis=1, keepdims=True)

    def predict(self, signals):
        queries = (steps.mean(axis=0, dtype=float) - self.centre for steps in signals)
        return [self.targets[(self.means @ query).argmax()] for query in queries]


def read(fold, partition):
    rows = list(map(json.loads, (fold / f"{partition}.jsonl").read_text().splitlines()))
    steps = np.load(fold / f"{partition}.npy", mmap_mode="r")
    return rows, [steps[row["start"] : row["stop"]] for row in rows]


def main(export, outputs):
    with outputs.open("w") as file:
        for fold in json.loads((export / "export.json").read_text())["folds"]:
            model = NearestTrial()
            rows, signals = read(export / fold, "train")
            model.remember(signals, [row["target"] for row in rows])
            rows, signals = read(export / fold, "test")
            for row, output in zip(rows, model.predict(signals), strict=True):
                print(json.dumps({"id": row["id"], "output": output}), file=file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
