import itertools
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sympatry
from sympatry import InputError

UUID = "526ababd-aff2-4ce8-b111-d8013b9d8b42"
EXPORT = "id,uuid,scientific_name,latitude,longitude,coordinates_obscured,updated_at,quality_grade\n"
GBIF = (
    "gbifID\toccurrenceID\tspecies\tscientificName\tdecimalLatitude\tdecimalLongitude\tcoordinateUncertaintyInMeters\n"
)
OPEN_DATA = "observation_uuid\tobserver_id\tlatitude\tlongitude\tpositional_accuracy\ttaxon_id\tquality_grade\n"
OPEN_TAXA = """taxon_id\tancestry\trank_level\trank\tname\tactive
1\t\t70\tkingdom\tPlantae\ttrue
2\t1\t20\tgenus\tAcer\ttrue
3\t1/2\t10\tspecies\tAcer glabrum\ttrue
4\t1/2/3\t5\tvariety\tAcer glabrum douglasii\ttrue
5\t1/2\t11\tcomplex\tAcer saccharum\ttrue
"""


def names(found):
    return sorted(found.to_pandas()["taxon"])


@pytest.mark.parametrize(
    ("header", "bad", "good", "rule"),
    [
        ("coordinates_obscured", "TRUE", "false", "obscured or private location"),
        ("geoprivacy", "obscured", "open", "obscured or private location"),
        ("taxon_geoprivacy", "private", "", "obscured or private location"),
        ("informationWithheld", "Coordinates hidden", "collector's name", "obscured or private location"),
        ("dataGeneralizations", "Location generalised to 10km", "", "obscured or private location"),
        ("occurrenceStatus", "ABSENT", "PRESENT", "absences"),
        ("individualCount", "0", "10", "absences"),
        ("captive_cultivated", "true", "false", "captive or cultivated"),
        ("captive", "cultivated", "wild", "captive or cultivated"),
        ("quality_grade", "casual", "needs_id", "captive or cultivated"),
        ("establishmentMeans", "MANAGED", "INTRODUCED", "captive or cultivated"),
        ("basisOfRecord", "LIVING_SPECIMEN", "PRESERVED_SPECIMEN", "captive or cultivated"),
        ("basisOfRecord", "FossilSpecimen", "HumanObservation", "fossils"),
        ("taxonRank", "FAMILY", "SUBSPECIES", "rank above genus"),
        ("coordinateUncertaintyInMeters", "251", "", "accuracy too coarse"),
        ("accuracy", "1.5 km", "±30m", "accuracy too coarse"),
        ("accuracy (m)", "1000 m", "250", "accuracy too coarse"),
    ],
)
def test_each_mark(read, header, bad, good, rule):
    found = read(f"scientific_name,lat,lon,{header}\nAcer rubrum,49,-123,{bad}\nAcer glabrum,49,-123,{good}\n")
    assert (names(found), found.dropped, found.rows_read) == (["Acer glabrum"], {rule: 1}, 2)


def test_obscured_records_never_pass(read):
    gbif = GBIF + "1\thttps://www.inaturalist.org/observations/7\tAcer rubrum\t\t49\t-123\t27000\n"
    own = "name,lat,lon,accuracy\nAcer rubrum,49,-123,27000\nAcer glabrum,49,-123,5000\n"
    export = "scientific_name,latitude,longitude,positional_accuracy,public_positional_accuracy\n"
    export += "Acer rubrum,49,-123,5,27000\n"
    assert names(read(gbif, own, export, max_accuracy=1e6)) == ["Acer glabrum"]


def test_private_coordinates_are_never_read(read):
    text = "name,latitude,longitude,private_latitude,private_longitude\nAcer rubrum,,,1,2\nAcer glabrum,49,-123,3,4\n"
    assert read(text).to_pandas()[["latitude", "longitude"]].to_numpy().tolist() == [[49, -123]]
    for options in ({"columns": {"latitude": "Private Latitude"}}, {"environment": "private_latitude"}):
        with pytest.raises(InputError, match="private locations"):
            read(text, **options)


def test_the_latest_copy_stays_and_an_obscured_one_drops_all(read):
    old = (
        EXPORT
        + "1,,Acer rubrum,49,-123,false,2020-01-01 10:00:00 UTC,research\n2,,Acer negundo,49,-123,true,,research\n"
    )
    new = EXPORT + "1,,Acer glabrum,49,-123,false,2021-01-01 10:00:00 UTC,research\n"
    new += "2.0,,Acer negundo,49,-123,false,2021-01-01 10:00:00 UTC,research\n"
    for texts in ((old, new), (new, old)):
        found = read(*texts)
        assert names(found) == ["Acer glabrum"]
        assert found.dropped == {"repeats of another record": 2, "obscured or private location": 1}


def test_one_observation_from_three_providers(read):
    export = EXPORT + f"7,{UUID},Acer glabrum,49,-123,false,,research\n"
    gbif = GBIF + "99\thttps://www.inaturalist.org/observations/7\tAcer glabrum\t\t49\t-123\t\n"
    gbif += "7\turn:herbarium:7\tAcer rubrum\t\t49\t-123\t\n"
    open_data = OPEN_DATA + f"{UUID}\t1\t49\t-123\t\t3\tresearch\n"
    for texts in itertools.permutations([export, gbif, open_data]):
        assert names(read(*texts, OPEN_TAXA)) == ["Acer glabrum", "Acer rubrum"]


def test_ids_that_prove_nothing_lose_no_records(read):
    same = "name,lat,lon\n" + "Acer glabrum,49,-123\n" * 2
    assert len(read(same, same)) == 4
    first, second = (
        f"id,name,lat,lon\n1,Acer glabrum,{latitude},-123\n1,Acer rubrum,49,-123\n" for latitude in (48, 49)
    )
    assert names(read(first, second)) == ["Acer glabrum", "Acer glabrum", "Acer rubrum"]
    assert len(read(GBIF + "3.1E+09\t\tAcer glabrum\t\t49\t-123\t\n" * 2)) == 2


ROW = st.tuples(
    st.integers(1, 8),
    st.sampled_from(["Acer glabrum", "ACER GLABRUM", "Acer", "Bombus mixtus"]),
    st.integers(48, 50),
    st.sampled_from("abc"),
)


@given(st.lists(ROW, min_size=2, max_size=20), st.randoms())
def test_order_of_rows_and_tables_changes_nothing(rows, random):
    def result(rows):
        table = pd.DataFrame(rows, columns=["id", "scientific_name", "latitude", "user_login"]).assign(longitude=-123)
        found = sympatry.read_records([table[:1], table[1:]])
        assert len(found) == table["id"].nunique()
        return found.taxa.to_csv(), sorted(found.to_pandas().to_csv(index=False).splitlines())

    assert result(rows) == result(random.sample(rows, len(rows)))


def test_repeats_are_found_when_ids_do_not_fit_in_memory(monkeypatch):
    monkeypatch.setattr("sympatry.occurrences.parts.spool.LOT_ROWS", 130)
    ids = [*range(1000), *range(500, 700)]
    table = pd.DataFrame({"gbifID": ids, "species": "Acer glabrum", "lat": [number / 100 for number in ids], "lon": 5})
    assert sorted(sympatry.read_records(table).to_pandas()["latitude"]) == [number / 100 for number in range(1000)]


def test_open_data(tmp_path):
    rows = [
        ("", 4, "research"),
        ("", 5, "research"),
        ("", 1, "needs_id"),
        (27000, 3, "research"),
        ("", 3, "casual"),
        ("", "", "needs_id"),
    ]
    (tmp_path / "observations.csv").write_text(
        OPEN_DATA + "".join("\t1\t49\t-123\t{}\t{}\t{}\n".format(*row) for row in rows)
    )
    with pytest.raises(InputError, match=r"taxa\.csv"):
        sympatry.read_records(tmp_path)
    (tmp_path / "taxa.csv").write_text(OPEN_TAXA)
    for source in (tmp_path, tmp_path / "observations.csv"):
        found = sympatry.read_records(source)
        assert found.taxa[["taxon", "group"]].to_numpy().tolist() == [["Acer", "Plantae"], ["Acer glabrum", "Plantae"]]
        assert list(found.dropped) == [
            "obscured or private location",
            "captive or cultivated",
            "no name",
            "rank above genus",
        ]


def test_ebird(read):
    rows = [
        ("species", "Anas platyrhynchos", "G1", ""),
        ("species", "Anas platyrhynchos", "G1", ""),
        ("issf", "Junco hyemalis", "G1", ""),
        ("slash", "Aythya marila/affinis", "", ""),
        ("spuh", "Anatidae sp.", "", ""),
        ("domestic", "Anas platyrhynchos (Domestic type)", "", ""),
        ("species", "Pavo cristatus", "", "X"),
    ]
    text = "GLOBAL UNIQUE IDENTIFIER\tLATITUDE\tLONGITUDE\tCATEGORY\tSCIENTIFIC NAME\tGROUP IDENTIFIER\tEXOTIC CODE\t\n"
    text += "".join(
        f"URN:Cornell:EBIRD:OBS{number}\t49\t-123\t" + "\t".join(row) + "\t\n" for number, row in enumerate(rows)
    )
    found = read(text, GBIF + "5\tURN:catalog:CLO:EBIRD:OBS2\tJunco hyemalis\t\t49\t-123\t\n")
    assert names(found) == ["Anas platyrhynchos", "Aythya", "Junco hyemalis"]
    assert found.in_groups("Aves").all()
    assert found.dropped == {"repeats of another record": 2, "captive or cultivated": 2, "rank above genus": 1}


def test_darwin_core_archive_without_a_header(tmp_path):
    terms = ("scientificName", "decimalLatitude", "decimalLongitude")
    fields = "".join(f'<field index="{place + 1}" term="terms/{term}"/>' for place, term in enumerate(terms))
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        core = '<core rowType="terms/Occurrence" fieldsTerminatedBy=";">'
        core += f"<files><location>a.txt</location></files>{fields}</core>"
        archive.writestr("meta.xml", f'<archive xmlns="urn:text">{core}</archive>')
        archive.writestr("a.txt", "1;Acer glabrum Torr.;49;-123\n")
        archive.writestr("verbatim.txt", "scientificName,lat,lon\nAcer rubrum,49,-123\n")
    assert names(sympatry.read_records(tmp_path / "archive.zip")) == ["Acer glabrum"]


def test_typed_tables_and_gbif_parquet(tmp_path):
    frame = pd.DataFrame(
        {
            "gbifid": [1.0, 2.0, None],
            "species": pd.Categorical(["Acer glabrum", "Acer rubrum", "Acer rubrum"]),
            "decimallatitude": 49.0,
            "decimallongitude": -123,
            "recordedby": [["a", "b"], [], ["a", "b"]],
            "eventdate": pd.to_datetime(["2020-05-01 23:00", "2020-01-01 00:00", None]).tz_localize(
                "America/Vancouver"
            ),
            "year": [2020, 2020, None],
            "month": [5, None, None],
            "day": [1, None, None],
        }
    )
    parts = tmp_path / "occurrence.parquet"
    parts.mkdir()
    (parts / "000000").touch()
    frame.to_parquet(parts / "000001")
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.write(parts / "000001", "occurrence.parquet/000001")
    for source in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame), parts, tmp_path / "download.zip"):
        (batch,) = sympatry.read_records(source).batches()
        assert batch["taxon"].tolist() == [0, 1, 1]
        assert batch["observer"].tolist() == [0, -1, 0]
        assert batch["day"].tolist() == [18383, -(2**31), -(2**31)]
    assert next(sympatry.read_records(frame.drop(columns="year")).batches())["day"][0] == 18383


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("ala_records.csv", 8),
        ("ebird_ebd.txt", 283),
        ("gbif.parquet", 1000),
        ("gbif_dwca.zip", 1310),
        ("gbif_resaved_latin1.csv", 380),
        ("gbif_simple.zip", 91),
        ("inaturalist_export.csv.zip", 1278),
    ],
)
def test_every_row_of_a_real_file_is_accounted_for(shared, name, rows):
    found = sympatry.read_records(shared / "records/formats" / name)
    assert len(found) + sum(found.dropped.values()) == rows
    assert found.has_dates and found.has_observers and all(found.taxa["group"])


def test_real_exports_agree_with_their_own_lineage_columns(shared):
    folder = shared / "records/bc_parks"
    rows = pd.concat(map(pd.read_csv, folder.iterdir()))
    rows = rows[
        ~rows["coordinates_obscured"] & ~rows["captive_cultivated"] & ~(rows["public_positional_accuracy"] > 250)
    ]
    hybrids = rows["scientific_name"].where(rows["scientific_name"].str.contains("×"))
    expected = rows["taxon_species_name"].fillna(hybrids).fillna(rows["taxon_genus_name"]).value_counts()
    found = sympatry.read_records([folder, folder / "boya.csv.gz"])
    assert found.taxa.set_index("taxon")["records"].to_dict() == expected.to_dict()


def test_open_data_says_when_its_taxa_lack_an_id(read):
    observations = "observation_uuid\tlatitude\tlongitude\ttaxon_id\nx\t49\t-123\t7\n"
    with pytest.raises(sympatry.InputError, match="lacks 1 of the taxon ids"):
        read(observations, "taxon_id\tancestry\trank\tname\n8\t1/2\tspecies\tAcer glabrum\n")


@pytest.mark.parametrize(
    ("headers", "kept", "dropped", "rule"),
    [
        ("coordinates_obscured", "0.0", "1.0", "obscured or private location"),
        ("informationWithheld", "collector's name", "position blurred", "obscured or private location"),
        ("individualCount,occurrenceStatus", "0,PRESENT", "0,", "absences"),
        ("organismQuantity", "0.5", "0", "absences"),
        ("quality_grade,captive_cultivated", "casual,false", "casual,", "captive or cultivated"),
    ],
)
def test_marks_in_merged_and_partly_filled_columns(read, headers, kept, dropped, rule):
    found = read(f"species,lat,lon,{headers}\nAcer glabrum,1,2,{kept}\nPoa annua,1,2,{dropped}\n")
    assert found.taxa["taxon"].tolist() == ["Acer glabrum"]
    assert found.dropped == {rule: 1}
