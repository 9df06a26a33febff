"""Names in figures, and files for a journal."""

import warnings

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sympatry.figures.colouring import Colouring
from sympatry.figures.edges import draw_networks
from sympatry.figures.export import save_figures
from sympatry.figures.fonts import fallback_fonts
from sympatry.figures.labels import Slant, short_names


def network_of(*names):
    edges = pd.DataFrame({"taxon_a": names[:-1], "taxon_b": names[1:], "weight": 0.5})
    return draw_networks({"": edges}, "weight", Slant(names), taxa=len(names))


@given(st.lists(st.lists(st.sampled_from(["a" * 20, "b", "c"]), min_size=1, max_size=8).map("".join), max_size=20))
def test_different_names_get_different_short_labels(names):
    labels = short_names(names)
    assert len(set(labels)) == len(set(names)) and all(len(label) < 42 for label in labels)
    assert all(label == name for label, name in zip(labels, names, strict=True) if len(name) < 30)


def test_only_scientific_names_are_italic():
    slant = Slant(["Rosa canina"])
    assert {slant(name) for name in ("Rosa", "Rosa canina", "Rosa_canina", "Poa annua var. aquatica")} == {"italic"}
    assert {slant(name) for name in ("Coast Live Oak", "poison oak", "OTU_4", "Western poison oak")} == {"normal"}


@pytest.mark.parametrize(
    ("names", "italic"),
    [
        (["Brachy", "PHTH", "Protopl", "Ceratoz1", "Miniglmn"], []),
        (["Oak", "Wood ant", "Coast Live Oak"], []),
        (["Rosa", "Poa"], ["Rosa", "Poa"]),
        (["Rosa", "Poa annua", "Poa_alpina", "OTU_4"], ["Rosa", "Poa annua", "Poa_alpina"]),
    ],
)
def test_italics_follow_the_names_as_a_whole(names, italic):
    assert [name for name in names if Slant(names)(name) == "italic"] == italic


def test_files_are_at_300_dpi_and_in_vectors_with_italic_names(tmp_path):
    figure = network_of("Rosa canina", "OTU_4")
    save_figures({"network": figure}, tmp_path)
    with Image.open(tmp_path / "figures/network.png") as png:
        assert round(png.info["dpi"][0]) == 300 and png.width == int(300 * figure.get_figwidth())
    lines = (tmp_path / "figures/network.svg").read_text(encoding="utf-8").splitlines()
    assert [[("italic" in line) for line in lines if name in line] for name in (">Rosa", ">OTU")] == [[True], [False]]


def test_chinese_and_japanese_names_are_drawn_in_a_font_that_has_them(tmp_path):
    if not fallback_fonts("栎コ"):
        pytest.skip("needs a font with Chinese and Japanese letters")
    with warnings.catch_warnings(action="error"):
        figure = network_of("蒙古栎", "コナラ")
        figure.savefig(tmp_path / "network.png")


def test_a_trait_keeps_its_colours_whichever_taxa_are_drawn():
    colouring = Colouring(pd.Series({"a": "herb", "b": "shrub", "c": "tree"}))
    assert colouring.of(["c"]) == colouring.of("abc")[2:]
    assert [label for label, _ in colouring.key(["c", "unlisted"])] == ["tree", "other or unknown"]
