"""The paper's accuracy, which is not the ordinary one."""

from typing import Any

import numpy as np


def paper_accuracy(y_true: Any, y_pred: Any, *, n_classes: int | None = None) -> float:
    """Mean one-vs-rest accuracy (the paper's Sect. 4.1).

    A wrong label spoils only two of the l one-vs-rest answers, so this is 1 − 2(1 − accuracy)/l.

    Parameters
    ----------
    y_true, y_pred : array of labels
    n_classes : int, optional
        The l above; by default, the number of classes that occur.

    Returns
    -------
    float

    Examples
    --------
    >>> paper_accuracy(list("abcd"), list("aaaa"))
    0.625
    """
    accuracy = float(np.mean(np.asarray(y_true) == np.asarray(y_pred)))
    return 1 - 2 * (1 - accuracy) / (n_classes or len(np.union1d(y_true, y_pred)))
