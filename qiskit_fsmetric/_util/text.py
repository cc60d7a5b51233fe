"""Numbers and users' text, as they are shown."""

import math


def printable(text: str) -> str:
    """Return one line, without the control characters that would steer a terminal."""
    return "".join(char if char.isprintable() else "?" for char in " ".join(text.split()))


def with_error(value: float, error: float) -> str:
    """Round a value to the digits that its standard error supports: (4.93 ± 0.07)e-4.

    An error too small to show in three digits is left out.
    """
    if not error > 5e-4 * abs(value):
        return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
    digits = -math.floor(math.log10(error / 1.5))
    if (digits <= 4 and abs(value) < 1e6) or not value:
        digits = max(0, digits)
        return f"{value:.{digits}f} ± {error:.{digits}f}"
    power = math.floor(math.log10(abs(value)))
    digits = max(0, digits + power)
    return f"({value / 10**power:.{digits}f} ± {error / 10**power:.{digits}f})e{power}"


def rough_count(count: float) -> str:
    """Keep two digits of a count: 4,300 or 2.1e+09."""
    return f"{math.ceil(float(f'{count:.2g}')):,}" if count < 1e8 else f"{count:.1e}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def near_one(value: float) -> str:
    """Show a value below 1 with enough digits to tell it from 1."""
    return f"{value:.{max(3, 1 - math.floor(math.log10(1 - value)))}f}"
