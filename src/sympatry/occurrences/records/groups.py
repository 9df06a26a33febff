"""Broad groups of taxa, named as iNaturalist's iconic taxa whatever the provider."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from sympatry.core.arrays import Flags
from sympatry.core.errors import InputError, suggest

# Each group with the other names that mean it, narrowest first.
ANIMALS = {
    "Aves": ("bird", "birds"),
    "Mammalia": ("mammal", "mammals"),
    "Amphibia": ("amphibian", "amphibians"),
    "Reptilia": ("reptile", "reptiles"),
    "Actinopterygii": ("fish", "fishes"),
    "Insecta": ("insect", "insects"),
    "Arachnida": ("arachnid", "arachnids"),
    "Mollusca": ("mollusc", "molluscs", "mollusks"),
    "Animalia": ("animal", "animals", "metazoa"),
}
_GROUPS = ANIMALS | {"Plantae": ("plant", "plants"), "Fungi": ("fungus",), "Protozoa": (), "Chromista": ()}
_MEANING = {word: group for group, words in _GROUPS.items() for word in (group.lower(), *words)}
# GBIF has no class Reptilia, and gives most ray-finned fishes no class.
_PART_OF = dict.fromkeys(("squamata", "testudines", "crocodylia", "sphenodontia"), "Reptilia")
_PART_OF |= dict.fromkeys(("teleostei", "actinopteri"), "Actinopterygii")
_IMPLIED = {"Insecta": "Arthropoda", "Arachnida": "Arthropoda"}
_IMPLIED |= dict.fromkeys(("Aves", "Mammalia", "Amphibia", "Reptilia", "Actinopterygii"), "Chordata")


@lru_cache(4096)
def classify(stated: str, kingdom: str, phylum: str, class_: str | None, *lower: str) -> tuple[str, str]:
    """A taxon's iconic group, and its lineage: all the groups that it is known to belong to, joined by "|"."""
    names = {standard_name(name) for name in (stated, kingdom, phylum, class_, *lower) if name}
    names |= {_PART_OF[name.lower()] for name in names if name.lower() in _PART_OF}
    if "Chordata" in names and class_ == "" and not stated:
        names.add("Actinopterygii")
    group = next((group for group in _GROUPS if group in names), "")
    if group in ANIMALS:
        names |= {"Animalia", _IMPLIED.get(group, group)}
    return group, "|".join(sorted(names))


def standard_name(name: str) -> str:
    return _MEANING.get(name.lower().rstrip("."), name.capitalize())


def in_groups(lineages: pd.Series, names: Iterable[str], known: Sequence[str] = ()) -> Flags:
    """Which lineages include any of the named groups. A name must be standard, in a lineage, or `known`."""
    codes, distinct = pd.factorize(lineages)
    members = [set(lineage.split("|")) for lineage in distinct]
    choices = {*_GROUPS, *_IMPLIED.values(), *map(standard_name, known)}.union(*members) - {""}
    wanted = set()
    for name in names:
        if standard_name(name) not in choices:
            raise InputError(
                f"No group is called {name!r}.{suggest(name, choices)} Give a kingdom, phylum, class, order or "
                f"family that the records state, or one of {', '.join(_GROUPS)}."
            )
        wanted.add(standard_name(name))
    return np.array([bool(wanted & groups) for groups in members], bool)[codes]
