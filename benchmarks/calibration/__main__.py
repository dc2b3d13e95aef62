"""Print the calibration table: `python -m benchmarks.calibration [REPETITIONS]`."""

import sys

import numpy as np

from benchmarks.calibration.cases import CASES, rates
from benchmarks.calibration.identification import identified_by_length

if __name__ == "__main__":
    repetitions = int(sys.argv[1]) if sys.argv[1:] else 300
    print("| Data | Decoder | True gain | Called `signal`, % | Interval covers it, % |")
    print("|---|---|--:|--:|--:|")
    for case in CASES:
        found = rates(case, repetitions)
        numbers = f"{found.true_gain:.2f} | {found.signal:.1f} | {found.coverage:.1f}"
        print(f"| {case.data} | {case.name} | {numbers} |", flush=True)
    found = [identified_by_length(np.random.default_rng(n)) for n in range(repetitions)]
    mean, above = np.mean([(each.value, 100 * (each.low > 50)) for each in found], axis=0)
    print(f"\nIdentification by length: {mean:.1f} on average, above chance in {above:.1f}%")
