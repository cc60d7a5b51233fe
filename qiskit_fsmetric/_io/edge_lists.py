"""The Max-Cut observable of a list of edges."""

import re
from typing import NamedTuple

from ..errors import InputError
from .pauli_text import Term, coefficient, plain

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:E[-+]?\d+)?"
_GAP = r"""["']?(?:\s*[,;|]\s*|\s+)["']?"""
# NetworkX writes the weight inside a dict, and DIMACS puts an e before each edge.
_EDGE = re.compile(
    rf"""(?:E\s+)?["']?(\d{{1,9}})(?:\.0)?{_GAP}(\d{{1,9}})(?:\.0)?
    (?:{_GAP}(?:({_NUMBER})|\{{(?:'WEIGHT':\s*({_NUMBER}))?\}}))?["']?[\s,;|]*""",
    re.VERBOSE,
)
_DIMACS_SIZES = re.compile(r"P\s+\w+\s+(\d{1,9})\s+(\d{1,9})")


class Edge(NamedTuple):
    line: int
    first: int
    second: int
    weight: complex


def starts_edge_list(line: str) -> bool:
    return bool(_EDGE.fullmatch(plain(line)) or _DIMACS_SIZES.fullmatch(plain(line)))


def edge_list_terms(lines: list[tuple[int, str]], num_qubits: int | None) -> list[Term]:
    """Read numbered lines "u v" or "u v weight", below the sizes "nodes edges" if any."""
    sizes = _DIMACS_SIZES.fullmatch(plain(lines[0][1]))
    edges, weighted = [], []
    for number, line in lines[bool(sizes) :]:
        if not (edge := _EDGE.fullmatch(plain(line))):
            raise InputError(f'line {number}: {line[:40]!r} is no edge such as "0 1" or "0 1 2.5".')
        weight = coefficient((edge[3] or edge[4] or "1").replace(",", "."))
        edges.append(Edge(number, int(edge[1]), int(edge[2]), weight))
        weighted.append(bool(edge[3]))
    if sizes:
        return _sized(edges, int(sizes[1]), int(sizes[2]))
    head, rest = edges[0], edges[1:]
    if rest and not weighted[0]:
        last = max(max(edge.first, edge.second) for edge in rest)
        fits = head.second == len(rest) and head.first in (last, last + 1)
        sizes_alone = all(weighted[1:]) and not lines[0][1].endswith((",", ";"))
        if sizes_alone or (fits and head.second > last + 1):
            return _sized(rest, head.first, head.second)
        if fits and not any(weighted):
            raise InputError(
                f"line {head.line} could be an edge, or the numbers of nodes and edges. "
                "Give every edge a weight, such as 1."
            )
    if any(weighted) and not all(weighted):
        bare = edges[weighted.index(False)]
        raise InputError(f"line {bare.line}: the weight is missing, and other edges have one.")
    return max_cut_terms(edges, num_qubits)


def _sized(edges: list[Edge], nodes: int, count: int) -> list[Term]:
    """Gset and DIMACS files state their sizes, and count the nodes from 1."""
    if len(edges) != count:
        raise InputError(f"its first line announces {count} edges, but it has {len(edges)}.")
    ends = [node for edge in edges for node in (edge.first, edge.second)]
    first = int(0 not in ends)
    if not ends or max(ends) - first >= nodes:
        raise InputError(f"its edges do not fit the {nodes} nodes that its first line announces.")
    return [*_cut_terms(edges, first), Term("I", [nodes - 1], 0)]


def max_cut_terms(edges: list[Edge], num_qubits: int | None) -> list[Term]:
    """Node i is qubit i, unless the nodes are 1 to n for a circuit of n qubits."""
    ends = [node for edge in edges for node in (edge.first, edge.second)]
    return _cut_terms(edges, int(min(ends) > 0 and max(ends) == num_qubits))


def _cut_terms(edges: list[Edge], first: int) -> list[Term]:
    """Σ w (ZZ − 1)/2, which is minus the weight of the cut."""
    seen: dict[frozenset[int], int] = {}
    terms = []
    for line, u, v, weight in edges:
        if (earlier := seen.setdefault(frozenset((u, v)), line)) != line:
            raise InputError(
                f"the edge {u}-{v} stands in lines {earlier} and {line}. "
                "List it once, with its whole weight."
            )
        if u != v:
            terms += [Term("ZZ", [u - first, v - first], weight / 2), Term("", [], -weight / 2)]
    return terms
