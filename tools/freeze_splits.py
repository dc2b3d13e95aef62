"""Freeze every split that a built-in task lacks, from its `index.json`. Published files stay."""

from bench.data.index import INDEX
from bench.files import frozen_splits
from bench.splitting.design import Design
from bench.splitting.frozen import freeze
from bench.splitting.generators import generate
from bench.splitting.names import split_names
from bench.tasks.builtin import TASKS

if __name__ == "__main__":
    folder = frozen_splits()
    for task in TASKS.values():
        freeze(folder, f"{task.name}/{INDEX}", (folder / task.name / INDEX).read_bytes())
        design = Design.published(task)
        for name in split_names(task):
            freeze(folder, f"{task.name}/{name}.json", generate(design, name).canonical())
    (folder / ".lock").unlink(missing_ok=True)
