from spinney.core.multiway.descent import Descent, Draft

class ErrorPruning(Descent):
    def __init__(self, draft: Draft, confidence: float, raising: bool, gaps: bool) -> None: ...
