import html
import json
import re

import numpy as np
import pytest
import typst

from lib.evaluation.runs import Interval
from lib.report import render
from lib.report.prose import change, listing, plain


@pytest.mark.parametrize(
    "difference, words",
    [
        (Interval(0.02, 0.01, 0.03), "higher than B (+0.020 [+0.010, +0.030])"),
        (Interval(-0.002, -0.004, -0.0001), "lower than B (−0.0020 [−0.0040, −0.0001])"),
        (Interval(0.02, -0.01, 0.05), "not clearly different from B (+0.020 [−0.010, +0.050])"),
        (Interval(0, 0, 0), "the same as B (in every run)"),
        (
            Interval(0.2, -np.inf, np.inf),
            "+0.200 away from B in this one run",
        ),
    ],
)
def test_a_claim_follows_its_interval(difference, words):
    assert change(difference, "B").replace("\u00a0", " ") == words


def test_listing():
    assert [listing("abcd"[:n], most=3) for n in (1, 2, 3, 4)] == [
        "a", "a and b", "a, b and c", "a, b and 2 more",
    ]  # fmt: skip


def test_users_text_stays_text_in_both_formats(tmp_path):
    texts = [
        "$a$ and $b$",
        "a|b",
        "<b>x</b>",
        "# 1",
        "**a** _b_ `c`",
        "[a](b)",
        "\\emph{x}",
        "@a &amp;",
    ]
    texts += [
        "#panic()",
        "a // b /* c",
        'it\'s "so" -- ~ ^a^',
        "§ 1.1",
        "= x",
        "- a",
        "1. b",
        "==",
        "-",
        "/ a: b",
    ]
    markdown = "# Title\n\n| Name |\n|--|\n" + "\n".join(f"| {plain(text)} |" for text in texts)
    cells = re.findall("<td>(.*)</td>", render._html(markdown, tmp_path).decode())
    assert [html.unescape(re.sub("</?span>", "", cell)) for cell in cells] == texts
    assert render._pdf(markdown, tmp_path, False).startswith(b"%PDF")
    typeset = json.loads(typst.query(str(tmp_path / "report.typ"), "table"))[0]["children"]
    kinds = set(re.findall(r'"func": "(\w+)"', json.dumps(typeset)))
    assert kinds <= {"header", "hline", "cell", "sequence", "text", "space", "symbol", "smartquote"}
