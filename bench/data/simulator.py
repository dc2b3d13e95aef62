"""Simulated recordings: subject differences, drift and noise, with a planted signal.

A word's code is a random vector seeded by its spelling, so it owes nothing to any decoder's
embeddings. Strength 0 plants nothing and leaves everything else as it is.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bench.data.demo_sentences import demo_sentences
from bench.data.segments import is_usable, segments
from bench.data.source import Recording, StepFormat
from bench.data.trials import Trial
from bench.files import seed_from
from bench.forms import Form
from bench.text import words

Floats = NDArray[np.float32]

CODE_SIZE = 32
CLASSES = ("up", "down", "right", "left")
_SUBJECT_SHARE = 0.3  # Of each person's own pattern, beside the shared one.
_DRIFT_PERIOD = 200  # In positions.
_VOXEL_PATCH = (8, 8, 3)  # Patterns are smooth in space, as blood flow is.
_RESPONSE = (0.0, 0.0, 0.3, 1.0, 0.3, 0.1)  # To a word, by volumes since it was heard.


@dataclass(frozen=True)
class Simulator:
    steps: StepFormat
    strength: float
    """The planted signal's standard deviation per feature, in units of the noise's."""
    seed: int = 0

    def recordings(self, form: Form) -> Iterator[Recording]:
        """The demo data set of a form."""
        if form is Form.EPOCHS:
            return (self.epochs(f"sim-{number}", runs=6, per_run=20) for number in range(1, 7))
        subjects = [f"sim-{number}" for number in range(1, 4)]
        if form is Form.REGIONS:
            return (self.listening(s, "demo", self._story("demo", 700)) for s in subjects[:2])
        if form is Form.VOLUMES:
            stories = {f"story-{n}": self._story(f"story-{n}", 140) for n in range(1, 6)}
            return (self.listening(s, *story) for s in subjects for story in stories.items())
        sentences = demo_sentences(400, self._rng("sentences"))
        return (self.reading(s, "demo", self._read(s, sentences, form)) for s in subjects)

    def reading(
        self, subject: str, group: str, readings: Sequence[tuple[int, str, tuple[str, ...]]]
    ) -> Recording:
        """A step per step text of each (position, sentence, step texts); one if it has none."""
        trials: list[Trial] = []
        for position, sentence, step_texts in readings:
            start = trials[-1].stop if trials else 0
            stop = start + max(1, len(step_texts))
            trials.append(Trial(subject, group, position, start, stop, sentence, step_texts))
        code = np.stack([self._code(text) for t in trials for text in t.step_texts or [t.target]])
        times = np.concatenate([np.full(t.stop - t.start, t.position) for t in trials])
        values = self._mix(subject, group, code, times)
        if len(self.steps.step_shape) == 2:  # Band amplitudes: positive, with a flat reference.
            values = np.exp(0.25 * values)
            values.reshape(-1, *self.steps.step_shape)[..., -1] = 0
        elif self.steps.channels and self.steps.channels[-1] == "valid":
            values[:, -1] = 1
        return Recording(values, trials, "simulated")

    def listening(self, subject: str, group: str, story: tuple[str, ...]) -> Recording:
        """One scan of a story, given as the words of each volume."""
        heard = np.stack([self._code(text) for text in story])
        code = np.zeros((len(story) + len(_RESPONSE), CODE_SIZE), np.float32)
        for delay, weight in enumerate(_RESPONSE):
            code[delay : delay + len(story)] += weight * heard
        values = self._mix(subject, group, code, np.arange(len(code)))
        passage = Trial(subject, group, 0, 0, len(code), " ".join(filter(None, story)), story)
        if len(self.steps.step_shape) == 3:  # Scanners write integers around a large mean.
            return Recording((1000 + 20 * values).astype(np.int16), [passage], "simulated")
        return Recording(values, [passage], "simulated")

    def epochs(self, subject: str, runs: int, per_run: int) -> Recording:
        """Balanced runs of 1-second epochs. A class is a rhythm with its own scalp pattern."""
        rng = self._rng("epochs", subject)
        samples = round(self.steps.sampling_rate or 128)
        labels = np.concatenate([rng.permutation(per_run) % len(CLASSES) for _ in range(runs)])
        seconds = np.arange(samples) / samples
        phases = rng.normal(0, 0.3, (len(labels), 1))
        rhythms = np.sin(2 * np.pi * (6 + 4 * labels[:, None]) * seconds + phases)
        class_codes = np.stack([self._code(name) for name in CLASSES])
        code = math.sqrt(2) * rhythms[:, :, None] * class_codes[labels][:, None, :]
        times = np.repeat(np.arange(len(labels)), samples)
        values = self._mix(subject, "", code.reshape(-1, CODE_SIZE), times)
        trials = [
            Trial(subject, f"run-{run + 1}", position, start, start + samples, CLASSES[label])
            for at, label in enumerate(labels)
            for (run, position), start in [(divmod(at, per_run), at * samples)]
        ]
        return Recording(1e-5 * values, trials, "simulated")

    def _read(
        self, subject: str, sentences: list[str], form: Form
    ) -> list[tuple[int, str, tuple[str, ...]]]:
        if form is Form.SENTENCE:
            return [(position, text, ()) for position, text in enumerate(sentences)]
        rng = self._rng("fixations", subject)
        reads_freely = len(self.steps.step_shape) == 2
        readings = []
        for position, text in enumerate(sentences):
            shown = text.split()
            fixated = [not reads_freely or len(word) > 3 or rng.random() > 0.3 for word in shown]
            if is_usable(fixated):
                readings.append((position, text, segments(shown, fixated)))
        return readings

    def _story(self, name: str, volumes: int) -> tuple[str, ...]:
        rng = self._rng("story", name)
        spoken = iter(" ".join(demo_sentences(volumes, rng)).split())
        counts = rng.choice(4, volumes, p=[0.15, 0.45, 0.3, 0.1])
        return tuple(" ".join(next(spoken) for _ in range(count)) for count in counts)

    def _code(self, text: str) -> Floats:
        codes = [_word_code(word, self.seed) for word in words(text)]
        return sum(codes, np.zeros(CODE_SIZE, np.float32)) / math.sqrt(max(1, len(codes)))

    def _mix(
        self, subject: str, group: str, code: NDArray[np.floating], times: NDArray[np.int64]
    ) -> Floats:
        """Steps x features, from each step's code and its time in positions."""
        shared = self._patterns(CODE_SIZE, "shared")
        own = self._patterns(CODE_SIZE, "own", subject)
        pattern = (shared + _SUBJECT_SHARE * own) / math.sqrt(CODE_SIZE * (1 + _SUBJECT_SHARE**2))
        angle = 2 * np.pi * times / _DRIFT_PERIOD
        slow = np.stack([np.ones_like(angle), np.sin(angle), np.cos(angle)], axis=1)
        causes = np.hstack([self.strength * code, 0.3 * slow]).astype(np.float32)
        values = causes @ np.vstack([pattern, self._patterns(3, "drift", subject, group)])
        values += self._rng("noise", subject, group).standard_normal(values.shape, np.float32)
        return values

    def _patterns(self, count: int, *key: str) -> Floats:
        shape = self.steps.step_shape
        patch = _VOXEL_PATCH if len(shape) == 3 else (1,) * len(shape)
        coarse = [size // step for size, step in zip(shape, patch, strict=True)]
        values = self._rng("pattern", *key).standard_normal((count, *coarse), np.float32)
        return np.kron(values, np.ones((1, *patch), np.float32)).reshape(count, -1)

    def _rng(self, *key: str) -> np.random.Generator:
        return np.random.default_rng(seed_from(self.seed, *key))


@cache
def _word_code(word: str, seed: int) -> Floats:
    return np.random.default_rng(seed_from(seed, word)).standard_normal(CODE_SIZE, np.float32)
