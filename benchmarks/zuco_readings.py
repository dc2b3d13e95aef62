"""The real ZuCo film-review sentences, cut into steps by each reader's real fixations."""

import csv
import itertools
import os
import sys
from pathlib import Path

from bench.data.segments import is_usable, segments


def real_data():
    if not os.environ.get("BENCH_TEST_DATA"):
        sys.exit("This benchmark needs real recordings: set BENCH_TEST_DATA to their folder.")
    return Path(os.environ["BENCH_TEST_DATA"])


def readings_by_subject(data):
    """{subject: [(position, sentence, step texts)]} for the usable readings."""
    path = data / "zuco/fixations/zuco1_SR_word_fixations.tsv"
    readings = {}
    with path.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        for (subject, index), group in itertools.groupby(
            rows, lambda r: (r["subject"], r["index"])
        ):
            words, fixated = zip(
                *((r["word"], float(r["nFixations"]) > 0) for r in group), strict=True
            )
            if is_usable(fixated):
                reading = (int(index), " ".join(words), segments(words, fixated))
                readings.setdefault(subject, []).append(reading)
    return readings
