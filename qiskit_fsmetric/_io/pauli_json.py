"""Terms of an observable from JSON, or from the same data as Python prints it."""

import ast
import json
import re

from ..errors import InputError
from .edge_lists import Edge, max_cut_terms
from .pauli_text import Term, coefficient, pauli_term

_LABEL_KEYS = ("label", "labels", "pauli", "paulis", "operator", "operators", "term", "terms")
_NUMBER_KEYS = ("coeff", "coeffs", "coefficient", "coefficients", "coef", "weight", "weights")
_FORMS = 'Expected {"ZZ": 0.5}, [["ZZ", 0.5]], [["ZZ", [0, 1], 0.5]] or edges [[0, 1, 0.5]].'


def json_terms(text: str, num_qubits: int | None) -> list[Term]:
    """Read a mapping from labels to coefficients, a list of terms, or a list of edges."""
    items = _items(_load(text))
    if items and all(map(_is_edge, items)):
        edges = [Edge(k, u, v, _number(w[0]) if w else 1) for k, (u, v, *w) in enumerate(items, 1)]
        return max_cut_terms(edges, num_qubits)
    return [_term(item) for item in items]


def _load(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_mapping)
    except (json.JSONDecodeError, RecursionError) as error:
        try:
            tree = ast.parse(re.sub(r"np\.\w+(?=\()", "", text).strip(), mode="eval").body
            if isinstance(tree, ast.Dict):
                pairs = zip(tree.keys, tree.values, strict=True)
                return _mapping(
                    [(ast.literal_eval(k or ""), ast.literal_eval(v)) for k, v in pairs]
                )
            return ast.literal_eval(tree)
        except InputError:
            raise
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise InputError(f"it is not valid JSON: {error}.") from error


def _mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"the key {key!r} stands twice. Add up its coefficients.")
        mapping[key] = value
    return mapping


def _field(record: dict, keys: tuple[str, ...]) -> object:
    return next((value for key, value in record.items() if str(key).casefold() in keys), None)


def _items(data: object) -> list:
    if not isinstance(data, dict):
        return list(data) if isinstance(data, list | tuple) else [data]
    labels, numbers = _field(data, _LABEL_KEYS), _field(data, _NUMBER_KEYS)
    if isinstance(labels, list) and isinstance(numbers, list):
        if len(labels) != len(numbers):
            raise InputError(f"it has {len(labels)} labels and {len(numbers)} coefficients.")
        return list(zip(labels, numbers, strict=True))
    # Other keys beside the terms could hold a constant or a qubit order, so none is passed over.
    if len(data) == 1 and re.search("[^IXYZ_ 0-9]", str(*data).upper()):
        return _items(*data.values())
    return list(data.items())


def _is_edge(item: object) -> bool:
    match item:
        case [int(u), int(v)] | [int(u), int(v), _]:
            return min(u, v) >= 0
    return False


def _term(item: object) -> Term:
    match item:
        case dict() if isinstance(label := _field(item, _LABEL_KEYS), str) and len(item) == 2:
            return pauli_term(label, _number(_field(item, _NUMBER_KEYS)))
        case [str(letters), [*qubits], number] if len(letters) == len(qubits):
            factors = (f"{letter}{qubit}" for letter, qubit in zip(letters, qubits, strict=True))
            return pauli_term(" ".join(factors), _number(number))
        case [str(label), number] if not re.match(r"\s*[-+(.\d]", label):
            return pauli_term(label, _number(number))
        case [number, str(label)]:
            return pauli_term(label, _number(number))
    raise InputError(f"{str(item)[:60]} is no term. {_FORMS}")


def _number(value: object) -> complex:
    match value:
        case [real, imaginary] | {"real": real, "imag": imaginary}:
            return _number(real) + 1j * _number(imaginary)
        case {"real": real}:
            return _number(real)
    return coefficient(str(value))
