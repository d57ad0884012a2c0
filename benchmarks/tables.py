"""Prints results as the Markdown tables that docs/ holds."""


def print_table(headings, rows, digits=2):
    def text(value):
        return f"{value:,.{digits}f}" if isinstance(value, float) else str(value)

    rulers = ["---" if isinstance(value, str) else "--:" for value in rows[0]]
    for row in (headings, rulers, *rows):
        print("| " + " | ".join(map(text, row)) + " |")
