"""Real-time event scoring that learns as it goes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deciban.classifier import AgreementClassifier
    from deciban.evaluation.backtest import backtest
    from deciban.scoring.scorer import Scorer
    from deciban.transformer import HistoryTransformer

__all__ = ["AgreementClassifier", "HistoryTransformer", "Scorer", "backtest"]

_MODULES = {
    "AgreementClassifier": "deciban.classifier",
    "HistoryTransformer": "deciban.transformer",
    "Scorer": "deciban.scoring.scorer",
    "backtest": "deciban.evaluation.backtest",
}


def __getattr__(name: str) -> Any:
    # The daemon needs neither river nor frames, so each name is imported on first use.
    if name in _MODULES:
        return getattr(import_module(_MODULES[name]), name)
    raise AttributeError(f"module 'deciban' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
