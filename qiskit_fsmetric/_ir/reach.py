"""Proofs, by linear algebra over GF(2), that a rotation cannot affect an observable."""

from collections import defaultdict
from collections.abc import Sequence

from .pauli import Span, set_bits
from .words import Bits


def reachable(
    rotations: Sequence[Bits], terms: Sequence[Bits], erased: Sequence[tuple[int, Bits]] = ()
) -> list[int]:
    """The rotations that may affect the terms. The others provably do not, at any angles.

    Every path is a term times some of the rotations, so its bits are linear forms in unknown
    choices. It counts only if it ends without an X-part, and if it commutes with each
    (position, string) of `erased`. A rotation that commutes with all such solutions is out.
    """
    if not terms:
        return []
    x_forms: dict[int, int] = defaultdict(int)
    z_forms: dict[int, int] = defaultdict(int)

    def multiply(string: Bits, choice: int) -> None:
        for forms, mask in ((x_forms, string[0]), (z_forms, string[1])):
            for bit in set_bits(mask):
                forms[bit] ^= choice

    def anticommutes(string: Bits) -> int:
        form = 0
        for forms, mask in ((z_forms, string[0]), (x_forms, string[1])):
            for bit in set_bits(mask):
                form ^= forms[bit]
        return form

    # Bit 0 of a form is the constant 1; each higher bit is one unknown.
    choice = 1
    multiply(terms[0], choice)
    for term in terms[1:]:
        choice <<= 1
        multiply((term[0] ^ terms[0][0], term[1] ^ terms[0][1]), choice)

    erased_at = defaultdict(list)
    for position, string in erased:
        erased_at[position].append(string)
    conditions = Span()
    branches = {}
    for position in range(len(rotations), -1, -1):
        for string in erased_at.get(position, ()):
            conditions.add(anticommutes(string))
        if position and (form := anticommutes(rotations[position - 1])):
            branches[position - 1] = form
            choice <<= 1
            multiply(rotations[position - 1], choice)
    for form in x_forms.values():
        conditions.add(form)
    if not conditions.reduce(1)[0]:
        return []
    return sorted(index for index, form in branches.items() if conditions.reduce(form)[0])
