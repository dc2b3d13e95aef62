"""Writes scans and word timings as Narratives publishes them."""

import nibabel
import numpy as np

GRID = (64, 64, 27)


def write_scan(folder, name, values, seconds_per_volume=1.5, suffix=".nii.gz"):
    """`values` is x, y, z, time."""
    path = folder / name.partition("_")[0] / "func" / f"{name}_bold{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(values, np.eye(4))
    image.header.set_zooms((3, 3, 4, seconds_per_volume))
    image.to_filename(path)
    return path


def blank_scan(volumes, grid=GRID):
    return np.zeros((*grid, volumes), np.int16, order="F")


def write_alignment(folder, story, timed_words):
    """From pairs of a word and its onset in the audio, which is None if it was not aligned."""
    path = folder / "stimuli/gentle" / story / "align.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (
        f"{word},,," if onset is None else f"{word},<unk>,{onset},{onset + 0.2}"
        for word, onset in timed_words
    )
    path.write_bytes("".join(f"{row}\r\n" for row in rows).encode())
    return path
