"""One HTML file and one PDF from executed notebooks, with no network, LaTeX or browser."""

import base64
import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import pypandoc
import typst

_TEMPLATES = Path(__file__).with_name("templates")
_HIDDEN_CODE = {"parameters", "injected-parameters", "setup", "prose"}
# pandoc leaves these bare at the start of a table cell, where typst would begin a heading or list.
_BLOCK_MARK = re.compile(r"(?<= )\[(?:=(?==*[ \]])|[-+/](?=[ \]])|\d+\.(?=[ \]]))")
_DIALECT = "markdown-smart-citations-raw_tex-fancy_lists-example_lists-yaml_metadata_block"


def render(notebooks: dict[str, bytes], scratch: Path) -> dict[str, bytes]:
    """report.html and report.pdf of these notebooks, in order."""
    chapters = [_chapter(name, json.loads(data), scratch) for name, data in notebooks.items()]
    text = _linked("\n\n".join(chapters), list(notebooks))
    with ThreadPoolExecutor() as pool:
        html = pool.submit(_html, text, scratch)
        pdf = pool.submit(_pdf, text, scratch, len(chapters) > 1)
    return {"report.html": html.result(), "report.pdf": pdf.result()}


def _chapter(name: str, notebook: dict, scratch: Path) -> str:
    blocks = []
    for position, cell in enumerate(notebook["cells"]):
        source, tags = "".join(cell["source"]), set(cell["metadata"].get("tags", []))
        if cell["cell_type"] == "markdown" and "navigation" not in tags:
            blocks.append(_typeset(source))
        elif cell["cell_type"] == "code":
            if not tags & _HIDDEN_CODE:
                blocks.append(f"```python\n{source}\n```")
            blocks.extend(_outputs(cell["outputs"], scratch, f"{name}-{position}"))
    return re.sub(r"^# .*", rf"\g<0> {{#chapter-{name}}}", "\n\n".join(blocks), count=1, flags=re.M)


def _outputs(outputs: list[dict], scratch: Path, stem: str) -> Iterator[str]:
    picture = ""
    for position, output in enumerate(outputs):
        data, metadata = output.get("data", {}), output.get("metadata", {})
        text = _typeset("".join(data.get("text/markdown", "")))
        if "image/png" in data:
            file, details = f"{stem}-{position}.png", metadata.get("image/png", {})
            (scratch / file).write_bytes(base64.b64decode("".join(data["image/png"])))
            width, alt = min(details.get("width", 800) // 9, 100), details.get("alt", "")
            picture = f'({file}){{alt="{alt}" width={width}%}}'
            if not alt:  # a reader's own figure, which no caption follows
                yield f"![]{picture}"
        elif metadata.get("role") == "figure caption":
            yield f"![{text}]{picture}"
        elif metadata.get("role") == "table":
            caption, table = text.split("\n\n", 1)
            yield f"Table: {caption}\n\n{table}\n\n<!-- -->"
        elif text:
            yield text
        elif printed := "".join(output.get("text") or data.get("text/plain", "")):
            yield f"````````output\n{printed.rstrip()}\n````````"


def _typeset(text: str) -> str:
    """Curl our apostrophes. Those in users' text were escaped, and stay as typed."""
    return text if "```" in text else re.sub(r"(?<=\w)'(?=s\b|\s)", "’", text)


def _linked(text: str, names: list[str]) -> str:
    """Links between notebooks, and mentions such as § 1.4, become links within the document."""
    sections = set(re.findall(r"^## (\d+\.\d+) ", text, flags=re.M))
    text = re.sub(r"^## (\d+\.\d+) .*", r"\g<0> {#section-\1}", text, flags=re.M)
    text = re.sub(
        r"§ (\d+\.\d+)",
        lambda m: (
            f"[§\u00a0{m[1]}](#section-{m[1]})"
            if m[1] in sections
            else f"{m[0]} of the full report"
        ),
        text,
    )
    return re.sub(
        r"\[([^\[\]]*)\]\((\d\d_\w+)\.ipynb\)",
        lambda m: f"[{m[1]}](#chapter-{m[2]})" if m[2] in names else m[1],
        text,
    )


def _pandoc(text: str, target: str, *options: str) -> str:
    options = ("--columns=100000", "--wrap=none", *options)  # the content sets the column widths
    return pypandoc.convert_text(text, target, _DIALECT, options, verify_format=False)


def _html(text: str, scratch: Path) -> bytes:
    return _pandoc(
        text, "html5", "--mathml", "--embed-resources", "--toc", "--toc-depth=2",
        f"--template={_TEMPLATES / 'report.html5'}", f"--resource-path={scratch}",
        "--metadata=pagetitle:Learning from imbalanced data",
    ).encode()  # fmt: skip


def _pdf(text: str, scratch: Path, is_book: bool) -> bytes:
    options = [f"--template={_TEMPLATES / 'report.typst'}", "--syntax-highlighting=idiomatic"]
    source = _pandoc(text, "typst-smart", *options, *["--variable=book"] * is_book)
    source = _BLOCK_MARK.sub(lambda m: f"{m[0][:-1]}\\{m[0][-1]}", source)
    (scratch / "report.typ").write_text(source, encoding="utf-8")
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    has_other_scripts = bool(re.search("[\u0900-\u1cff\u2e80-\U0010ffff]", text))
    return typst.compile(
        str(scratch / "report.typ"),
        font_paths=[str(fonts)],
        ignore_system_fonts=not has_other_scripts,  # the same bytes on every machine, if possible
        timestamp=0,
    )
