import pytest

from qiskit_fsmetric import InputError, read_table

CLEAN = "Glucose,BMI,Outcome\n148,33.6,yes\n85,-2.125,no\n"


def read(tmp_path, content, target="Outcome", **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, target, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("Outcome", " OUTCOME "),
        'Glucose,BMI,Outcome\n148,"33,6",yes\n85,"-2,125",no',
        "Outcome,by patient\nexported 2026\n\n" + CLEAN.replace("yes\n", "yes\n,,\n\n"),
        "sep=;\nOutcome;;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_saved_forms_read_like_the_clean_file(tmp_path, text):
    table = read(tmp_path, text)
    assert table.features.to_dict("list") == {"Glucose": [148, 85], "BMI": [33.6, -2.125]}
    assert table.labels.tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("33.6", ""), "row 2, column 'BMI': the value is missing"),
        (CLEAN.replace("85", "high"), "row 3, column 'Glucose': 'high' is not a number"),
        (CLEAN.replace("85", "1e999"), "'1e999' is not a number"),
        (CLEAN.replace("33.6", "33,6"), "row 2 has 4 cell"),
        (CLEAN + "3,4\n", "row 4 has 2 cell"),
        (CLEAN.replace("no", "Yes"), "'Yes' differs from 'yes' only in case"),
        (CLEAN.replace("no", "n/a"), "row 3, column 'Outcome': the label is missing"),
        (CLEAN.replace("Glucose", ""), "column 1 has values but no name"),
        (CLEAN.replace("Glucose", "BMI"), "columns 1 and 2 are both named 'BMI'"),
        (CLEAN.replace("Outcome", "Outcom"), "Did you mean 'Outcom'"),
        ("1,2.5,no\n" + CLEAN, "row 1 holds data above the header"),
        ("a;Outcome\n1,5;0\n2.5;1\n", "decimal comma .* decimal point"),
        ("a;b;Outcome\n1.234;0,5;0\n12.000;1;1\n", "'1.234' could be 1.234 or 1234"),
        ("a,Outcome\n", "no rows"),
        ("", "no table"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_the_decimal_mark_settles_thousands(tmp_path):
    text = "a;Outcome\n1,234;0\n12,000;1\n"
    assert read(tmp_path, text, decimal=",").features["a"].tolist() == [1.234, 12]
    assert read(tmp_path, text, decimal=".").features["a"].tolist() == [1234, 12000]
    grouped = "a;Outcome\n1.234,5;0\n12.000;1\n"
    assert read(tmp_path, grouped).features["a"].tolist() == [1234.5, 12000]


def test_labels_are_whole_numbers_only_if_all_are(tmp_path):
    assert read(tmp_path, "a,Outcome\n1,1.0\n2,0\n3,1\n").labels.tolist() == [1, 0, 1]
    assert read(tmp_path, "a,Outcome\n1,01\n2,1\n").labels.tolist() == ["01", "1"]


def test_features_are_found_by_name_for_prediction(tmp_path):
    table = read(tmp_path, "note,bmi,Glucose\nx,1,2\n", None, features=["Glucose", "BMI"])
    assert table.features.to_dict("split")["data"] == [[2, 1]]
    assert list(table.features) == ["Glucose", "BMI"]
    assert table.labels is None


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot read"):
        read_table(tmp_path / "absent.csv", "y")


def test_an_unlabelled_table_needs_a_header(tmp_path):
    table = read(tmp_path, "Survey\n\na;b\n1,5;2\n", None)
    assert table.features.to_dict("list") == {"a": [1.5], "b": [2]}
    with pytest.raises(InputError, match="row 1 holds numbers"):
        read(tmp_path, "1,2\n3,4\n", None)
