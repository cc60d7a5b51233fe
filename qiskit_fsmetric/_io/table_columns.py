"""What a table's column holds: numbers, truth values, categories, or the numbers of the rows."""

import math
import re
from collections import Counter

from ..errors import InputError
from .table_cells import MISSING, Column, is_number, word_key

TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
MOST_CATEGORIES = 50
# Fewer rows may count upwards by chance.
FEWEST_COUNTED_ROWS = 8
_INDEX_NAME = re.compile(
    r"(?i:(.*[\W_])?id|index|idx|level_0|row ?(names?|number|no\.?)?|no\.?|nr\.?|#)|.*[a-z]I[dD]"
)
_WHOLE = re.compile(r"[-+]?(0|[1-9]\d{0,14})([.,]0+)?")


def counts_up(column: Column) -> bool:
    """Whether the column holds consecutive numbers, or 1 to n in any order."""
    if not all(map(_WHOLE.fullmatch, column.cells)):
        return False
    whole = [int(re.split("[.,]", cell)[0]) for cell in column.cells]
    run = list(range(min(whole), min(whole) + len(whole)))
    return len(run) >= FEWEST_COUNTED_ROWS and run == (sorted(whole) if run[0] in (0, 1) else whole)


def is_identifier(column: Column) -> bool:
    """Whether the column's name and values are those of a saved index or an id."""
    cells = column.present
    is_whole = all(map(_WHOLE.fullmatch, cells))
    mostly_distinct = 2 * len(cells) > len(column.cells)
    if column.name.startswith("Unnamed: "):
        return is_whole or (mostly_distinct and not holds_numbers(column))
    fractions = holds_numbers(column) and not is_whole and not all(map(str.isdecimal, cells))
    return bool(_INDEX_NAME.fullmatch(column.name)) and mostly_distinct and not fractions


def holds_numbers(column: Column) -> bool:
    """Whether to read numbers. One number among words is enough, as a word may be a slip."""
    if not column.present:
        return not {"+", "-"} & set(column.cells)
    return any(map(is_number, column.present))


def read_truth(column: Column) -> list[float] | None:
    """Return True and False, or yes and no, as 1 and 0."""
    if column.present and all(cell.casefold() in TRUTH for cell in column.present):
        return [TRUTH.get(cell.casefold(), math.nan) for cell in column.cells]
    return None


def holds_classes(column: Column) -> bool:
    """Whether a target with numbers in it names classes: 01 and 02, or 1, 2 and "3 or more"."""
    if any(re.fullmatch(r"0\d+", cell) for cell in column.present):
        return True
    counts = Counter(column.cells)
    words = [cell for cell in column.present if not is_number(cell)]
    # A word that stands once among numbers is more likely a slip, or a row of totals.
    return len(counts) <= MOST_CATEGORIES and min(map(counts.__getitem__, words), default=0) > 1


def read_verbatim(column: Column) -> list[str | None]:
    """Return each cell's own text. Only an empty one is missing."""
    return [cell or None for cell in column.cells]


def read_categories(column: Column, notes: list[str], *, may_guess: bool) -> list[str | None]:
    """Return one spelling for each category, and None for a missing one.

    Args:
        may_guess: Whether an NA that is as common as a class counts as one.
    """
    counts = Counter(column.cells)
    words = [cell for cell in counts if cell.casefold() not in MISSING]
    spellings = _spellings(column, sorted(words, key=lambda cell: -counts[cell]), notes)
    if counts["NA"] and words and not any(word.casefold() in TRUTH for word in words):
        among_codes = all(re.fullmatch("[A-Z]{2,4}", word) for word in words)
        if among_codes or (may_guess and 10 * counts["NA"] >= len(column.cells)):
            spellings["NA"] = "NA"
            notes.append(f"Read NA in {column.name!r} as a class, and not as a missing value.")
    return [spellings.get(cell) for cell in column.cells]


def require_few_categories(column: Column) -> None:
    """Refuse names, notes, dates and numbers with units, which no category would generalise."""
    distinct, filled = len(column.present), sum(map(bool, column.cells))
    if distinct > min(max(filled / 2, 5), MOST_CATEGORIES):
        raise InputError(
            f"column {column.name!r} holds {distinct} different texts, such as "
            f"{column.present[0][:40]!r}, and no numbers. Leave it out with --drop, or name it in "
            "--categories (drop= or categories= in Python)."
        )


def _spellings(column: Column, words: list[str], notes: list[str]) -> dict[str, str]:
    """Map each word to the commonest of those that are spelt almost alike."""
    usual: dict[str, str] = {}
    spellings = {word: usual.setdefault(word_key(word), word) for word in words}
    others = [word for word in words if spellings[word] != word]
    for word in others:
        # In short codes, such as the genotypes AA, Aa and aa, the case is the meaning.
        if len(word) < 3 and word.casefold() not in TRUTH:
            raise InputError(
                f"{column.place(word)}: {word!r} differs from {spellings[word]!r} only in case. "
                "Spell each class in one way or, if they are two, name the column in --categories "
                "(categories= in Python)."
            )
    if others:
        notes.append(f"Read {others[0]!r} in {column.name!r} as {spellings[others[0]]!r}.")
    return spellings
