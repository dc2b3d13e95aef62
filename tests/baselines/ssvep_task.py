"""Writes the real SSVEP epochs of Kalunga et al. as an own-data task."""

import csv

import numpy as np

TASK = """\
name = "{name}"
target = "class"
trials = "trials.csv"
sampling_rate = 128
"""


def write_ssvep_task(real_data, folder, shuffle_seed=None):
    """The path of its task.toml. With a seed, the labels are shuffled within each session."""
    with np.load(real_data / "ssvep" / "ssvep_exo_epochs.npz") as file:
        data = dict(file)
    rng = np.random.default_rng(shuffle_seed)
    folder.mkdir(parents=True, exist_ok=True)
    rows = [("subject", "group", "position", "target", "signal", "start", "stop")]
    for subject, session in sorted(set(zip(data["subject"], data["session"], strict=True))):
        members = np.flatnonzero((data["subject"] == subject) & (data["session"] == session))
        epochs, labels = data["eeg"][members], data["label"][members]
        if shuffle_seed is not None:
            labels = rng.permutation(labels)
        signal, n_times = f"{subject}-{session}.npy", epochs.shape[2]
        np.save(folder / signal, np.hstack(list(epochs)).T.astype(np.float32))
        for at, (trial, label) in enumerate(zip(data["trial"][members], labels, strict=True)):
            window = (at * n_times, (at + 1) * n_times)
            rows.append((subject, session, trial, data["classes"][label], signal, *window))
    with (folder / "trials.csv").open("w", newline="") as table:
        csv.writer(table).writerows(rows)
    task = folder / "task.toml"
    task.write_text(TASK.format(name="ssvep" if shuffle_seed is None else "ssvep-shuffled"))
    return task
