"""Installed fonts for the characters that matplotlib's own font lacks."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from spinney.base.messages import listing, warn

# Tried before all others, since many fonts have some Chinese characters in an unsuitable style.
_PREFERRED = (
    *("PingFang SC", "Hiragino Sans GB", "Microsoft YaHei", "Noto Sans CJK SC", "Noto Sans SC"),
    *("Source Han Sans SC", "WenQuanYi Micro Hei", "SimHei", "Arial Unicode MS"),
)
_REGULAR = 400


def families_for(text: str, families: Iterable[str]) -> list[str]:
    """`families`, and then installed ones for the characters that those lack."""
    chosen = list(families)
    if text.isascii():
        return chosen
    lacking = set(map(ord, text)).difference(*map(_characters, chosen))
    candidates = _installed()
    while lacking and (family := next(candidates, None)):
        if found := lacking & _characters(family):
            chosen.append(family)
            lacking -= found
    if lacking:
        warn(
            f"No installed font has {listing([chr(code) for code in sorted(lacking)])}, so a PNG "
            "shows boxes instead. Install one that does, such as Noto Sans CJK for Chinese."
        )
    return chosen


@cache
def _characters(family: str) -> frozenset[int]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    try:
        path = findfont(FontProperties(family=[family]), fallback_to_default=False)
        return frozenset(get_font(path).get_charmap())
    except (OSError, RuntimeError, ValueError):
        return frozenset()


def _installed() -> Iterator[str]:
    from matplotlib.font_manager import fontManager

    _add_new_fonts()
    # For a family with no regular face, matplotlib would log a complaint. Last Resort has only
    # placeholders, and the mathematical fonts put their signs in other characters' places.
    names = {
        font.name
        for font in fontManager.ttflist
        if (font.weight, font.style) == (_REGULAR, "normal")
        and not font.name.replace(" ", "").startswith(("LastResort", ".", "cm", "STIXNon"))
    }
    yield from (name for name in _PREFERRED if name in names)
    yield from sorted(names, key=lambda name: ("Sans" not in name, name))


@cache
def _add_new_fonts() -> None:
    """matplotlib lists the fonts when it is first used, and misses any installed since."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
