import gc
import json
import pickle

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import sympatry
from sympatry import InputError

TEXT = "scientific_name,lat,lon,class,observer,date,elevation,id\n"
TEXT += "Acer glabrum,49,-123,,Ada Field,1970-01-03,100,a-1\nAcer glabrum,50,-124,,,,,\nAnas acuta,49,-123,Aves,,,,\n"

# Version 1 as documented. Files like this must stay readable.
COLUMNS = {
    "taxon": pa.array([0, 0], pa.int32()),
    "latitude": pa.array([49.0, 50.0]),
    "longitude": pa.array([-123.0, -124.0]),
    "observer": pa.array([0, None], pa.int32()),
    "day": pa.array([2, None], pa.int32()),
    "accuracy": pa.array([None, None], pa.float32()),
    "quality": pa.array([None, None], pa.int8()),
    "environment:elevation": pa.array([100, None], pa.float32()),
}
ABOUT = {
    "format_version": 1,
    "rows": 2,
    "environment": ["elevation"],
    "inputs": ["records.csv"],
    "settings": {"max_accuracy": 250.0, "exclude": ["Aves"], "environment": ["elevation"]},
    "dropped": {"group left out": 1},
    "notes": ["1 of 2 records has no value of elevation.", "Taxa with no stated group (1) could not be excluded."],
    "synonyms": {},
    "taxa": {
        "taxon": ["Acer glabrum"],
        "group": [""],
        "rank": ["species"],
        "genus": ["Acer"],
        "common_name": [""],
        "inaturalist_id": [None],
        "records": [2],
        "lineage": [""],
    },
}


@pytest.fixture
def source(tmp_path):
    (tmp_path / "records.csv").write_text(TEXT)
    return tmp_path / "records.csv"


def write(path, columns=COLUMNS, about=ABOUT):
    parquet.write_table(pa.table(columns, metadata={"sympatry": json.dumps(about)}), path)
    return path


def test_the_command_writes_version_2(command, source, tmp_path):
    status, printed = command(
        "prepare", source, "--exclude", "Aves", "--environment", "elevation", "--out", tmp_path / "out"
    )
    assert status == 0 and "1  group left out" in printed
    path = tmp_path / "out/records.parquet"
    added = {"minute": pa.nulls(2, pa.int16()), "site": pa.nulls(2, pa.int8()), "id": pa.array(["a-1", None])}
    assert parquet.read_table(path).select([*COLUMNS, *added]).equals(pa.table(COLUMNS | added))
    assert json.loads(parquet.read_metadata(path).metadata[b"sympatry"]) == ABOUT | {
        "format_version": 2,
        "taxa": ABOUT["taxa"] | {"family": [""], "order": [""]},
    }
    assert json.loads((tmp_path / "out/run.json").read_text())["dropped"] == ABOUT["dropped"]


def test_version_1_is_read(source, tmp_path):
    found = sympatry.read_records(write(tmp_path / "old.parquet"))
    fresh = sympatry.read_records(source, exclude="Aves", environment="elevation")
    pd.testing.assert_frame_equal(found.to_pandas(), fresh.to_pandas())
    assert (found.dropped, found.inputs, found.rows_read) == (fresh.dropped, fresh.inputs, 3)
    assert found.evidence([0])[["id", "url"]].to_numpy().tolist() == [["", ""]] * 2
    assert found.points([0], details=True)["minute"].tolist() == [-1, -1]


def test_version_1_gives_families_from_its_lineages(tmp_path):
    about = ABOUT | {"taxa": ABOUT["taxa"] | {"lineage": ["Plantae|Sapindaceae|Sapindales"]}}
    assert sympatry.read_records(write(tmp_path / "old.parquet", about=about)).taxa["family"][0] == "Sapindaceae"


def test_what_the_first_release_stored_opens_whole(shared):
    found = sympatry.read_records(shared / "released/prepared-1")
    assert (len(found), len(found.taxa), found.environment) == (6000, 362, ("elevation",))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"about": ABOUT | {"format_version": 3}}, "version 3.*Upgrade"),
        ({"about": {"format_version": 1}}, "damaged"),
        ({"columns": COLUMNS | {"taxon": pa.array([0, 7], pa.int32())}}, "damaged"),
    ],
)
def test_unusable_files(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        sympatry.read_records(write(tmp_path / "records.parquet", **change))


def test_prepared_records_are_not_mixed_with_their_source(source, tmp_path):
    sympatry.prepare(source, tmp_path)
    (tmp_path / "later.csv").write_text("name,latitude,longitude\nRosa canina,48.2,16.4\n")
    with pytest.raises(InputError, match="Give it alone"):
        sympatry.read_records(tmp_path)


def test_a_failure_leaves_earlier_output_whole(command, source, tmp_path):
    out = tmp_path / "out"
    sympatry.prepare(source, out)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    status, printed = command("prepare", source, "--latitude-column", "lon", "--longitude-column", "lat", "--out", out)
    assert status == 1 and "swapped" in printed
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def test_pickled_records_outlive_the_scratch_files(read):
    records = read(TEXT, environment="elevation")
    table, pickled = records.to_pandas(), pickle.dumps(records)
    del records
    gc.collect()
    assert pickle.loads(pickled).evidence([0])["id"].tolist() == ["a-1", ""]
    pd.testing.assert_frame_equal(pickle.loads(pickled).to_pandas(), table)
