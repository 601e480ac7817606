from spinney.base.arrays import Bools
from spinney.core.multiway.descent import Descent, Draft

class ID3Growth(Descent):
    def __init__(self, draft: Draft, max_depth: int) -> None: ...

class C45Growth(Descent):
    def __init__(
        self, draft: Draft, max_depth: int, min_cases: float, exact: Bools, averaged: Bools
    ) -> None: ...
