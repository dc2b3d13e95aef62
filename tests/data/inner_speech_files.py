"""Writes the derivatives of the inner speech data set: full-size, but as sparse files."""

import struct

import mne
import numpy as np
from mne.io.constants import FIFF

CHANNELS, SAMPLES = 128, 1153
_TAG = struct.Struct(">iiii")  # Kind, type, length, next.


def events_table(session, conditions):
    """Sample at 1024 Hz, class, condition, session."""
    rows = np.arange(len(conditions))
    classes = np.random.default_rng(session).permutation(rows) % 4
    return np.column_stack([40_000 + 6_600 * rows, classes, conditions, 0 * rows + session])


def write_session(folder, subject, events, first_channel=None, rate=256):
    """`first_channel` is trials x samples; the other channels are 0. Returns the two paths."""
    session = f"ses-{events[0, 3]:02}"
    folder = folder / "derivatives" / subject / session
    folder.mkdir(parents=True, exist_ok=True)
    events_path = folder / f"{subject}_{session}_events.dat"
    epochs_path = folder / f"{subject}_{session}_eeg-epo.fif"
    events.dump(events_path)
    cues = np.column_stack([events[:, 0], 0 * events[:, 0], 31 + events[:, 1]])
    info = mne.create_info([f"{bank}{n + 1}" for bank in "ABCD" for n in range(32)], rate, "eeg")
    with mne.use_log_level("error"):
        stub = mne.EpochsArray(np.zeros((len(events), CHANNELS, 1)), info, cues, tmin=-0.5)
        stub.save(epochs_path, fmt="double", overwrite=True)
    _lengthen(epochs_path, len(events), -rate // 2 + SAMPLES - 1, first_channel)
    return events_path, epochs_path


def _lengthen(path, trials, last_sample, first_channel):
    """Turn epochs of one sample into whole ones. A FIF file is a plain sequence of tags."""
    content, at = path.read_bytes(), 0
    with path.open("wb") as file:
        while at < len(content):
            kind, data_type, length, following = _TAG.unpack_from(content, at)
            data = content[at + _TAG.size : (at := at + _TAG.size + length)]
            if kind == FIFF.FIFF_LAST_SAMPLE:
                data = struct.pack(">i", last_sample)
            if kind != FIFF.FIFF_EPOCH:
                file.write(_TAG.pack(kind, data_type, length, following) + data)
                continue
            trial_bytes = CHANNELS * SAMPLES * 8
            file.write(_TAG.pack(kind, data_type, trials * trial_bytes + 16, following))
            start = file.tell()
            for trial, samples in enumerate([] if first_channel is None else first_channel):
                file.seek(start + trial * trial_bytes)
                file.write(samples.astype(">f8").tobytes())
            file.seek(start + trials * trial_bytes)
            file.write(struct.pack(">iiii", SAMPLES, CHANNELS, trials, 3))
