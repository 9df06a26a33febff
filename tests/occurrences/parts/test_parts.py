"""Working a part at a time gives what the whole map at once does."""

import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sympatry
from sympatry.core.machine import Scratch
from sympatry.occurrences.parts.buckets import bucket_of, buckets, deal
from sympatry.occurrences.parts.stored import Column, store
from sympatry.occurrences.tiles.table import _order_by


def assert_same(one, other, by=()):
    """Up to rounding, which may also swap rows that are all but tied."""
    one, other = (table.sort_values(list(by), ignore_index=True) for table in (one, other))
    assert len(one) > 2
    pd.testing.assert_frame_equal(one, other, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"top": 0, "min_tiles": 12}, {"within_days": 200, "environment": "elevation", "rank_by": "z"}]
)
def test_a_screen_in_parts_is_the_screen_of_the_whole(export, options, request):
    whole = sympatry.screen(export, **options)
    request.getfixturevalue("small_parts")
    parted = sympatry.screen(export[::-1], memory="500MB", **options)
    assert len(whole._index.parts) == 1 and len(parted._index.parts) >= 3
    assert parted._index.parts_kept == 0
    assert_same(parted.pairs, whole.pairs, ["taxon_a", "taxon_b"])
    assert_same(parted.taxa, whole.taxa)
    assert_same(parted.scales, whole.scales)
    assert_same(parted.fieldwork.evidence, whole.fieldwork.evidence, list(whole.fieldwork.evidence))
    assert (parted.summary(), parted.dropped) == (whole.summary(), whole.dropped)
    names = whole.pairs["taxon_b"][:3]
    for tables in zip(sympatry.tile_table(parted, names), sympatry.tile_table(whole, names), strict=True):
        assert_same(*tables)


def test_the_other_analyses_do_not_depend_on_the_parts(export, in_one_part, request):
    def analyse(screened):
        return [
            sympatry.untangle(screened, top=15).pairs.drop(columns="reason"),
            sympatry.hosts(screened).consumers.sort_values("consumer"),
            sympatry.regions(screened.records, cell=1000, count=3).cells,
        ]

    expected = analyse(in_one_part)
    request.getfixturevalue("small_parts")
    for tables in zip(analyse(sympatry.screen(export, top=3000)), expected, strict=True):
        assert_same(*tables)


def test_budget_cores_and_row_order_change_no_digit(export, small_parts, monkeypatch):
    first = sympatry.screen(export, top=500)
    monkeypatch.setattr("sympatry.occurrences.parts.runner.core_count", lambda: 3)
    second = sympatry.screen(export[::-1], top=500, memory="800MB")
    pd.testing.assert_frame_equal(first.pairs, second.pairs, check_exact=True)
    pd.testing.assert_frame_equal(first.scales, second.scales, check_exact=True)


def test_a_pickle_carries_the_parts_and_scratch_files_go_with_the_result(export, small_parts, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    screened = sympatry.screen(export[:6000], top=0)
    pickled, pairs, places = pickle.dumps(screened), screened.pairs, screened.fieldwork.places
    assert list(tmp_path.iterdir())
    del screened
    gc.collect()
    assert not list(tmp_path.iterdir())
    pd.testing.assert_frame_equal(pickle.loads(pickled).pairs, pairs)
    pd.testing.assert_frame_equal(pickle.loads(pickled).fieldwork.places, places)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=5), st.integers(0, 10**6))
def test_a_stored_column_is_indexed_as_its_array(sizes, seed):
    rng, scratch = np.random.default_rng(seed), Scratch()
    pieces = [rng.random((size, 3)) for size in (*sizes, 1)]
    column, array = Column(store(scratch, {"x": piece})["x"] for piece in pieces), np.concatenate(pieces)
    rows, (start, stop) = rng.integers(len(array), size=12), np.sort(rng.integers(len(array) + 2, size=2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sympatry.occurrences.parts.stored._BYTES_MAPPED_AT_ONCE", 100)
        np.testing.assert_array_equal(column[rows], array[rows])
    np.testing.assert_array_equal(column.cut(start, stop).read(), array[start:stop])
    with pytest.raises(IndexError):
        column[np.array([len(array)])]


@given(st.lists(st.lists(st.integers(-5, 5), max_size=8), min_size=1, max_size=4), st.integers(1, 5))
def test_dealing_keeps_every_row_and_puts_equal_keys_together(shares, count):
    scratch, keys = Scratch(), [np.array(share, np.int64) for share in shares]
    dealt = [deal(scratch, {"key": key}, bucket_of(key, count), count) for key in keys]
    found = [bucket.read()["key"] for bucket in buckets(dealt)]
    assert sorted(np.concatenate(found)) == sorted(np.concatenate(keys))
    assert sum(len(set(bucket)) for bucket in found) == len(set(np.concatenate(keys)))


@given(st.integers(0, 10**6), st.integers(1, 14))
def test_packed_keys_sort_as_the_columns_do(seed, count):
    rng = np.random.default_rng(seed)
    columns = [rng.choice(rng.integers(-span, span, 150), 300) for span in rng.choice([2, 100, 2**31], count)]
    rows = np.column_stack(columns)
    np.testing.assert_array_equal(rows[_order_by(columns)], rows[np.lexsort(columns[::-1])])
