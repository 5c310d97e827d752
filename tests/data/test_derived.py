import numpy as np
import pandas as pd

from lib.data.derived import main_date, recipes_for, replaced_dates, with_derived


def test_dates_give_their_gap_and_their_place_in_the_day_and_week():
    paid = pd.Series(pd.date_range("2024-01-01 09:00", periods=100, freq="25h"))  # a Monday
    X = pd.DataFrame({"paid": paid, "ordered": paid - pd.Timedelta(hours=36)})
    X.loc[1, "ordered"] = None
    made = with_derived(X, recipes_for(X)).drop(columns=replaced_dates(X))
    expected = {
        "hour of ordered": [21.0, np.nan, 23],
        "weekday of ordered": [5.0, np.nan, 0],
        "hour of paid": [9.0, 10, 11],
        "weekday of paid": [0.0, 1, 2],
        "days from ordered to paid": [1.5, np.nan, 1.5],
    }
    pd.testing.assert_frame_equal(made[:3], pd.DataFrame(expected))


def test_a_month_needs_three_years_which_one_odd_cell_does_not_make():
    def parts(n_months):
        months = pd.Series(pd.date_range("2000", None, n_months, "MS", unit="s")).repeat(10)
        months.iloc[0] = np.datetime64("9999-12-01")
        return list(recipes_for(months.to_frame("d")))

    assert (parts(24), parts(48)) == ([], ["month of d"])


def test_the_main_date_is_neither_a_birth_nor_an_expiry_nor_a_follow_up():
    rng = np.random.default_rng(0)
    paid = pd.Series(pd.date_range("2024", periods=300, unit="s"))
    days = {
        "signup": -rng.integers(900, size=300),
        "due": 30,
        "expiry": rng.integers(900, size=300),
    }
    X = pd.DataFrame({name: paid + pd.to_timedelta(n, "D") for name, n in days.items()})
    X = X.assign(dob=paid - pd.Timedelta(days=9000), paid=paid, ends=np.datetime64("9999-12-31"))
    assert main_date(X) == "paid"
    assert replaced_dates(X) == ["signup", "paid", "due", "expiry"]


def test_a_constant_date_still_gives_an_age_and_a_bare_date_no_hour():
    since = pd.Series(pd.date_range("2024", periods=50, freq="25h"))
    X = pd.DataFrame({"since": since, "today": pd.Timestamp("2024-03-01")})
    first = with_derived(X, recipes_for(X)).iloc[0]
    assert first["days from since to today"] == 60 and np.isnan(first["hour of since"])


def test_text_that_is_mostly_one_offs_keeps_its_common_values():
    X = pd.DataFrame({"shop": ["big"] * 30 + [f"s{i}" for i in range(100)] + [None]})
    recipes = recipes_for(X.assign(ref=[f"r{i}" for i in range(131)]))
    new = with_derived(pd.DataFrame({"shop": ["big", "s1", "new", None]}), recipes)
    assert list(new) == ["shop", "shop (common values)"]
    assert new.iloc[:, 1].fillna("").tolist() == ["big", "(a rare value)", "(a rare value)", ""]
