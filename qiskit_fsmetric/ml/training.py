"""The downstream training of arXiv:2506.21940, section IV.7, resumable after every step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import linear

from .._io.container import Arrays, Header, nest, unnest
from .._util.progress import progress
from .._util.seeds import Stream
from .._util.threads import short_steps
from ..sculpture import log_kappa_monitor
from .design import Design, Encoded, Encoder, Projection, Schedule
from .layer import CircuitLayer
from .losses import Loss


def start_readout(outputs: int, observables: int, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(0, observables**-0.5, (outputs, observables))


class HybridNetwork(torch.nn.Module):
    """The circuit's expectation values, followed by a linear readout."""

    def __init__(self, layer: CircuitLayer, outputs: int) -> None:
        super().__init__()
        self.layer = layer
        rng = Stream.READOUT_WEIGHTS.generator(layer.run.seed)
        weight = start_readout(outputs, len(layer.observables), rng)
        self.readout = torch.nn.Parameter(torch.from_numpy(weight))
        self.bias = torch.nn.Parameter(torch.zeros(outputs, dtype=torch.float64))

    def forward(self, rows: Encoded) -> torch.Tensor:
        values = self.layer.expectations(rows.angles, self.layer.weight + rows.offsets)
        return linear(values, self.readout, self.bias)

    def to_arrays(self) -> Arrays:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def load_arrays(self, arrays: Arrays) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


class Trainer:
    """AdamW on the loss, with the gradient of the circuit's weights clipped.

    Attributes:
        history: One record for each finished epoch.
    """

    def __init__(self, network: HybridNetwork, schedule: Schedule, loss: Loss) -> None:
        self.network = network
        self.loss = loss
        self.schedule = schedule
        readout = [network.readout, network.bias]
        groups = [
            {"params": [network.layer.weight], "lr": schedule.learning_rate},
            {"params": readout, "lr": schedule.readout_learning_rate},
        ]
        self.optimizer = torch.optim.AdamW(groups, fused=True)
        self.step = 0
        self.history: list[dict[str, float]] = []
        self._sums = np.zeros(3)

    def train(
        self,
        rows: Encoded,
        evaluation: Encoded | None,
        log_kappa: Callable[[np.ndarray], float],
        after_step: Callable[[], None],
    ) -> None:
        """Run the steps that are left. `log_kappa` measures the conditioning at given θ_task."""
        size, per_epoch = self.schedule.batch_size, self.schedule.steps_per_epoch(len(rows))
        total = per_epoch * self.schedule.epochs
        with short_steps(), progress("Training", total - self.step) as advance:
            for epoch in range(self.step // per_epoch, self.schedule.epochs):
                rng = Stream.EPOCH_ORDER.generator(self.network.layer.run.seed, epoch)
                for batch in torch.from_numpy(rng.permutation(len(rows))).split(size)[
                    self.step % per_epoch :
                ]:
                    self._take_step(rows[batch])
                    self.step += 1
                    if self.step % per_epoch == 0:
                        self._end_epoch(len(rows), evaluation, log_kappa)
                    after_step()
                    advance()

    def to_parts(self) -> tuple[Header, Arrays]:
        """Return all that `resume` needs, as a JSON header and arrays."""
        arrays = {"sums": self._sums, **nest("network", self.network.to_arrays())}
        for index, state in self.optimizer.state_dict()["state"].items():
            arrays |= nest(f"adam{index}", {name: value.numpy() for name, value in state.items()})
        return {"history": self.history}, arrays

    def resume(self, step: int, header: Header, arrays: Arrays) -> None:
        self.step, self.history, self._sums = step, header["history"], arrays["sums"].copy()
        self.network.load_arrays(unnest("network", arrays))
        saved = self.optimizer.state_dict()
        saved["state"] = {
            index: {name: torch.tensor(a) for name, a in unnest(f"adam{index}", arrays).items()}
            for group in saved["param_groups"]
            for index in group["params"]
        }
        self.optimizer.load_state_dict(saved)

    @torch.enable_grad()
    def _take_step(self, batch: Encoded) -> None:
        self.optimizer.zero_grad()
        outputs = self.network(batch)
        loss = self.loss(outputs, batch.targets)
        score = self.loss.score(outputs.detach(), batch.targets, whole=False)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self.network.layer.weight, self.schedule.clip)
        self.optimizer.step()
        self._sums += len(batch) * np.array([loss.item(), score, norm.item()])

    @torch.no_grad()
    def _end_epoch(
        self, count: int, evaluation: Encoded | None, log_kappa: Callable[[np.ndarray], float]
    ) -> None:
        loss, score, norm = (self._sums / count).tolist()
        record = {"loss": loss, self.loss.score_name: score, "gradient_norm": norm}
        record["log_kappa"] = log_kappa(self.network.layer.weight.detach().numpy())
        if evaluation is not None:
            pair = self.network(evaluation), evaluation.targets
            record["eval_loss"] = self.loss(*pair).item()
            record[f"eval_{self.loss.score_name}"] = self.loss.score(*pair, whole=True)
        self.history.append(record)
        self._sums = np.zeros(3)


MONITORED_ROWS = 7

Rows = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a prediction needs, and the record of each epoch."""

    encoder: Encoder
    task: np.ndarray
    readout: np.ndarray
    bias: np.ndarray
    history: list[dict[str, float]]


def fit_network(design: Design, layer: CircuitLayer, rows: Rows, evaluation: Rows | None) -> Fitted:
    """Fit the meta-model and then the weights to (features, targets), or resume."""
    run, schedule, (features, targets) = layer.run, design.schedule, rows
    projection = Projection.fit(features, len(design.split.inputs))
    run.plan(schedule.cost(layer, len(features), len(evaluation[0]) if evaluation else 0))
    network = HybridNetwork(layer, design.loss.outputs)
    trainer = Trainer(network, schedule, design.loss)
    if saved := run.restore(up_to=schedule.epochs * schedule.steps_per_epoch(len(features))):
        step, header, arrays = saved
        encoder = Encoder.from_parts(header["encoder"], unnest("encoder", arrays))
        trainer.resume(step, header, arrays)
    else:
        meta = design.meta_model(projection(features), run.seed)
        encoder = Encoder(projection, meta, design.meta_scale)
    frozen_header, frozen_arrays = encoder.to_parts() if run.directory else ({}, {})

    def save() -> None:
        if run.directory:
            header, arrays = trainer.to_parts()
            header, arrays = (
                header | {"encoder": frozen_header},
                arrays | nest("encoder", frozen_arrays),
            )
            run.save(trainer.step, header, arrays)

    encoded = encoder(features, targets)
    watched = encoded[
        Stream.MONITORED_ROWS.generator(run.seed).permutation(len(encoded))[:MONITORED_ROWS]
    ]
    origins = design.split.rows(watched.angles.numpy(), watched.offsets.numpy())
    monitor = log_kappa_monitor(design.split, origins, run.seed)
    trainer.train(encoded, encoder(*evaluation) if evaluation else None, monitor, save)
    final = network.to_arrays()
    return Fitted(encoder, final["layer.weight"], final["readout"], final["bias"], trainer.history)
