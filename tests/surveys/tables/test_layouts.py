"""One table of counts, written as programs and people write it."""

import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import sympatry
from sympatry import InputError
from sympatry.surveys.tables.covariates import join_covariates
from sympatry.surveys.tables.options import TableOptions
from sympatry.surveys.tables.reading import read_community

random = np.random.default_rng(3)
TAXA = ["Acer rubrum", "Betula nana", "Carex nigra", "Dryas octopetala", "Erica cinerea", "Festuca ovina"]
SITES = [f"K{number}" for number in range(30)]
COUNTS = pd.DataFrame(random.negative_binomial(1, 0.2, (30, 6)), SITES, TAXA).rename_axis("site")
LONG = COUNTS.rename_axis(columns="taxon").stack().rename("count").reset_index().query("count > 0")
TURNED = COUNTS.T.rename_axis("species")
LINEAGES = [f"k__Plantae; p__; f__{'AB'[number > 2]}aceae; g__{name.split()[0]}" for number, name in enumerate(TAXA)]
ELEVATION = random.integers(900, 1500, 30)


@pytest.fixture
def read(tmp_path):
    """Save a frame or a text as a file, and read it."""

    def run(table, **options):
        text = table if isinstance(table, str) else table.to_csv(index=not pd.api.types.is_integer_dtype(table.index))
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return read_community(TableOptions(tmp_path / "table.csv", **options))

    return run


def assert_holds(community, expected=COUNTS):
    found = pd.DataFrame(community.values, community.sites, community.taxa)
    assert (sorted(found.index), sorted(found.columns)) == (sorted(expected.index), sorted(expected.columns))
    np.testing.assert_array_equal(found.loc[expected.index, expected.columns], expected)


def as_mothur(label="0.03"):
    return (
        COUNTS.rename_axis("Group").assign(label=label, numOtus=6).reset_index()[["label", "Group", "numOtus", *TAXA]]
    )


def halves(long):
    return pd.concat([long.assign(count=long["count"] // 2, part=1), long.assign(count=-(-long["count"] // 2), part=2)])


SAME = {
    "biom": "# Constructed from biom file\n"
    + TURNED.astype(float).rename_axis("#OTU ID").assign(taxonomy=LINEAGES).to_csv(sep="\t"),
    "mothur": as_mothur().to_csv(sep="\t", index=False),
    "count table": TURNED.assign(total=TURNED.sum(axis=1)).rename_axis("Representative_Sequence"),
    "phyloseq": LONG.set_axis(["Sample", "OTU", "Abundance"], axis=1).assign(Species="alba", site="one").to_csv(),
    "turboveg": LONG.set_axis(["RELEVE_NR", "SPECIES_NR", "COVER_CODE"], axis=1).assign(LAYER=6),
    "layer column": TURNED.assign(Layer=6)[["Layer", *SITES]],
    "r row names": TURNED.rename_axis(None),
    "taxonomy first": TURNED.reset_index().assign(Family="Aceae")[["Family", "species", *SITES]],
    "row numbers first": TURNED.reset_index().to_csv(),
    "subsamples": halves(LONG).rename(columns={"site": "plot.id", "taxon": "species.name", "part": "quadrat"}),
    "long with a total": pd.concat([LONG, pd.DataFrame({"site": ["Total"], "count": [LONG["count"].sum()]})]),
    "long with other headers": LONG.set_axis(["Aufnahme", "Art", "Anzahl"], axis=1),
    "copied from markdown": f"```csv\n{LONG.to_csv(index=False)}```\n",
    "dada2": TURNED.rename_axis(None).assign(Genus="Salix", Species=["alba", None] * 3),
    "genus and epithet": LONG.assign(genus=LONG.taxon.str.split().str[0], species=LONG.taxon.str.split().str[1]).drop(
        columns="taxon"
    ),
    "ids": COUNTS.assign(ID=range(30), plot=np.arange(30) % 3, Zeile=range(1, 31)),
    "years": COUNTS.assign(Year=2020, Jahr=2000 + np.arange(30) % 4, SamplingDate="2020-05-01"),
    "coordinates": COUNTS.assign(lat=random.uniform(50, 51, 30), decimalLongitude=4.5, X=3, Y=np.arange(30) % 5),
    "elevation": COUNTS.assign(**{"Elevation (m)": ELEVATION}),
    "words": COUNTS.assign(Boden=random.choice(["Ton", "Sand"], 30)),
    "summaries": COUNTS.assign(**{"Species richness": 4, "Total abundance": 9, "Shannon": 1.2, "species": 4}),
    "unnamed summaries": COUNTS.assign(S=(COUNTS > 0).sum(axis=1), N=COUNTS.sum(axis=1)),
    "total row": pd.concat([COUNTS, COUNTS.sum().to_frame("Total").T]).rename_axis("site"),
    "unnamed total row": pd.concat([COUNTS, COUNTS.sum().to_frame("Yhteensä").T]).rename_axis("site"),
    "turned margins": COUNTS.assign(Altitude=ELEVATION, Total=COUNTS.sum(axis=1))
    .T.assign(Frequency=3)
    .rename_axis("taxon"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_table(read, form):
    community = read(SAME[form])
    assert_holds(community)
    assert community.notes[0].startswith("Took 6 taxa from") and "and 30 sites from" in community.notes[0]
    assert "'Acer rubrum'" in community.notes[0] and "'K0'" in community.notes[0]


@pytest.mark.parametrize(
    "taxon", ["Date palm", "Long-tailed tit", "LAT", "TRAP2", "PH", "Simpson's cactus", "Sand martin", "X"]
)
def test_taxa_that_sound_like_other_columns_stay(read, taxon):
    table = COUNTS.rename(columns={TAXA[2]: taxon})
    assert_holds(read(table), table)


def test_a_chance_sum_among_rare_taxa_is_no_total(read):
    rare = pd.DataFrame(0, COUNTS.index, TAXA).assign(**{taxon: np.arange(30) == 0 for taxon in TAXA[:2]}).astype(int)
    assert_holds(read(rare), rare)


CODES = ["Achimill", "Agrostol", "Airaprae", "Alopgeni", "Anthodor", "Bellpere"]
NUMBERED = COUNTS.set_axis(CODES, axis=1).set_axis([str(number) for number in range(1, 31)])
BLANKS = COUNTS.astype(object).mask(COUNTS == 0)
SEASONS = halves(LONG).rename(columns={"part": "season"})
UNNAMED = halves(LONG.assign(count=LONG["count"].clip(0, 90))).set_axis(["site", "taxon", "value", "part"], axis=1)


@pytest.mark.parametrize(
    ("table", "flag", "options", "expected"),
    [
        (NUMBERED.T, "--taxa-in", {"taxa_in": "rows"}, NUMBERED),
        (TURNED.rename_axis("sample"), "--taxa-in", {"taxa_in": "rows"}, COUNTS),
        (COUNTS.assign(Hoehe=ELEVATION), "--not-taxa", {"not_taxa": "hoehe"}, COUNTS),
        (COUNTS.assign(Breite=random.uniform(1, 2, 30)), "--not-taxa", {"not_taxa": ["Breite"]}, COUNTS),
        (COUNTS.assign(Poa=ELEVATION), "--not-taxa", {"not_taxa": "none"}, COUNTS.assign(Poa=ELEVATION)),
        (BLANKS, "--blank", {"blank": "zero"}, COUNTS),
        (BLANKS.fillna(0, limit=1).iloc[:, :1].join(BLANKS.iloc[:, 1:]), "--blank", {"blank": "zero"}, COUNTS),
        (BLANKS, "--blank", {"blank": "missing"}, BLANKS.astype(float)),
        (LONG.rename(columns={"count": "a"}).assign(b=1), "--value-column", {"value_column": "a"}, COUNTS),
        (LONG.rename(columns={"site": "a"}).assign(b=1), "--site-column", {"site_column": "a"}, COUNTS),
        (
            LONG.rename(columns={"taxon": "a"}).assign(b="Ton" + LONG.site),
            "--taxon-column",
            {"taxon_column": "a"},
            COUNTS,
        ),
        (SEASONS, "--repeats", {"repeats": "sum"}, COUNTS),
        (UNNAMED, "--repeats", {"repeats": "max"}, -(-COUNTS // 2)),
        (pd.concat([COUNTS, COUNTS]), "--repeats", {"repeats": "sum"}, 2 * COUNTS),
    ],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(read, table, flag, options, expected):
    with pytest.raises(InputError) as refusal:
        read(table)
    assert flag in refusal.value.for_command_line
    assert_holds(read(table, **options), expected)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.concat([as_mothur(), as_mothur("0.05")]), {}, "a table for each label: '0.03', '0.05'"),
        (TURNED.reset_index(drop=True), {"taxa_in": "rows"}, "which column names them"),
        (COUNTS.assign(**{TAXA[0]: ELEVATION}).reset_index(drop=True), {}, "a taxon or the site ids"),
        (COUNTS, {"not_taxa": "Acer rubrun"}, "Did you mean 'Acer rubrum'"),
        (COUNTS, {"site_column": "sitte"}, "Did you mean 'site'"),
        (COUNTS, {"taxa_in": "columns", "value_column": "site"}, "has no meaning"),
        ("site,taxon,cover\na,Acer,r\na,Acer,+\n", {"repeats": "sum"}, "cannot be added up"),
        ("site,Acer,Poa\n,ind/m2,ind/m2\na,1,2\nb,0,3\nc,4,0\n", {}, "units or a second header"),
    ],
)
def test_faults_are_named(read, table, options, message):
    with pytest.raises(InputError, match=message):
        read(table, **options)


def test_metadata_after_lineages_are_no_taxa(read):
    lineages = COUNTS.set_axis(LINEAGES, axis=1)
    assert_holds(read(lineages.rename_axis("index").assign(days=np.arange(30) % 3)), lineages)


def test_covariates_settle_which_way_a_table_lies(read):
    covariates = pd.DataFrame({"site": NUMBERED.index, "wet": 1})
    assert_holds(read(NUMBERED.T, covariates=covariates), NUMBERED)


def test_several_columns_make_a_site(read):
    visits = SEASONS[["site", "season"]].drop_duplicates().assign(rain=lambda rows: rows.season * 10)
    community = read(SEASONS, site_column="site,season")
    assert len(community.sites) == 60 and community.values.sum() == COUNTS.sum().sum()
    rain = join_covariates(TableOptions(None, visits), community).table.rain
    assert (rain["K4_1"], rain["K4_2"]) == (10, 20)


def test_juice_merges_layers_and_keeps_its_header_data(read):
    community = read(
        "Table from relevés of the file: heath.wct\n;; 7 ; 8 ; 9 \n"
        "Acer;1;r;2;.\nAcer;6;3;+;\nCarex;6;.;1;2\nPoa;6;1;.;5\nDryas;6;.;2;1\n\n\nTable head:\n\n"
        "Table number;Releve number;ALTITUDE\n 1;9;300\n 2;8;200\n 3;7;100\n"
    )
    codes = pd.DataFrame(np.array(community.classes)[community.values.astype(int)], community.sites, community.taxa)
    assert list(codes.index) == ["7", "8", "9"] and list(codes.Acer) == ["3", "2", "0"] and codes.shape[1] == 4
    assert list(community.site_facts.ALTITUDE) == ["100", "200", "300"]


def test_cover_codes_in_the_first_row_are_no_units_and_blanks_among_them_are_absences(read):
    community = read("Species;1;2;3\nAcer;r;r;\nCarex;1;2;1\nPoa;3;;4\nDryas;;1;2\n")
    assert community.values[:, 0].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    "text", ["site,Acer,Poa\na,few,many\nb,,few\n", "site,taxon,cover\na,Acer,few\na,Poa,many\nb,Poa,few\n"]
)
def test_an_absence_lies_below_the_users_own_classes(read, text):
    community = read(text, classes="few,many", blank="zero")
    assert community.classes == ("0", "few", "many") and community.values.tolist() == [[1, 2], [0, 1]]


def test_qiime_metadata_has_types_and_comments(read, tmp_path):
    rows = "".join(f"{site}\t{number % 3}\t{number}\t7.5\n" for number, site in enumerate(SITES))
    header = "sample-id\trun\tdepth\tph\n#q2:types\tcategorical\tnumeric\tnumeric\n# resampled in May\n"
    (tmp_path / "metadata.tsv").write_text(header + rows)
    model = sympatry.fit_marginals(COUNTS, tmp_path / "metadata.tsv", formula="~ run + depth")
    assert model.terms == ("(Intercept)", "run[1]", "run[2]", "depth") and len(model.sites) == 30


@pytest.mark.parametrize("form", ["json", "hdf5"])
def test_biom_files_are_read_by_their_library(tmp_path, monkeypatch, form):
    biom, h5py = pytest.importorskip("biom"), pytest.importorskip("h5py")
    lineages = [{"taxonomy": lineage.split("; ")} for lineage in LINEAGES]
    table = biom.Table(TURNED.to_numpy(), TAXA, SITES, lineages, [{"height": int(one)} for one in ELEVATION])
    if form == "json":
        (tmp_path / "table.biom").write_text(table.to_json("a test"))
    else:
        with h5py.File(tmp_path / "table.biom", "w") as file:
            table.to_hdf5(file, "a test")
    community = read_community(TableOptions(tmp_path / "table.biom"))
    assert_holds(community)
    assert community.traits.genus["Carex nigra"] == "Carex" and list(community.site_facts.height) == list(ELEVATION)
    monkeypatch.setitem(sys.modules, "biom", None)
    with pytest.raises(InputError, match=r"sympatry\[biom\]"):
        read_community(TableOptions(tmp_path / "table.biom"))


def test_taxonomy_serves_as_traits(command, tmp_path):
    (tmp_path / "table.tsv").write_text(SAME["biom"])
    graph = sympatry.graph(tmp_path / "table.tsv")
    assert list(graph.marginals.traits.columns) == ["taxonomy", "kingdom", "family", "genus"]
    assert sympatry.figures.zoomed_taxa(graph, ["Baceae"]) == TAXA[3:]
    status, printed = command(
        "graph", tmp_path / "table.tsv", "--trait", "family", "--zoom", "Baceae", "--no-report", "--out", tmp_path
    )
    assert status == 0 and "Took 6 taxa from the rows" in printed
    assert "Zoomed to 3 taxa" in (tmp_path / "figures/network_zoom.svg").read_text(encoding="utf-8")


def test_other_columns_are_covariates_only_when_named():
    table = COUNTS.assign(elevation=ELEVATION, transect=np.arange(30) // 5, total=COUNTS.sum(axis=1))
    assert "elevation" not in str(sympatry.fit_marginals(table).terms)
    model = sympatry.fit_marginals(table, formula="~ elevation", group="transect")
    assert model.design[:, 1].tolist() == ELEVATION.tolist() and len(set(model.groups)) == 6
    with pytest.raises(InputError, match="'total', which is not a covariate"):
        sympatry.fit_marginals(table, formula="~ total")


def test_a_wide_frame_raises_no_warning_and_its_result_pickles(tmp_path):
    columns = [pd.Series(random.poisson(20, 30), SITES, name=f"t{number}") for number in range(150)]
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.PerformanceWarning)
        wide = pd.concat(columns, axis=1)
        ordination = sympatry.ordinate(
            wide, wide.add_prefix("c"), formula="~ ct1", family={"*": "poisson", "t2": "gamma"}
        )
        sympatry.save(pickle.loads(pickle.dumps(ordination)), tmp_path, report=False)
        assert ordination.simulate(seed=1).reset_index().shape == (30, 151)


def test_taxa_may_be_named_after_the_samples(read):
    assert_holds(read(TURNED.assign(Art=TAXA).reset_index(drop=True), taxa_in="rows"))


@pytest.mark.parametrize("typo", ["Clay", "clay."])
def test_a_category_in_two_spellings_is_refused(typo):
    covariates = pd.DataFrame({"soil": [typo, *["sand", "clay"] * 14, "sand"]}, COUNTS.index)
    with pytest.raises(InputError, match="Spell them alike"):
        sympatry.fit_marginals(COUNTS, covariates)


def test_taxonomy_is_said_to_become_traits(read):
    assert read(SAME["biom"]).notes[1:] == ("Kept as traits of the taxa: 'taxonomy'.",)


def uneven_taxa(sites, taxa):
    """Counts of taxa that run from rare to common, as in any real community."""
    means = np.geomspace(0.1, 20, len(taxa))
    counts = np.random.default_rng(1).negative_binomial(2, 2 / (2 + means), (len(sites), len(taxa)))
    return pd.DataFrame(counts, sites, taxa)


@pytest.mark.parametrize(
    "table",
    [
        uneven_taxa([f"p{50_000 + 37 * n}" for n in range(30)], [f"nz{n:02}" for n in range(12)]),
        uneven_taxa([f"A{n}" for n in range(15)], [f"B{n}" for n in range(15)]),
        uneven_taxa(["Ash", "Bog", "Dune", "Fen", "Heath", "Moor", "Scree", "Wood"], CODES),
        uneven_taxa([f"K{n}" for n in range(20)], ["Brachy", "PHTH", "HMIN2", "Oribatl1", "Ceratoz1"]),
        uneven_taxa([f"K{n}" for n in range(20)], [str(n) for n in range(1001, 1013)]),
    ],
)
def test_with_a_blank_corner_an_ordinary_table_is_read_and_a_turned_one_is_questioned(read, table):
    assert_holds(read(table), table)
    with pytest.raises(InputError) as refusal:
        read(table.T)
    assert "--taxa-in" in refusal.value.for_command_line
    assert_holds(read(table.T, taxa_in="rows"), table)


def test_a_table_with_no_sign_either_way_has_its_taxa_in_columns(read):
    alike = COUNTS.rename_axis(None).set_axis([f"t{number}" for number in range(6)], axis=1)
    assert_holds(read(alike), alike)


@pytest.mark.parametrize(
    ("header", "values", "is_id"),
    [
        ("plot_id", ELEVATION, True),
        ("Plot no.", np.arange(30) // 3, True),
        ("plotcode", 50_001 + np.arange(30), True),
        ("X", np.arange(1, 31), True),
        ("Zeile", np.arange(30), True),
        ("plot size", ELEVATION, False),
        ("number of traps", np.arange(30) % 4, False),
        ("site index", ELEVATION, False),
        ("depth", np.arange(1, 31), False),
        ("rank", np.random.default_rng(0).permutation(30) + 1, False),
    ],
)
def test_ids_are_covariates_only_when_named(header, values, is_id):
    covariates = pd.DataFrame({header: values, "wet": np.sin(np.arange(30))}, COUNTS.index)
    model = sympatry.fit_marginals(COUNTS, covariates, family="poisson")
    assert any(header in term for term in model.terms) != is_id and "wet" in model.terms
    assert (f"Left out of the formula: {header} (an id or a row number)." in model.notes) == is_id
    named = sympatry.fit_marginals(COUNTS, covariates, formula=f"~ `{header}`", family="poisson")
    assert named.design[:, 1].tolist() == list(values)
