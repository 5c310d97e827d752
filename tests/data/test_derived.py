import numpy as np
import pandas as pd

from lib.data.derived import recipes_for, replaced_dates, with_derived


def test_dates_give_their_gap_and_the_later_ones_place_in_the_day_and_week():
    paid = pd.Series(pd.date_range("2024-01-01 09:00", periods=100, freq="25h"))  # a Monday
    X = pd.DataFrame({"paid": paid, "ordered": paid - pd.Timedelta(hours=36)})
    X.loc[1, "ordered"] = None
    made = with_derived(X, recipes_for(X)).drop(columns=replaced_dates(X))
    expected = {
        "hour of paid": [9.0, 10, 11],
        "weekday of paid": [0.0, 1, 2],
        "days from ordered to paid": [1.5, np.nan, 1.5],
    }
    pd.testing.assert_frame_equal(made[:3], pd.DataFrame(expected))


def test_month_and_year_need_a_long_span():
    def parts(n_months):
        return list(recipes_for(pd.DataFrame({"d": pd.date_range("2000", None, n_months, "MS")})))

    assert (parts(24), parts(48), parts(240)) == ([], ["month of d"], ["month of d", "year of d"])


def test_a_date_that_is_mostly_empty_stays_as_it_is():
    X = pd.DataFrame({"d": pd.Series(pd.date_range("2024", periods=50)).reindex(range(100))})
    assert not recipes_for(X) and not replaced_dates(X)


def test_text_that_is_mostly_one_offs_keeps_its_common_values():
    X = pd.DataFrame({"shop": ["big"] * 30 + [f"s{i}" for i in range(100)] + [None]})
    recipes = recipes_for(X.assign(ref=[f"r{i}" for i in range(131)]))
    new = with_derived(pd.DataFrame({"shop": ["big", "s1", "new", None]}), recipes)
    assert list(new) == ["shop", "shop (common values)"]
    assert new.iloc[:, 1].fillna("").tolist() == ["big", "(a rare value)", "(a rare value)", ""]
