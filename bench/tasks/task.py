"""The task schema."""

from dataclasses import dataclass

from bench.forms import Form


@dataclass(frozen=True)
class Task:
    name: str
    summary: str
    form: Form
    default_split: str
    validation_share: float
    test_share: float
    """Of a single fold. With several, they take turns to cover everything."""
    folds: int = 1
    shared_order: bool = True
    """Whether everyone met the texts in one order, so that drift in time hints at the text."""
    source: str = ""
    """Import path of the `Source` of a built-in task."""

    @property
    def gap(self) -> int:
        """How many positions must lie unused between a test trial and any other."""
        if self.form.is_continuous:
            return 5
        return 10 if self.shared_order or not self.form.is_text else 0
