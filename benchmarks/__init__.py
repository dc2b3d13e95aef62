"""Speed and calibration benchmarks. Run `python -m benchmarks` from the checkout."""
