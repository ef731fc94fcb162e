"""The two stopping rules of Rakotomamonjy et al. (2008) that can stand in for the duality gap."""

from collections.abc import Callable

import numpy as np

from kernelweave._typing import Vector

#: Whether to stop, given the weights, their quadratic forms and the weights before, if any.
Rule = Callable[[Vector, Vector, Vector | None], bool]


def kkt(threshold: float = 0.1) -> Rule:
    """The gradient is level over the positive weights, and is no smaller at any zero weight."""

    def is_met(weights: Vector, forms: Vector, previous: Vector | None) -> bool:
        used, unused = forms[weights > 0], forms[weights == 0]
        if np.ptp(used) / 2 > threshold:
            return False
        # The duplicate of a kernel in use has its gradient, and would keep the rule from holding.
        rivals = unused[unused > used.min()]
        return all(np.abs(used - form).min() <= 1e-10 * form for form in rivals)

    return is_met


def settled(threshold: float = 0.001) -> Rule:
    """No weight has changed by more than the threshold."""

    def is_met(weights: Vector, forms: Vector, previous: Vector | None) -> bool:
        return previous is not None and bool(np.abs(weights - previous).max() <= threshold)

    return is_met


#: The thresholds default to the paper's.
RULES: dict[str, Callable[..., Rule]] = {"kkt": kkt, "weights": settled}
