"""Fonts for letters that Matplotlib's own font lacks, such as Chinese and Japanese, from those on the machine."""

import functools
from contextlib import suppress

from matplotlib import font_manager, ft2font, rcParams
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text

from sympatry.core import progress


class AnyScriptFigure(Figure):
    """A figure whose texts find their fonts when it is drawn, which leaves Matplotlib's global settings alone."""

    def draw(self, renderer: RendererBase) -> None:
        for text in self.findobj(Text):
            if further := fallback_fonts(text.get_text()):
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *further])))
        super().draw(renderer)


def fonts_for(text: str) -> list[str]:
    """The font families in which a text will be drawn."""
    return [*rcParams["font.family"], *fallback_fonts(text)]


@functools.lru_cache(4096)
def fallback_fonts(text: str) -> list[str]:
    """The families that have the letters of a text that the usual font lacks."""
    if text.isascii():
        return []
    usual = _letters(font_manager.findfont(font_manager.FontProperties()))
    missing = frozenset(ord(letter) for letter in text if letter.isprintable()) - usual
    families = []
    for family, path in _installed() if missing else ():
        if missing & _letters(path):
            families.append(family)
            if not (missing := missing - _letters(path)):
                break
    if missing:
        _tell_of_boxes()
    return families


@functools.cache
def _installed() -> list[tuple[str, str]]:
    """Each family with its plainest file, sans-serif ones first."""
    # Matplotlib lists fonts only once, and so misses any that was installed later.
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in font_manager.fontManager.ttflist}):
        with suppress(OSError, RuntimeError):
            font_manager.fontManager.addfont(path)
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: (font.style == "normal", font.weight == 400))
    files = {font.name: font.fname for font in fonts if "lastresort" not in font.name.lower().replace(" ", "")}
    return sorted(files.items(), key=lambda font: ("Sans" not in font[0], font[0]))


@functools.cache
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(ft2font.FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list outlives a font that was removed.
        return frozenset()


@functools.cache
def _tell_of_boxes() -> None:
    progress.tell(
        "No font here has some letters of the names, so the PNG files show boxes. The page and the SVG files do not. "
        "Install a font such as Noto Sans CJK."
    )
