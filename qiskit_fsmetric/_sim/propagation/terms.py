"""The strings that are propagated, each through its own light cone."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ..._util.limits import memory_limit
from ..._util.threads import map_chunks
from .cone import Cone, term_cone
from .steps import Steps

_TERM_WORK, _STEP_WORK = 2.5e5, 1500.0
_KEPT_CONE_BYTES = 1 << 28


def _fixed_work(steps: int) -> float:
    return _TERM_WORK + _STEP_WORK * steps


class Terms:
    """Distinct pulled-back strings. Their cones are kept while there is room."""

    def __init__(self, steps: Steps, rotations: int, strings: np.ndarray) -> None:
        self.steps, self.rotations, self._strings = steps, rotations, strings
        self._cones: dict[int, Cone] = {}
        self._room = min(_KEPT_CONE_BYTES, memory_limit() // 16)

    def __len__(self) -> int:
        return len(self._strings)

    def cone(self, term: int) -> Cone:
        cone = self._cones.get(term)
        if cone is None:
            cone = term_cone(self.steps, self._strings[term])
            self._room -= 2 * cone.probes.nbytes
            if self._room > 0:
                self._cones[term] = cone
        return cone

    @cached_property
    def _outlines(self) -> list[tuple[int, np.ndarray]]:
        """For each term, the number of its steps and the rotations among them."""

        def outline(term: int) -> tuple[int, np.ndarray]:
            rotations = self.steps.rotations[self.cone(term).steps].astype(np.int32)
            return len(rotations), rotations[rotations < self.rotations]

        chunks = map_chunks(lambda *ends: [outline(term) for term in range(*ends)], len(self), 64)
        return [each for chunk in chunks for each in chunk]

    @property
    def setup_work(self) -> float:
        """Roughly what it costs to find the cones, if that is still to do."""
        return 0.0 if "_outlines" in vars(self) else len(self) * _fixed_work(len(self.steps.drifts))

    @cached_property
    def least_work(self) -> float:
        """What a recording costs in which nothing branches."""
        return sum(_fixed_work(steps) for steps, _ in self._outlines)

    @cached_property
    def seen(self) -> sparse.csr_array:
        """(terms, rotations): 1 where a rotation is in a term's light cone."""
        rows = [rotations for _, rotations in self._outlines]
        columns = np.concatenate([np.zeros(0, np.int32), *rows])
        parts = np.ones(len(columns)), columns, np.cumsum([0, *map(len, rows)])
        return sparse.csr_array(parts, shape=(len(self), self.rotations))
