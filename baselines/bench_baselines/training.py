"""The training loop of every neural baseline."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench import BenchError, Context, atomic_path, track
from bench_baselines.precision import autocast

BATCHES_PER_BUCKET = 16
"""Trials are sorted by length within this many batches: little padding, yet fresh neighbours."""


@dataclass(frozen=True)
class Objective:
    """A loss over numbered items, such as trials or single steps."""

    lengths: Sequence[int]
    """Each item's length, so that items of like length share a batch."""
    loss: Callable[[list[int]], Tensor]
    """The mean loss of a batch of item numbers. It may draw from torch's global generator."""


@dataclass(frozen=True)
class Phase:
    name: str
    """Names the curves and the checkpoint, so it differs between the phases of one model."""
    optimizer: torch.optim.Optimizer
    epochs: int
    batch_size: int
    dtype: torch.dtype = torch.float32
    linear_decay: bool = False
    max_batches: int | None = None
    """Cuts each epoch, and each validation pass, to a random sample of this many batches."""
    max_validation_batches: int | None = None
    """Replaces `max_batches` for the validation passes."""
    warmup: float = 0.0
    """The share of the training over which the learning rate rises from zero."""
    max_gradient_norm: float | None = None

    def rate_factor(self, done: int, total: int) -> float:
        """What the learning rate is multiplied by, after `done` of the phase's batches."""
        rise = min(1.0, (done + 1) / (self.warmup * total)) if self.warmup else 1.0
        return rise * (1 - done / total) if self.linear_decay else rise


def train_network(
    network: nn.Module, phase: Phase, train: Objective, validation: Objective, context: Context
) -> None:
    """Train, and leave the network in eval mode at its epoch of lowest validation loss.

    All randomness is seeded anew each epoch, so a killed run resumes to the same weights.
    """
    if not len(train.lengths) or not len(validation.lengths):
        raise BenchError(
            f"The {phase.name} phase needs training and validation data, but has "
            f"{len(train.lengths)} and {len(validation.lengths)} items. Choose another split."
        )
    checkpoint = context.work_dir / f"{phase.name}.checkpoint" if context.work_dir else None
    state: dict[str, Any] = {"epoch": 0, "best_loss": math.inf, "best": None}
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        if state["epoch"] < phase.epochs:
            network.load_state_dict(state.pop("latest"), strict=False)
            phase.optimizer.load_state_dict(state.pop("optimizer"))

    for epoch in range(state["epoch"], phase.epochs):
        torch.manual_seed(context.seed * 100_003 + epoch)
        train_loss = train_epoch(network, phase, train, epoch, context)
        loss = _validation_loss(network, phase, validation, context)
        if not math.isfinite(train_loss + loss):
            raise BenchError(
                f"Training diverged in epoch {epoch + 1} of {phase.name}. Lower the learning rate."
            )
        curves = {f"{phase.name}_train_loss": train_loss, f"{phase.name}_validation_loss": loss}
        context.log(step=epoch + 1, **curves)
        latest = changing_weights(network)
        state["epoch"] = epoch + 1
        if loss < state["best_loss"]:
            state |= {"best_loss": loss, "best": latest}
        if checkpoint:
            unfinished = state["epoch"] < phase.epochs
            resume = {"latest": latest, "optimizer": phase.optimizer.state_dict()}
            with atomic_path(checkpoint) as scratch:
                torch.save(state | resume if unfinished else state, scratch)

    if state["best"] is not None:
        network.load_state_dict(state["best"], strict=False)
    network.zero_grad()
    network.eval()


def changing_weights(network: nn.Module) -> dict[str, Tensor]:
    """A copy of the buffers and the parameters that are not frozen."""
    trained = ((name, p) for name, p in network.named_parameters() if p.requires_grad)
    return {
        name: tensor.detach().to("cpu", copy=True)
        for name, tensor in (*trained, *network.named_buffers())
    }


def length_batches(
    lengths: Sequence[int], batch_size: int, rng: np.random.Generator
) -> list[list[int]]:
    """Every item once, in shuffled batches of like length and nearly equal size."""
    sizes = np.asarray(lengths)
    n_batches = math.ceil(len(sizes) / batch_size)
    # Even sizes avoid a last batch of one, which batch normalisation cannot train on.
    batches = np.array_split(rng.permutation(len(sizes)), n_batches)
    sorted_batches: list[list[int]] = []
    for first in range(0, n_batches, BATCHES_PER_BUCKET):
        members = batches[first : first + BATCHES_PER_BUCKET]
        bucket = np.concatenate(members)
        bucket = bucket[np.argsort(sizes[bucket], kind="stable")]
        sorted_batches += [batch.tolist() for batch in np.array_split(bucket, len(members))]
    return [sorted_batches[at] for at in rng.permutation(n_batches)]


def train_epoch(
    network: nn.Module, phase: Phase, objective: Objective, epoch: int, context: Context
) -> float:
    """One pass of updates; gives the mean loss."""
    rng = np.random.default_rng([context.seed, epoch])
    batches = length_batches(objective.lengths, phase.batch_size, rng)[: phase.max_batches]
    network.train()
    total = torch.zeros((), device=context.device)
    for done, batch in enumerate(track(batches, f"{phase.name} {epoch + 1}/{phase.epochs}")):
        factor = phase.rate_factor(epoch * len(batches) + done, phase.epochs * len(batches))
        for group in phase.optimizer.param_groups:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * factor
        with autocast(context.device, phase.dtype):
            loss = objective.loss(batch)
        phase.optimizer.zero_grad()
        loss.backward()
        if phase.max_gradient_norm:
            nn.utils.clip_grad_norm_(network.parameters(), phase.max_gradient_norm)
        phase.optimizer.step()
        total += loss.detach()
    return total.item() / len(batches)


@torch.no_grad()
def _validation_loss(
    network: nn.Module, phase: Phase, objective: Objective, context: Context
) -> float:
    # The same batches and draws every epoch, so that epochs differ in their weights alone.
    torch.manual_seed(context.seed)
    rng = np.random.default_rng(context.seed)
    most = phase.max_validation_batches or phase.max_batches
    batches = length_batches(objective.lengths, phase.batch_size, rng)[:most]
    network.eval()
    total = torch.zeros((), device=context.device)
    with autocast(context.device, phase.dtype):
        for batch in batches:
            total += objective.loss(batch) * len(batch)
    return total.item() / sum(map(len, batches))
