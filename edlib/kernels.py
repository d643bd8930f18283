"""The paper's two kernels, on histograms a and b:

    Eq. 1    χ²(a, b) = 1 − Σ_z (a_z − b_z)² / ½(a_z + b_z)
    Eq. 2    M(a, b)  = the mean of Eq. 1 over the dictionaries, one for each k

Both are 1 − 2·distance/dictionaries, where distance = Σ (a − b)²/(a + b) runs over the bins of them all.
"""

from numbers import Integral
from typing import Any

import numpy as np
import scipy  # its parts load when they are first used

from edlib._fast.chi2 import chi2_distance
from edlib.errors import InputError


def kernel_from_distance(distance: np.ndarray, n_dictionaries: int, out: np.ndarray | None = None) -> np.ndarray:
    """Eq. 2, which for one dictionary is Eq. 1."""
    kernel = np.multiply(distance, -2 / n_dictionaries, out=out)
    kernel += 1
    return kernel


def chi2_kernel(X: Any, Y: Any = None, *, n_jobs: int | None = None) -> np.ndarray:
    """The paper's Eq. 1 between histograms. A bin that is empty in both counts 0.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, bins)
    Y : array or sparse matrix of shape (m, bins), optional
        By default, X.
    n_jobs : int or None
        Threads; None uses every core.

    Returns
    -------
    ndarray of shape (n, m)

    Examples
    --------
    >>> chi2_kernel([[1, 0, 0], [0.5, 0.5, 0]]).round(3).tolist()
    [[1.0, -0.333], [-0.333, 1.0]]
    """
    return multichannel_chi2_kernel(X, Y, n_channels=1, n_jobs=n_jobs)


def multichannel_chi2_kernel(X: Any, Y: Any = None, *, n_channels: int, n_jobs: int | None = None) -> np.ndarray:
    """The paper's Eq. 2: the mean of Eq. 1 over dictionaries, which the paper calls channels.

    Parameters
    ----------
    X, Y, n_jobs
        As in `chi2_kernel`. Each row holds an image's histograms side by side.
    n_channels : int
        How many histograms that is.

    Returns
    -------
    ndarray of shape (n, m)

    Examples
    --------
    >>> multichannel_chi2_kernel([[1, 0, 1, 0]], [[1, 0, 0, 1]], n_channels=2).tolist()
    [[-1.0]]
    """
    X, Y = _checked(X, "X"), None if Y is None else _checked(Y, "Y")
    if Y is not None and X.shape[1] != Y.shape[1]:
        raise InputError(f"Y: got {Y.shape[1]} bins, but X has {X.shape[1]}")
    if not isinstance(n_channels, Integral) or not 1 <= n_channels <= X.shape[1]:
        raise InputError(f"n_channels: got {n_channels!r}. Allowed: a whole number from 1 to {X.shape[1]}")
    if Y is not None and scipy.sparse.issparse(X) != scipy.sparse.issparse(Y):
        X, Y = scipy.sparse.csr_array(X), scipy.sparse.csr_array(Y)
    distance = chi2_distance([X], None if Y is None else [Y], n_jobs=n_jobs)
    return kernel_from_distance(distance, n_channels, out=distance)


def _checked(histograms: Any, name: str) -> Any:
    histograms = scipy.sparse.csr_array(histograms) if scipy.sparse.issparse(histograms) else np.asarray(histograms)
    if histograms.ndim != 2 or 0 in histograms.shape:
        raise InputError(f"{name}: got shape {histograms.shape}. Allowed: (images, bins)")
    if not 0 <= histograms.min() <= histograms.max() < np.inf:
        raise InputError(f"{name}: histograms cannot hold negative, infinite or missing values")
    return histograms
