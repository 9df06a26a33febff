import datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sympatry import InputError
from sympatry.files.dates import NO_DAY, days, find_date_order


def read(*texts, stated=None):
    cells = pa.array(texts, pa.string())
    found = days(cells, lambda: find_date_order([cells], "The column", stated))
    return [None if day == NO_DAY else datetime.date(1970, 1, 1) + datetime.timedelta(int(day)) for day in found]


@pytest.mark.parametrize(
    "text",
    [
        *("2021-04-03", "2021/4/3", "20210403", "2021-04-03T23:59Z", "2021-04-03 23:30:00 -0700", "2021-04-03T08"),
        *("2021-04-03 10:00 America/Vancouver", "2021-04-03 UTC", "2021-04-03T08:00/2021-04-03T09:30", "03.04.2021"),
        *("3 April 2021", "Apr 3, 2021 4:05 PM", "3-Apr-21", "44289", "44289.75", "1617451200000"),
        *("Sat Apr 03 2021 10:00:00 GMT-0700 (PDT)", "Saturday, 3rd of April 2021", "03APR2021", "3. 4. 21"),
    ],
)
def test_spellings_of_one_day(text):
    assert read(text) == [datetime.date(2021, 4, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "2021",
        "2021-04",
        "202104",
        "April 2021",
        "2021-04-03/2021-04-05",
        "2021-04-03/05",
        "2021-02-30",
        "2021-04/05",
        "2021-04-03 to 2021-04-05",
        "April 3-5, 2021",
        "spring",
        "today",
        "3-5 April 2021",
    ],
)
def test_no_single_day(text):
    assert read(text, None) == [None, None]


@given(st.lists(st.dates(datetime.date(1800, 1, 1), datetime.date(2100, 1, 1)), max_size=5), st.booleans())
def test_one_telling_date_settles_the_order(dates, day_first):
    dates = [*dates, datetime.date(2020, 1, 31)]
    assert read(*(date.strftime("%d/%m/%Y" if day_first else "%m/%d/%Y %H:%M") for date in dates)) == dates


def test_doubt_is_never_guessed():
    with pytest.raises(InputError, match=r"01/02/2024.*date_order"):
        read("01/02/2024")
    with pytest.raises(InputError, match="mixes"):
        read("13/02/2024", "02/13/2024")
    with pytest.raises(InputError, match="not in the order mdy"):
        read("13/02/2024", stated="mdy")
    with pytest.raises(InputError, match="dots go with the day first"):
        read("04.03.2021", "04.25.2021")
    assert read("01/02/2024", stated="mdy") == [datetime.date(2024, 1, 2)]
