"""Real-time event scoring that learns as it goes."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deciban.classifier import AgreementClassifier

__all__ = ["AgreementClassifier"]


def __getattr__(name: str) -> Any:
    # The daemon does not need river, so it is imported on first use.
    if name == "AgreementClassifier":
        from deciban.classifier import AgreementClassifier

        return AgreementClassifier
    raise AttributeError(f"module 'deciban' has no attribute {name!r}")
