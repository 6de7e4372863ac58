"""The baseline: PLL-BC as a lean PyTorch loop, with no DataLoader and no evaluation."""

import itertools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from benchmarks._figures import clock


class Trained(NamedTuple):
    seconds: float  # Of the epochs alone.
    predict: Callable[[np.ndarray], np.ndarray]  # From rows to their classes.


def finished(device: str) -> float:
    """The time at which the device has done all that it was given."""
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() if device == "cuda" else clock()


def network(features: int, classes: int, setting: dict[str, Any]) -> nn.Module:
    widths = [features, *(setting["hidden"] if setting["model"] == "mlp" else ())]
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(widths):
        layers += [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU()]
    layers.append(nn.Linear(widths[-1], classes))
    nn.init.zeros_(layers[-1].bias)
    for layer in layers:
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
    return nn.Sequential(*layers)


def fit(
    features: np.ndarray,
    candidates: np.ndarray,
    setting: dict[str, Any],
    *,
    device: str = "cpu",
    as_graph: bool = False,
) -> Trained:
    """Train one setting on scaled features."""
    x, mask = torch.tensor(features, device=device), torch.tensor(candidates, device=device)
    model = network(x.shape[1], mask.shape[1], setting).to(device)
    optimizer = torch.optim.SGD(
        model.parameters(),
        setting["learning_rate"],
        momentum=setting["momentum"],
        weight_decay=setting["weight_decay"],
    )

    def step(rows: torch.Tensor) -> None:
        logits, inside = model(x[rows]), mask[rows]
        scaled = logits.detach() / setting["temperature"]
        negative = scaled.masked_fill(inside, -1e9).softmax(dim=1)
        positive = scaled.masked_fill(~inside, -1e9).softmax(dim=1)
        loss = nn.functional.softplus(((negative - positive) * logits).sum(dim=1))
        optimizer.zero_grad()
        (loss.sum() / setting["batch_size"]).backward()
        optimizer.step()

    began = finished(device)
    for first in range(0, setting["epochs"], setting["halve_every"]):
        # A CUDA graph holds its learning rate, so each rate records its own.
        run = _recorded(step) if as_graph else step
        for _ in range(min(setting["halve_every"], setting["epochs"] - first)):
            for rows in torch.randperm(len(x), device=device).split(setting["batch_size"]):
                run(rows)
        optimizer.param_groups[0]["lr"] /= 2
    seconds = finished(device) - began

    @torch.no_grad()
    def predict(rows: np.ndarray) -> np.ndarray:
        return model.eval()(torch.tensor(rows, device=device)).argmax(dim=1).cpu().numpy()

    return Trained(seconds, predict)


def _recorded(step: Callable[[torch.Tensor], None]) -> Callable[[torch.Tensor], None]:
    """`step` replayed from a CUDA graph for each batch size. The first call of a size records."""
    graphs: dict[int, tuple[torch.cuda.CUDAGraph, torch.Tensor]] = {}

    def run(rows: torch.Tensor) -> None:
        if len(rows) in graphs:
            graph, slot = graphs[len(rows)]
            slot.copy_(rows)
            graph.replay()
            return
        side = torch.cuda.Stream()  # Recording needs a warm-up, which is this batch's own step.
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step(rows)
        torch.cuda.current_stream().wait_stream(side)
        graph, slot = graphs[len(rows)] = torch.cuda.CUDAGraph(), rows.clone()
        with torch.cuda.graph(graph):
            step(slot)

    return run
