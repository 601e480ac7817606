from spinney.core.arrays import Floats, Ints
from spinney.core.multiway.ranking import Ranked
from spinney.core.threads import CancelFlag

class Sample:
    def __init__(
        self,
        ranked: Ranked,
        labels: Ints,
        weights: Floats,
        shares_missing: bool,
        cancel: CancelFlag,
    ) -> None: ...
