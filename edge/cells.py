"""Keeps people's text as text in the CSV files that spreadsheets open."""


def as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name or a note as a formula."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
