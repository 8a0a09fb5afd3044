"""scikit-learn's 1,797 digits of 8 × 8 pixels (Alpaydin and Kaynak, UCI repository)."""

import numpy as np

from studies import UnavailableError


def load() -> tuple[np.ndarray, np.ndarray]:
    """Grey levels from 0 to 16, one picture a row, and the labels."""
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise UnavailableError("install hopjax[figures] for the digits") from None
    return load_digits(return_X_y=True)


def spins() -> np.ndarray:
    """On where above 7."""
    return np.where(load()[0] > 7, 1, -1).astype(np.int8)
