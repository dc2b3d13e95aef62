"""The built-in tasks."""

from pathlib import Path

from bench.errors import BenchError, unknown
from bench.forms import Form
from bench.tasks.task import Task

_TASKS = (
    Task(
        name="zuco-eeg2text",
        summary="ZuCo 1.0: EEG band amplitudes of each fixated word, to the sentence read",
        form=Form.WORDS,
        default_split="by-stimuli",
        validation_share=0.1,
        test_share=0.1,
        source="bench.data.zuco:ZUCO1_WORDS",
    ),
    Task(
        name="zuco2-eeg2text",
        summary="ZuCo 2.0: the same for other readers",
        form=Form.WORDS,
        default_split="by-stimuli",
        validation_share=0.1,
        test_share=0.1,
        source="bench.data.zuco:ZUCO2_WORDS",
    ),
    Task(
        name="zuco-sentence",
        summary="ZuCo 1.0 film reviews: one EEG vector per sentence, to that sentence",
        form=Form.SENTENCE,
        default_split="by-stimuli",
        validation_share=0.15,
        test_share=0.2,
        folds=5,
        source="bench.data.zuco:ZUCO1_SENTENCES",
    ),
    Task(
        name="frank-eeg2text",
        summary="Frank et al. 2015: the N400 of each word, to the sentence read (2.6 MB)",
        form=Form.WORDS,
        default_split="by-stimuli",
        validation_share=0.1,
        test_share=0.2,
        shared_order=False,
        source="bench.data.frank:SOURCE",
    ),
    Task(
        name="narratives-fmri2text",
        summary="Narratives: ten raw fMRI volumes, to the words heard",
        form=Form.VOLUMES,
        default_split="by-stimuli",
        validation_share=0.15,
        test_share=0.15,
        source="bench.data.narratives:VOLUMES",
    ),
    Task(
        name="pieman-fmri2text",
        summary="The Pie Man story: ten fMRI volumes in 293 regions, to the words heard",
        form=Form.REGIONS,
        default_split="consecutive-time",
        validation_share=0.15,
        test_share=0.2,
        folds=5,
        source="bench.data.narratives:PIEMAN_REGIONS",
    ),
    Task(
        name="inner-speech",
        summary="Nieto et al. 2022: 2.5 s of EEG, to one of four imagined words",
        form=Form.EPOCHS,
        default_split="within-subject",
        validation_share=0.2,
        test_share=0.2,
        shared_order=False,
        source="bench.data.inner_speech:SOURCE",
    ),
)
TASKS = {task.name: task for task in _TASKS}


def builtin_task(name: str) -> Task:
    if name not in TASKS:
        if Path(name, "task.toml").is_file():
            raise BenchError(f"Give the task's file, not its folder: {Path(name, 'task.toml')}")
        raise unknown("task", name, [*TASKS, "a path to a task.toml"])
    return TASKS[name]
