"""Which inputs each of a version's features comes from."""

import numpy as np

from ..plan.plan import blocks_of_frame
from ..program.lineage import sources_of
from .version import Version


class Lineage:
    """Inputs are listed in the version's order."""

    def __init__(self, version: Version) -> None:
        inputs = version.inputs
        columns = [
            np.repeat(np.array(members, dtype=np.intp), [inputs[at].width for at in members])
            for _, members in blocks_of_frame(inputs)
        ]
        sets, self._positions = sources_of(version.plan.program, columns)
        self._sources = [tuple(inputs[at].name for at in sorted(each)) for each in sets]
        self._features = version.assembly.outputs
        used = frozenset().union(*sets)
        self.unused_inputs = [each.name for at, each in enumerate(inputs) if at not in used]
        # Of all the features' lists together. Normalizing 100,000 columns makes it ten billion.
        self.size = int(np.array([len(each) for each in sets])[self._positions].sum())

    def sources_at(self, position: int) -> list[str]:
        """The inputs of one feature."""
        return list(self._sources[self._positions[position]])

    def feature_sources(self) -> dict[str, list[str]]:
        """Features with the same inputs share one list."""
        lists = [list(each) for each in self._sources]
        return {
            each.name: lists[at] for each, at in zip(self._features, self._positions.tolist(), strict=True)
        }
