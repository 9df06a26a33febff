import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sympatry
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.spool import Spool
from sympatry.occurrences.parts.stored import store, text_column

UUID = "526ababd-aff2-4ce8-b111-d8013b9d8b42"
INATURALIST = "https://www.inaturalist.org/observations/"


@pytest.mark.parametrize(
    ("headers", "cells", "kept", "url"),
    [
        ("id,quality_grade", "7.0,research", "7", INATURALIST + "7"),
        ("id,url,quality_grade", "1,http://inaturalist.ca/observations/7,research", "7", INATURALIST + "7"),
        ("observation_uuid", UUID, UUID, INATURALIST + UUID),
        ("gbifID,occurrenceID", f"99,{INATURALIST}7", "99", "https://www.gbif.org/occurrence/99"),
        ("gbifID,occurrenceID", f"3.1E+09,{INATURALIST}7", "7", INATURALIST + "7"),
        ("SAMPLING EVENT IDENTIFIER", "S12", "S12", "https://ebird.org/checklist/S12"),
        ("dataResourceUid,recordID", f"dr1,{UUID}", UUID, f"https://biocache.ala.org.au/occurrences/{UUID}"),
        ("id", "Öst-12", "Öst-12", ""),
        ("id,url,quality_grade", "7/edit,https://example.org/7,research", "7/edit", ""),
        ("notes", "none", "", ""),
    ],
)
def test_links_are_built_from_checked_ids(read, tmp_path, headers, cells, kept, url):
    found = read(f"scientific_name,lat,lon,date,{headers}\nAcer glabrum,49.125,-123,2024-05-14,{cells}\n")
    found.files()["records.parquet"](tmp_path / "out")
    for records in (found, sympatry.read_records(tmp_path / "out")):
        assert records.evidence([0]).iloc[0].tolist() == [0, 49.125, -123, pd.Timestamp("2024-05-14"), kept, url]


@given(st.lists(st.lists(st.text(max_size=4), max_size=4), min_size=1, max_size=4), st.integers(1, 5))
def test_text_survives_scratch_files(batches, rows):
    texts = [text_column(pa.array(["cut off", *texts], pa.string()))[1:] for texts in batches]
    spool = Spool.of([store(Scratch(), {"id": column}) for column in texts])
    assert [text for batch in spool.batches(["id"], rows) for text in batch["id"]] == [t for b in batches for t in b]


@pytest.mark.parametrize(
    ("header", "cell", "minute"),
    [
        ("eventTime", "08:35", 515),
        ("time", "12:05 AM", 5),
        ("TIME OBSERVATIONS STARTED", "00:00:00", 0),
        ("eventDate", "2021-04-03T08:35:42", 515),
        ("date", "14/5/2021 4:05 pm", 965),
        # 120 degrees west is eight hours behind Greenwich.
        ("time_observed_at", "2021-04-04 01:30:00 UTC", 1050),
        ("time_observed_at", "2021-04-04 02:30:00 +0100", 1050),
        ("eventDate", "2021-04-03T18:30-07:00", 1050),
        ("eventDate", "2021-04-03T00:00:00", -1),
        ("eventDate", "2021-04-03", -1),
        ("time", "25:00", -1),
        ("time", "dusk", -1),
    ],
)
def test_time_of_day(read, header, cell, minute):
    found = read(f"name,lat,lon,{header}\nAcer glabrum,49,-120,{cell}\nAcer glabrum,49,-120,\n")
    assert next(found.batches(details=True))["minute"].tolist() == [minute, -1]


def test_taxa_have_their_family_and_order(read):
    found = read("species,lat,lon,Family,Order\nAcer glabrum,49,-120,SAPINDACEAE,Sapindales\nPoa annua,49,-120,,2\n")
    assert found.taxa[["family", "order"]].to_numpy().tolist() == [["Sapindaceae", "Sapindales"], ["", ""]]


def test_evidence_is_found_in_a_real_export(shared):
    path = shared / "records/bc_parks/boya.csv.gz"
    found = sympatry.read_records(path)
    evidence = found.evidence(range(len(found.taxa)))
    rows = pd.read_csv(path, dtype={"id": str}).set_index("id").loc[evidence["id"]]
    assert evidence["latitude"].to_numpy() == pytest.approx(rows["latitude"].to_numpy(), abs=1e-12)
    assert (evidence["url"] == INATURALIST + evidence["id"]).all()
