"""What `fit` records."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass
class History:
    """A number for each epoch in each curve, and why training stopped.

    `metrics` has curves by name, such as "accuracy" and "val_accuracy". `reason` is "max_epochs",
    "converged", "patience", "callback" or, if `fit` ended in an error or Ctrl-C, "interrupted".
    """

    loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    reason: str = "max_epochs"
    metrics: dict[str, list[float]] = field(default_factory=dict)

    def plot(self, **options: Any) -> "Axes":
        """Draw the curves; see `plots.loss_curves`."""
        from micrograd.training.charts import loss_curves  # matplotlib loads only now

        return loss_curves(self, **options)

    def _add(self, loss: float, val_loss: float | None, metrics: dict[str, float]) -> None:
        """Record an epoch. A curve has nan for each earlier epoch that did not measure it."""
        measured = [(self.metrics.setdefault(name, []), x) for name, x in metrics.items()]
        measured += [] if val_loss is None else [(self.val_loss, val_loss)]
        for curve, x in measured:
            curve[len(self.loss) :] = [math.nan] * (len(self.loss) - len(curve)) + [x]
        self.loss.append(loss)

    def _latest(self) -> str:
        curves = {"loss": self.loss, "val_loss": self.val_loss, **self.metrics}
        return ", ".join(f"{name}={curve[-1]:.4g}" for name, curve in curves.items() if curve)

    def __repr__(self) -> str:
        parts = f"epochs={len(self.loss)}", self._latest(), f"reason={self.reason!r}"
        return f"History({', '.join(filter(None, parts))})"

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update({"metrics": {}} | stored)  # the first release's pickles have none
