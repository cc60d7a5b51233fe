"""From a table with categories and gaps to numbers, in the same way for every later row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._io.container import Header
from .._io.table_cells import word_key
from ..errors import InputError

Categories = dict[int, list[str]]
"""The sorted categories of each column of text, by its position."""

MOST_CATEGORIES = 1000


def find_categories(X: ArrayLike) -> Categories:
    """Return the categories of a DataFrame's columns of text. An array has none."""
    categories = {}
    for position, (name, column) in enumerate(X.items() if isinstance(X, pd.DataFrame) else ()):
        if pd.api.types.is_numeric_dtype(column):
            continue
        values = pd.Series(column.dropna().astype(object).unique(), dtype=object)
        if not any(isinstance(value, str) for value in values):
            continue
        numeric = pd.to_numeric(values, errors="coerce").notna()
        if numeric.any() and column.dtype != "category":
            if numeric.all():
                continue
            raise InputError(
                f"The column {name!r} holds {values[~numeric].iloc[0]!r} among numbers. "
                'Correct it, or mark the column with astype("category").'
            )
        if len(values) > MOST_CATEGORIES:
            raise InputError(
                f"The column {name!r} has {len(values):,} categories; the limit is "
                f"{MOST_CATEGORIES:,}."
            )
        categories[position] = sorted(set(map(str, values)))
    return categories


def coded(X: ArrayLike, categories: Categories) -> ArrayLike:
    """Put each category's number in its place: −1 for a new one, and NaN for a missing one."""
    if not categories:
        return X
    table = pd.DataFrame(X).copy()
    for position, known in categories.items():
        if position < table.shape[1]:
            cells = table.iloc[:, position].astype(object)
            numbers = {cell: _code(str(cell), known) for cell in cells.dropna().unique()}
            table.isetitem(position, cells.map(numbers).astype(float))
    return table


def _code(cell: str, known: list[str]) -> int:
    alike = [code for code, name in enumerate(known) if word_key(name) == word_key(cell)]
    return known.index(cell) if cell in known else alike[0] if len(alike) == 1 else -1


@dataclass(frozen=True, eq=False)
class Columns:
    """Gives each category a column of 0 and 1, where two categories share one, and fills gaps."""

    categories: Categories
    fills: list[float] | None
    """For each encoded column, the training rows' median or the category's share of them."""

    @classmethod
    def fit(cls, categories: Categories, codes: np.ndarray) -> Columns:
        fills: list[float] = []
        for position, block in enumerate(_blocks(categories, codes)):
            known = block[~np.isnan(block[:, 0])]
            average = np.mean if position in categories else np.median
            fills += average(known, axis=0).tolist() if len(known) else [0.0] * block.shape[1]
        return cls(categories, fills)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        features = np.hstack(_blocks(self.categories, codes)) if self.categories else codes
        if not np.isnan(features).any():
            return features
        if self.fills is None:
            raise InputError("This model was saved without values to fill gaps with. Fit it again.")
        return np.where(np.isnan(features), self.fills, features)

    def to_header(self) -> Header:
        return {"categories": list(self.categories.items()), "fills": self.fills}

    @classmethod
    def from_header(cls, header: Header) -> Columns:
        return cls(dict(header.get("categories", ())), header.get("fills"))


def _blocks(categories: Categories, codes: np.ndarray) -> list[np.ndarray]:
    blocks = np.hsplit(codes, codes.shape[1])
    for position, known in categories.items():
        flags = blocks[position] == np.arange(len(known) == 2, len(known))
        blocks[position] = np.where(blocks[position] >= 0, flags, np.nan)
    return blocks
