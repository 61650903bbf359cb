"""A usage report as CSV, and its figures as people read them."""

import csv
import io

from threadkeep.activity.results import UsageReport, UsageRow

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def usage_csv(report: UsageReport) -> str:
    """A row for each of the report's, and none for the totals. An unknown cost is empty."""
    writer = csv.writer(output := io.StringIO())
    writer.writerow([report.by, *UsageRow._fields[1:]])
    writer.writerows(map(_cell, row) for row in report.rows)
    return output.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet runs a text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return f"{value:.6f}" if isinstance(value, float) else value


def tokens_text(count: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.99995 and count >= 1000:
            return f"{count / size:.1f}{unit}"
    return str(count)


def cost_text(row: UsageRow) -> str:
    """A cost that leaves tokens out ends in a plus."""
    if row.cost is None:
        return "no price"
    return ("<$0.01" if 0 < row.cost < 0.005 else f"${row.cost:,.2f}") + "+" * bool(row.unpriced)


def is_mostly_priced(report: UsageReport) -> bool:
    return report.totals.unpriced * 10 < report.totals.tokens and bool(report.totals.cost)


def bar_sizes(report: UsageReport) -> list[float]:
    """Each row's share of the largest: by cost if that leaves out little, and else by tokens."""
    sizes = [(row.cost or 0) if is_mostly_priced(report) else row.tokens for row in report.rows]
    largest = max(sizes, default=0) or 1
    return [size / largest for size in sizes]
