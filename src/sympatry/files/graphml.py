"""GraphML, which Cytoscape and Gephi open. Importing NetworkX for it would be a fifteenth of a short run."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import pandas as pd

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}  # by NumPy's kinds


def write_graphml(edges: pd.DataFrame, path: Path, taxa: Iterable[str] = ()) -> None:
    """Save an undirected graph.

    Args:
        edges: `taxon_a`, `taxon_b` and any other columns, which become attributes. Blank cells are left out.
        taxa: Nodes to keep even if they have no edge.
    """
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    attributes = edges.drop(columns=["taxon_a", "taxon_b"]).dropna(axis="columns", how="all")
    keys = [("node", name, "string") for name in ("name", "label")]  # Cytoscape shows the one, Gephi the other.
    keys += [
        ("edge", str(name), _TYPES.get(own.dropna().infer_objects().dtype.kind, "string"))
        for name, own in attributes.items()
    ]
    for owner, name, kind in keys:
        SubElement(root, "key", {"id": f"{owner}_{name}", "for": owner, "attr.name": name, "attr.type": kind})
    graph = SubElement(root, "graph", edgedefault="undirected")
    for taxon in dict.fromkeys(map(_text, [*taxa, *edges["taxon_a"], *edges["taxon_b"]])):
        _fill(SubElement(graph, "node", id=taxon), {"name": taxon, "label": taxon})
    for row in edges.to_dict("records"):
        _fill(SubElement(graph, "edge", source=_text(row.pop("taxon_a")), target=_text(row.pop("taxon_b"))), row)
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _fill(element: Element, cells: Mapping[Any, Any]) -> None:
    for name, cell in cells.items():
        if pd.notna(cell):
            SubElement(element, "data", key=f"{element.tag}_{name}").text = _text(cell)


def _text(cell: object) -> str:
    return str(cell).lower() if isinstance(cell, bool) else _NOT_XML.sub("\ufffd", str(cell))
