"""Runs cells as a Slurm job array."""

import getpass
import shutil
import subprocess
import time
from collections.abc import Sequence

import submitit

from bench.errors import BenchError
from bench.files import home, write_atomically
from bench.progress import progress
from bench.running.sweeps.cells import SweepCell
from bench.running.sweeps.grid import Slurm

_LARGEST_ARRAY = 1000  # Slurm's default MaxArraySize.
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0


class _Job(submitit.helpers.Checkpointable):
    """Requeued at its time limit. It carries no state: the fold folders are the checkpoints."""

    def __call__(self, cell: SweepCell) -> None:
        cell()


def submit(cells: Sequence[SweepCell], slurm: Slurm) -> None:
    if not shutil.which("sbatch"):
        raise BenchError("--slurm needs Slurm's sbatch, which is not on the PATH.")
    executor = submitit.AutoExecutor(
        home() / "sweeps" / "slurm", cluster="slurm", slurm_max_num_timeout=slurm.requeues + 1
    )
    parameters = {
        "name": "bench",
        "timeout_min": slurm.minutes,
        "cpus_per_task": slurm.cpus,
        "mem_gb": slurm.memory_gb,
        "slurm_gres": slurm.gpus and f"gpu:{slurm.gpus}",
        "slurm_partition": slurm.partition,
        "slurm_account": slurm.account,
        "slurm_array_parallelism": slurm.at_once,
        # The warning that triggers a requeue must come within the job's life.
        "slurm_signal_delay_s": min(90, 20 * slurm.minutes),
    }
    executor.update_parameters(**{name: v for name, v in parameters.items() if v is not None})
    for first in range(0, len(cells), _LARGEST_ARRAY):
        batch = cells[first : first + _LARGEST_ARRAY]
        try:
            jobs = executor.map_array(_Job(), batch)
        except submitit.core.utils.FailedJobError as error:
            raise BenchError(f"Slurm refused the jobs. Check the [slurm] table.\n{error}") from None
        for cell, job in zip(batch, jobs, strict=True):
            cell.fail(f"Slurm job {job.job_id} left no result; its log is {job.paths.stderr}.")
            write_atomically(cell.job_file, job.job_id)


def queued(cells: Sequence[SweepCell]) -> set[str]:
    """The keys of the cells that Slurm still holds. `squeue` needs no accounting database."""
    jobs = {cell.job_file.read_text(): cell.key for cell in cells if cell.job_file.exists()}
    if not jobs or not shutil.which("squeue"):
        return set()
    command = ["squeue", "--noheader", "--array", "--format=%i", f"--user={getpass.getuser()}"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False)
    if listing.returncode:
        raise BenchError(f"squeue failed: {listing.stderr.strip()} The jobs go on; try again.")
    return {jobs[job] for job in listing.stdout.split() if job in jobs}


def wait_for(cells: Sequence[SweepCell]) -> None:
    left, pause = len(cells), _FIRST_PAUSE
    with progress("Waiting for Slurm (Ctrl-C leaves the jobs running)", left) as advance:
        while left:
            time.sleep(pause)
            still = len(queued(cells))
            advance(left - still)
            left, pause = still, min(1.2 * pause, _LONGEST_PAUSE)
