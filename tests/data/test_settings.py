"""The settings that end an ambiguity, and reading a file as an earlier one was read."""

import json
from datetime import datetime

import pandas as pd
import pytest

from lib.data.reader import describe
from lib.errors import InputError

CODES = "code,y\n" + "".join(f"{400 + n}.1,a\n" for n in range(40)) + "400.10,b\nV57,b\n"


def test_a_column_is_kept_as_text_or_dropped_before_it_is_typed(read):
    codes = read(CODES, text_columns=["Code"])["code"].tolist()
    assert (codes[0], *codes[-2:]) == ("400.1", "400.10", "V57")
    assert list(read(CODES, drop_columns=["code"])) == ["y"]


def test_text_columns_keep_case_and_na(read_column):
    cells = ["NA", "Emea", "EMEA"]
    assert read_column([*cells, "?"], text_columns=["x"]).dropna().tolist() == cells


@pytest.mark.parametrize(
    ("cells", "settings", "values"),
    [
        (["1,234", "900"], {"decimal": "."}, [1234, 900]),
        (["1,234", "900"], {"decimal": ","}, [1.234, 900]),
        (["1.234", "2.345"], {"decimal": "."}, [1.234, 2.345]),
        (["1.234", "2.345"], {"decimal": ","}, [1234, 2345]),
        (["01/02/2024"], {"day_first": True}, [datetime(2024, 2, 1)]),
        (["01/02/2024"], {"day_first": False}, [datetime(2024, 1, 2)]),
    ],
)
def test_a_setting_ends_an_ambiguity(read_column, cells, settings, values):
    assert read_column(cells, "\t", **settings).tolist() == values


@pytest.mark.parametrize("settings", [{"target": "Class"}, {"header": True}, {"header": 1}])
@pytest.mark.parametrize(
    "text",
    [
        "400,402,class\n0.5,0.2,a\n0.3,0.4,b\n0.1,0.1,a\n",
        "sex,smoker,class\nm,smoker,a\nf,non-smoker,b\nm,smoker,a\n",
    ],
)
def test_a_header_that_looks_like_data(read, text, settings):
    frame = read(text, **settings)
    assert (list(frame), len(frame)) == (text.split()[0].split(","), 3)


def test_header_names_a_line_or_none(read):
    assert read("a,b\nc,d\ne,f\n", header=2).to_dict("list") == {"c": ["e"], "d": ["f"]}
    assert read("a,b\nc,d\n", header=False)["column_1"].tolist() == ["a", "c"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"header": 0}, "at least 1"),
        ({"header": 9}, "names line 9"),
        ({"decimal": ";"}, "decimal must be"),
        ({"sheet": "Data"}, "only a workbook"),
        ({"text_columns": ["prise"]}, "Did you mean 'price'"),
        ({"drop_columns": ["prise"]}, "Did you mean 'price'"),
    ],
)
def test_bad_settings(read, settings, message):
    with pytest.raises(InputError, match=message):
        read("price,y\n1,a\n", **settings)


@pytest.mark.parametrize(
    ("training", "new", "values"),
    [
        (["1", "2", "3", "other"] * 2, ["1", "3.0"], ["1", "3"]),
        (["02134", "10001"], ["10001", "2134"], ["10001", "02134"]),
        (["Yes", "No"], ["yes", "FALSE", "maybe"], ["Yes", "No", "maybe"]),
        (["New York", "Köln"], ["New\xa0York", "Ko\u0308ln"], ["New York", "Köln"]),
        (["AA", "Aa"], ["aa", "Aa"], ["aa", "Aa"]),
        (["NA", "US", "DE"], ["NA"], ["NA"]),
        (["5", "12"], ["05", "-", "7"], [5, 7]),
        (["0,5", "1,25"], ["1,200"], [1.2]),
        (["0,5", "1,25"], ["0.25"], [0.25]),
        (["25/03/2024"], ["01/02/2025"], [datetime(2025, 2, 1)]),
        (["25/03/1921", "25/03/1950"], ["14/07/24"], [datetime(1924, 7, 14)]),
        (["", ""], ["soon"], ["soon"]),
    ],
)
def test_new_cells_are_read_like_the_training_cells(read_column, training, new, values):
    earlier = read_column(training).to_frame()
    for like in (earlier, json.loads(json.dumps(describe(earlier)))):
        assert read_column(new, like=like).dropna().tolist() == values


def test_dates_where_training_had_numbers_name_the_column(read_column):
    with pytest.raises(InputError, match=r"column 'x' has .* training table had numbers"):
        read_column(["2024-01-05"], like=pd.DataFrame({"x": [1.5]}))


def test_like_keeps_every_row_of_a_short_file(read):
    training = read("quality,size\nAverage,big\nGood,small\nAverage,small\nGood,big\n")
    new = read("QUALITY,size\nGood,big\nAverage,small\n", like=training)
    assert new["quality"].tolist() == ["Good", "Average"]
    assert len(read("blue,x\nred,y\n", like=read("red,x\nred,y\nblue,x\n"))) == 2


def test_a_description_names_levels_but_no_identifiers():
    table = pd.DataFrame({"mail": [f"{n}@x.org" for n in range(30)], "sex": ["m", "f"] * 15})
    assert describe(table)["columns"] == {
        "mail": {"kind": "text"},
        "sex": {"kind": "text", "levels": ["f", "m"]},
    }
