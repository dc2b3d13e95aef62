"""The forms that a task's trials take."""

from enum import StrEnum


class Form(StrEnum):
    """What one step of a trial is, and how it relates to the target."""

    WORDS = "words"
    """One step per word read. Its text may include words skipped just before it."""
    SENTENCE = "sentence"
    """A text whose words are not aligned with the steps; often a single step."""
    REGIONS = "regions"
    """A window of fMRI region vectors. Each step holds zero or more words."""
    VOLUMES = "volumes"
    """A window of flattened fMRI volumes. Each step holds zero or more words."""
    EPOCHS = "epochs"
    """Samples x channels, with a class as the target."""

    @property
    def is_text(self) -> bool:
        return self is not Form.EPOCHS

    @property
    def is_continuous(self) -> bool:
        """Whether trials are overlapping windows of one recording."""
        return self in (Form.REGIONS, Form.VOLUMES)
