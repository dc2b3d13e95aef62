"""Runs a model blind: fold jobs, controls, resume and sweeps."""
