"""Colours for classes and amounts, and the bar that shows a node's outcome."""

import numpy as np

from spinney.explain.outline import Outline
from spinney.explain.pictures.markup import FAINT, box
from spinney.explain.wording import quoted

# Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for black.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#777777")


def tint(colour: str, strength: float) -> str:
    """White at strength 0, and the colour itself at 1."""
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - strength * (255 - channel)) for channel in channels).hex()


class Colours:
    """They follow the first output. Past the palette, one colour shows the predicted share."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        outputs = outline.outputs
        self.classes = None if outputs.classes is None else outputs.classes[0]
        self.by_class = self.classes is not None and len(self.classes) <= len(PALETTE)
        self.least, self.most = outline.value[:, 0].min(), outline.value[:, 0].max()

    def _level(self, node: int) -> float:
        if self.classes is not None:
            return float(self.outline.value[node, : len(self.classes)].max())
        # Halves, so that the range of huge values can't overflow.
        span = self.most / 2 - self.least / 2
        return float((self.outline.value[node, 0] / 2 - self.least / 2) / span) if span else 1.0

    def colour(self, node: int) -> str:
        return PALETTE[self.outline.outcomes(node)[0].position if self.by_class else 0]

    def fill(self, node: int) -> str:
        if not self.outline.ends[node] or self.outline.nodes.weight[node] == 0:
            return "#ffffff"
        strength = 0.16 if self.classes is not None else 0.04 + 0.26 * self._level(node)
        return tint(self.colour(node), strength)

    def bar(self, node: int, x: float, y: float, width: float, height: float) -> str:
        if self.outline.nodes.weight[node] == 0:
            return ""
        if self.by_class and self.classes is not None:
            shares = self.outline.value[node, : len(self.classes)]
        else:
            shares = np.array([self._level(node)])
        starts = np.cumsum(shares) - shares
        return box(x, y, width, height, fill=FAINT) + "".join(
            box(x + start * width, y, share * width, height, fill=colour)
            for start, share, colour in zip(starts, shares, PALETTE, strict=False)
            if share > 0
        )

    def legend(self) -> list[tuple[str, str]]:
        """Each colour, and what it stands for."""
        target = quoted(self.outline.outputs.names[0])
        if self.classes is None:
            low, high = map(self.outline.value_text, (self.least, self.most))
            return [(PALETTE[0], f"{target}, from {low} (empty bar) to {high} (full)")]
        if not self.by_class:
            return [(PALETTE[0], f"share of the node's predicted {target}")]
        return list(zip(PALETTE, map(quoted, self.classes), strict=False))


class StepColours(Colours):
    """For a boosted tree: a colour for each sign, and bars that start from the middle."""

    def _level(self, node: int) -> float:
        largest = self.outline.largest_step
        return abs(float(self.outline.value[node, 0])) / largest if largest else 0.0

    def colour(self, node: int) -> str:
        return PALETTE[int(self.outline.value[node, 0] < 0)]

    def bar(self, node: int, x: float, y: float, width: float, height: float) -> str:
        length = self._level(node) * width / 2
        left = x + width / 2 - length * int(self.outline.value[node, 0] < 0)
        filled = box(left, y, length, height, fill=self.colour(node))
        return box(x, y, width, height, fill=FAINT) + filled

    def legend(self) -> list[tuple[str, str]]:
        return [(PALETTE[1], "lowers the sum"), (PALETTE[0], "raises the sum")]


def colours_of(outline: Outline) -> Colours:
    return StepColours(outline) if outline.step else Colours(outline)
