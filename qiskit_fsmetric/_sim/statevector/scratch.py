"""Where the rotation kernel keeps things in its one array of working memory."""

from ..._util.simd import LANES
from .schedule import RADIX, TABLE_BITS, TILE_BITS

CELL = 2 * LANES
"""The real and the imaginary part of one amplitude, in each lane."""

TANGENTS = 0
"""For each step of a butterfly, its tangent and the negative."""
OVERLAPS = TANGENTS + RADIX * CELL
"""One vector for each step of a butterfly, or for each entry of the table."""
TABLE = OVERLAPS + (LANES << TABLE_BITS)
STATE = TABLE + (CELL << TABLE_BITS)
# Half a page apart, since processors take a load for the store that was a whole page away.
COSTATE = STATE + (CELL << TILE_BITS) + 16 * CELL
SCRATCH = COSTATE + (CELL << TILE_BITS)
