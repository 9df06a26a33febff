"""Saving figures for a journal."""

import io
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from PIL import Image

from sympatry.core.helper import hand_over

DPI = 300
# Of the clouds of points and tiles that an SVG file holds as pixels. The page embeds these files.
_LAYER_DPI = 150


def save_figures(figures: Mapping[str, Figure], folder: Path) -> None:
    """Write each figure to the subfolder `figures` as PNG and SVG, the same bytes every time."""
    with saving_figures(figures, folder):
        pass


@contextmanager
def saving_figures(figures: Mapping[str, Figure], folder: Path) -> Iterator[None]:
    """As `save_figures`, by the end of the block. A helper process draws while the block runs."""
    renderings = {name: hand_over(_render, figure) for name, figure in figures.items()}
    yield
    for name, rendered in reversed(renderings.items()):
        (folder / "figures").mkdir(exist_ok=True)
        for ending, content in rendered().items():
            (folder / "figures" / f"{name}.{ending}").write_bytes(content)


def _render(figure: Figure) -> dict[str, bytes]:
    # Two calls of savefig would lay the figure out twice and draw it four times.
    canvas, dpi, engine, svg = figure.canvas, figure.dpi, figure.get_layout_engine(), io.BytesIO()
    svg_style = matplotlib.rc_context({"svg.hashsalt": "sympatry", "svg.fonttype": "none"})
    with svg_style, ThreadPoolExecutor(1) as compressor:
        figure.dpi = DPI
        pixels = FigureCanvasAgg(figure)
        pixels.draw()  # type: ignore[no-untyped-call]
        png = compressor.submit(_as_png, pixels.buffer_rgba(), opaque=to_rgba(figure.get_facecolor())[3] == 1)  # type: ignore[no-untyped-call]
        figure.set(dpi=_LAYER_DPI, layout_engine="none")
        FigureCanvasSVG(figure).print_svg(svg, metadata={"Date": None})  # type: ignore[no-untyped-call]
        figure.set(dpi=dpi, canvas=canvas, layout_engine=engine)
        return {"png": png.result(), "svg": svg.getvalue()}


def _as_png(rgba: memoryview, *, opaque: bool) -> bytes:
    (height, width, _), file = rgba.shape or (), io.BytesIO()
    image = Image.frombuffer("RGBA", (width, height), rgba, "raw", "RGBA", 0, 1)  # type: ignore[arg-type]
    (image.convert("RGB") if opaque else image).save(file, "png", dpi=(DPI, DPI), compress_level=2)
    return file.getvalue()
