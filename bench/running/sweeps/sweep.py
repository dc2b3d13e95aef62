"""Runs what is unfinished of a sweep, then gathers and mirrors its runs in this one process."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bench.files import write_atomically
from bench.results.run_folder import RUN_LIST, check_destination
from bench.results.tracking import mirror
from bench.running.sweeps import local, slurm
from bench.running.sweeps.cells import CellStatus, SweepCell
from bench.running.sweeps.grid import read_sweep


@dataclass(frozen=True)
class Sweep:
    file: str | Path
    demo: bool = False
    """Simulated data and the small preset."""
    smoke: bool = False
    """The demo at its smallest: each model once, on one cell of one fold."""

    def status(self) -> list[CellStatus]:
        cells = self._cells()
        in_queue = slurm.queued(cells)
        return [cell.status(cell.key in in_queue) for cell in cells]

    def dry_run(self) -> list[CellStatus]:
        """The status, with each unfinished cell checked as a run would check it."""
        return [
            SweepCell(status.request).check() if status.state in ("to do", "failed") else status
            for status in self.status()
        ]

    def run(
        self, out: str | Path, on: Literal["local", "slurm"] = "local", jobs: int = 1
    ) -> list[CellStatus]:
        """Failed cells are tried again, and those that Slurm still holds are waited for."""
        before = self.status()
        due = [SweepCell(s.request) for s in before if s.state in ("to do", "failed")]
        waited_for = [SweepCell(s.request) for s in before if s.state == "queued"]
        if on == "local":
            local.run_locally(due, jobs)
        else:
            slurm.submit(due, read_sweep(Path(self.file), self.demo, self.smoke)[1])
            waited_for += due
        if waited_for:
            slurm.wait_for(waited_for)
        statuses = [
            _gathered(s, Path(out)) for s in (self.status() if due or waited_for else before)
        ]
        names = (status.run.folder.name for status in statuses if status.run)
        write_atomically(Path(out, RUN_LIST), "".join(f"{name}\n" for name in names))
        return statuses

    def _cells(self) -> list[SweepCell]:
        return list(map(SweepCell, read_sweep(Path(self.file), self.demo, self.smoke)[0]))


def _gathered(status: CellStatus, out: Path) -> CellStatus:
    if not status.run:
        return status
    mirror(status.run)
    model = re.sub(r"[^\w.-]", "_", status.run.result.model)
    folder = out / f"{model}-{SweepCell(status.request).key}"
    check_destination(folder)
    return replace(status, run=status.run.copy_to(folder))
