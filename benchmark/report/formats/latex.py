"""Sections as a LaTeX document with booktabs tables, for pdflatex."""

import re
from collections.abc import Iterator

from benchmark.report.document import Section, Strong, Table, in_bands, printable

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage[margin=18mm]{geometry}
\usepackage{array,booktabs,longtable}
\setlength{\parindent}{0pt}
\setlength{\tabcolsep}{4pt}
\newlength{\rest}
\raggedright
\begin{document}
\small"""
# fmt: off
_SPELLINGS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "-": "-{}", "\n": r"\allowbreak{}",
    "*": "{*}", "`": r"\textasciigrave{}", "−": "$-$", "±": r"$\pm$", "×": r"$\times$",
    "†": r"$^\dagger$", "≈": r"$\approx$", "≠": r"$\neq$", "²": "$^2$",
    "—": "---", "–": "--", "…": r"\dots{}", "“": "``", "”": "''", "’": "'",
    "€": r"\texteuro{}", "α": r"$\alpha$", "γ": r"$\gamma$", "ε": r"$\varepsilon$",
    "κ": r"$\kappa$", "λ": r"$\lambda$", "μ": r"$\mu$", "ν": r"$\nu$", "σ": r"$\sigma$",
}
# fmt: on
_SPECIAL = re.compile(r"[&%$#_{}\\~^<>|\[\]*`±×²\nĦħĸĿŀŉŦŧſ-\U0010ffff]|-(?=-)")
_LONGEST_NAME = 18
_WRAPPED = 24
# A two-column article's page, and this document's, in ems of their tables' type.
_FRAGMENT_EMS, _PAGE_EMS = 54, 53


def render(sections: list[Section]) -> str:
    lines = [_PREAMBLE]
    for section in (section for section in sections if section.has_text):
        lines.append(rf"\{'sub' * (section.level - 1)}section*{{{_escape(section.title)}}}")
        lines += [rf"{_escape(paragraph)}\par" for paragraph in section.paragraphs]
        if section.points:
            items = (rf"\item {_escape(point)}" for point in section.points)
            lines += [r"\begin{itemize}\setlength{\itemsep}{0pt}", *items, r"\end{itemize}"]
        for band in _fitted(section.table) if section.table else ():
            lines += _table(band)
    return "\n".join([*lines, r"\end{document}", ""])


def render_fragment(sections: list[Section]) -> str:
    """Tables for \\input, which need only booktabs. Outside a float, each makes one of its own."""
    lines = [r"% Needs \usepackage{booktabs}. Inside a table of your own, it adds no caption."]
    for section in (section for section in sections if section.table):
        assert section.table
        caption = _escape(" ".join(section.paragraphs))
        lines += [
            r"\ifcsname @captype\endcsname\def\endleaderboard{}\else",
            rf"\def\endleaderboard{{\caption{{{caption}}}\end{{table*}}}}\begin{{table*}}[t]\fi",
            r"{\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            *_bands(section.table),
            r"}\endleaderboard",
        ]
    return "\n".join([*lines, ""])


def _fitted(table: Table) -> Iterator[Table]:
    """The table, or bands of its columns if it has too many for the page."""
    for band in in_bands([(ems or 8) + 0.9 for ems in _widths(table)], _PAGE_EMS + 0.9):
        groups = [g._replace(rows=[[row[i] for i in band] for row in g.rows]) for g in table.groups]
        yield table._replace(columns=[table.columns[i] for i in band], groups=groups)


def _widths(table: Table) -> Iterator[float]:
    """In ems; 0 for a column of text, which takes what is left."""
    rows = [row for group in table.groups for row in group.rows]
    for i, column in enumerate(table.columns):
        longest = max(*map(len, column.heading.split()), *(len(row[i]) for row in rows))
        if column.kind == "number":
            yield 0.54 * min(longest, 24) + 0.6
        else:
            yield 0 if column.kind == "text" else max(0.68 * min(longest, _LONGEST_NAME), 2.4)


def _bands(table: Table) -> Iterator[str]:
    rows = [[column.heading for column in table.columns], *table.groups[0].rows]
    longest = [max(map(len, entries)) for entries in zip(*rows, strict=True)]
    for band in in_bands([min(n, _WRAPPED) * 0.6 + 1 for n in longest], _FRAGMENT_EMS):
        specs = (f"p{{{0.6 * _WRAPPED}em}}" if longest[i] > _WRAPPED else "lr"[i > 0] for i in band)
        head, *body = (" & ".join(_entry(row[i]) for i in band) + r" \\" for row in rows)
        if table.footer:
            body.insert(-1, r"\midrule")
        yield from (rf"\begin{{tabular}}{{@{{}}{''.join(specs)}@{{}}}}", r"\toprule", head)
        yield from (r"\midrule", *body, r"\bottomrule", r"\end{tabular}\par\smallskip")


def _table(table: Table) -> list[str]:
    """Text columns share the width that the others leave, so the table fits the page."""
    count, texts = len(table.columns), sum(column.kind == "text" for column in table.columns)
    wrapped = r">{\raggedright\arraybackslash}p"
    specs, used = [], 0.0
    for column, ems in zip(table.columns, _widths(table), strict=True):
        if column.kind == "text":
            specs.append(wrapped + rf"{{{1 / texts:.3f}\rest}}")
            continue
        name = column.kind in ("name", "mark")
        specs.append((wrapped if name else wrapped.replace("right", "left")) + f"{{{ems:.1f}em}}")
        used += ems + 0.05
    gaps = rf"{2 * (count - 1)}\tabcolsep"
    span = r"\linewidth" if texts else rf"\dimexpr{used:.1f}em+{gaps}\relax"

    def across(text: str) -> str:
        return rf"\multicolumn{{{count}}}{{@{{}}{wrapped}{{{span}}}@{{}}}}{{{text}}}"

    lines = [
        rf"\setlength{{\rest}}{{\dimexpr\linewidth-{used:.1f}em-{gaps}\relax}}",
        rf"\begin{{longtable}}[l]{{@{{}}{''.join(specs)}@{{}}}}",
        r"\toprule",
        " & ".join(_escape(column.heading) for column in table.columns) + r" \\",
        r"\midrule\endhead",
    ]
    for group in table.groups:
        body = [" & ".join(map(_entry, row)) for row in group.rows]
        body += [across(rf"\emph{{{_escape(note)}}}") for note in group.notes]
        if group.title:
            body.insert(0, across(rf"\textbf{{{_escape(group.title)}}}: {_escape(group.detail)}"))
        lines.append(" \\\\*\n".join(body) + r" \\")
        lines.append(r"\bottomrule" if group is table.groups[-1] else r"\addlinespace")
    return [*lines, r"\end{longtable}"]


def _entry(entry: str) -> str:
    return rf"\textbf{{{_escape(entry)}}}" if isinstance(entry, Strong) else _escape(entry)


def _escape(text: str) -> str:
    # A newline, which `printable` has removed, marks where an over-long word may break.
    marked = re.sub(rf"(\S{{{_LONGEST_NAME}}})(?=\S)", "\\1\n", printable(text))
    return _SPECIAL.sub(lambda match: _spell(match[0]), marked)


def _spell(character: str) -> str:
    """pdflatex has no glyphs beyond Latin, so such a character is given by its code point."""
    return _SPELLINGS.get(character) or f"{{[}}U+{ord(character):04X}{{]}}\\allowbreak{{}}"
