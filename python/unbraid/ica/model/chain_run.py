"""Everything that one chain has done so far, as plain arrays."""

from dataclasses import dataclass, field

import numpy as np

from unbraid.ica.model.posterior import Arrays


@dataclass(frozen=True)
class ChainRun:
    state: Arrays = field(default_factory=dict)  # the sampler's and the background's; empty before the start
    sums: Arrays = field(default_factory=dict)  # over the sweeps after warm-up
    kept: Arrays = field(default_factory=dict)  # traces and thinned draws, with time on the first axis

    @property
    def sweeps(self) -> int:
        return int(self.state.get("sweeps", 0))

    def followed_by(self, later: ChainRun) -> ChainRun:
        """Continue with a run that began at this one's state and kept only its own traces and draws."""
        both = {name: np.concatenate([self.kept[name], later.kept[name]]) for name in self.kept.keys() & later.kept}
        return ChainRun(later.state, later.sums, self.kept | later.kept | both)
