import pytest

from qiskit_fsmetric._util.text import rough_count, with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (4.934e-4, 7.2e-6, "(4.93 ± 0.07)e-4"),
        (0.00432, 0.00101, "0.0043 ± 0.0010"),
        (14.2, 3.1, "14 ± 3"),
        (1100.96, 0.0, "1101"),
        (0.0, 0.0, "0"),
        (1.302e46, 2.1e44, "(1.30 ± 0.02)e46"),
        (1.302e46, 0.0, "1.3e+46"),
    ],
)
def test_a_value_keeps_the_digits_that_its_error_supports(value, error, text):
    assert with_error(value, error) == text


def test_rough_counts():
    assert [rough_count(n) for n in (0.3, 21.4, 23456, 2.14e9)] == ["1", "21", "23,000", "2.1e+09"]
