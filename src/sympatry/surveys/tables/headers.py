"""What headers and labels mean in tables that people make themselves."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sympatry.files.reading import header_key


def _words(text: str) -> list[str]:
    return text.split()


SITE_WORDS = ("site", "plot", "sample", "releve", "quadrat", "station", "stand", "tile")
# The likeliest first: a table may have both site_id and a coarser SITE, or an OTU and the species that it belongs to.
SITE_HEADERS = [word + end for end in ("id", "no", "nr", "number", "code", "", "s", "name") for word in SITE_WORDS]
TAXON_HEADERS = [
    *_words("otu otuid asv asvid featureid taxon taxa species scientificname taxonname speciesname"),
    *_words("speciescode speciesnr speciesid taxoncode taxonid"),
]
VALUE_HEADERS = _words("value abundance count cover biomass presence density individuals reads n")
LAYER_HEADERS = ("layer", "stratum", "tier")
OCCASION_HEADERS = ("year", "month", "season", "date", "visit", "plot", "sample")
RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")
LINEAGE_HEADERS = ("taxonomy", "lineage", "consensuslineage", "taxon")

ADDED_UP = {"count", "counts", "individuals", "reads", "n", "number", "biomass", "catch"}
LARGEST_KEPT = {"cover", "coverage", "presence", "domin", "dafor", "blanquet"}

_ENGLISH_TOTALS = {"total", "totals", "sum"}
_TOTALS = {*_ENGLISH_TOTALS, *_words("summe gesamt totaal totale somme suma")}
_SUMMARIES = _TOTALS | {*_words("richness shannon simpson diversity evenness chao frequency constancy")}
_SUMMARY_HEADERS = {
    *(count + taxa for count in ("", "n", "no", "nr", "num", "noof", "numberof") for taxa in ("species", "taxa")),
    *_words("speciesnumber speciescount nspp abundance individuals grandtotal rowsums colsums"),
}
_ABOUT_SITES = {
    *SITE_WORDS,
    *_words("subplot transect replicate block treatment trap habitat locality location region country observer"),
    *_words("year month day date time season visit remarks remark notes note comments comment"),
    *_words("latitude longitude easting northing utm coordinate coord elevation elev altitude depth slope aspect"),
    *_words("area effort reads temperature salinity moisture"),
}
_ABBREVIATIONS = {*_words("id lat lon long lng alt ph yr rep temp")}
_QUALIFIERS = {
    *_words("no nr number code name of m cm km ha c deg degrees dd decimal wgs x y asl mean size type"),
    *_words("sampling survey collection start end soil water air"),
}
_NUMBERINGS = {*_words("no nr num number code")}
_NUMBERED = {*SITE_WORDS, *_words("subplot transect trap block replicate row record")}
_ID_HEADERS = {*SITE_WORDS, *_words("row fid objectid")} | {
    unit + end for unit in _NUMBERED for end in (*_NUMBERINGS, "id")
}
_ABOUT_TAXA = {
    *RANKS,
    *LINEAGE_HEADERS,
    *LAYER_HEADERS,
    *TAXON_HEADERS,
    *_words("domain confidence sequence author authority commonname id index remarks notes comments"),
}

_SEQUENCE_LABEL = (
    r"(?i:(?:\w+_)?(?:z?otu|asv|esv|denovo|taxon|species|spp?)[\W_]*\d+)|[0-9a-f]{32}|[ACGT]{30,}|[kd]__.*"
)
_LATIN_NAME = r"[A-Z][a-z]+[ _.](?:[a-z-]{2,}(?:a|us|um|is|i|ae|ns|es|ale|se|or|x|on)|spp?\.?)(?:[ _].*)?"
TAXON_LABEL = re.compile(f"{_SEQUENCE_LABEL}|{_LATIN_NAME}")
SITE_LABEL = re.compile(rf"(?i:{'|'.join(SITE_WORDS)}|relevé|trap|[SED]RR)[\W_]*[A-Za-z]?\d.*")
NUMBERED_LABEL = re.compile(r".*\d.*")


@lru_cache(1 << 14)
def words_of(header: str) -> frozenset[str]:
    """The words of a header such as "decimalLatitude" or "Altitude (m)", without numbers."""
    return frozenset(map(header_key, re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header))))


def totals_among(labels: Sequence[str]) -> list[str]:
    """The labels of rows of totals. "Somme" and its like count only in the last row, since they also name places."""
    keys = {label: header_key(label).removeprefix("grand") for label in labels if not label[-1:].isdigit()}
    return [label for label, key in keys.items() if key in _TOTALS and (key in _ENGLISH_TOTALS or label == labels[-1])]


def is_summary(header: str) -> bool:
    """Whether a header names something worked out from the taxa, such as their total or richness."""
    words = words_of(header)
    # "Simpson's hedgehog cactus" is no index of diversity.
    only_these = words <= _SUMMARIES | _QUALIFIERS | {
        "species",
        "sp",
        "spp",
        "taxa",
        "otu",
        "index",
        "s",
        "h",
        "wiener",
        "weaver",
    }
    is_stated = bool(words & (_TOTALS - {"sum", "suma", "somme"})) or (bool(words & _SUMMARIES) and only_these)
    return is_stated or header_key(header) in _SUMMARY_HEADERS


def describes_sites(header: str) -> bool:
    """Whether a header names a fact about sites and nothing else: "Sampling date" does, and "Date palm" does not."""
    words = words_of(header)
    return bool(words & _ABOUT_SITES) and words <= _ABOUT_SITES | _ABBREVIATIONS | _QUALIFIERS


def may_describe_sites(header: str) -> bool:
    """As `describes_sites`, with abbreviations such as "lat"."""
    words = words_of(header)
    return describes_sites(header) or (bool(words & _ABBREVIATIONS) and words <= _ABBREVIATIONS | _QUALIFIERS)


def names_an_id(header: str) -> bool:
    """Whether a header names numbers that only tell things apart: "Plot no." and "treeID" do, "Plot size" does not."""
    words = words_of(header)
    is_numbering = bool(words & _NUMBERINGS) and bool(words & _NUMBERED) and words <= _NUMBERINGS | _NUMBERED
    return is_numbering or "id" in words or header_key(header) in _ID_HEADERS


def could_be_code(header: str) -> bool:
    """Whether such a header could as well be the code of a taxon, as LAT and TRAP2 could."""
    return not describes_sites(header) or bool(re.fullmatch(r"[A-Z]{4}\d*", header))


def describes_taxa(header: str) -> bool:
    return header_key(header) in _ABOUT_TAXA


def share_of_digits(labels: Sequence[str]) -> float:
    characters = "".join(labels)
    return sum(map(str.isdigit, characters)) / max(len(characters), 1)


def share_matching(pattern: re.Pattern[str], labels: Iterable[str]) -> float:
    matches = [bool(pattern.fullmatch(label)) for label in labels]
    return sum(matches) / max(len(matches), 1)
