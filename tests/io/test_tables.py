import numpy as np
import pandas as pd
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
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("148", "$148").replace("85", "8500%"),
        CLEAN.replace("yes\n", "yes\nGlucose,BMI,Outcome\n") + "Source: the clinic\n",
        ",Glucose,BMI,Outcome,Unnamed: 4\n0,148,33.6,yes,\n1,85,-2.125,no,\n",
        CLEAN + "Total,31.475,\n",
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
        ("a,Outcome\n1,Aa\n2,Aa\n3,aa\n", "'aa' differs from 'Aa' only in case"),
        (CLEAN.replace("no", "n/a"), "row 3, column 'Outcome': the label is missing"),
        (CLEAN.replace("BMI", ""), "column 1 has values but no name"),
        (CLEAN.replace("Glucose", "BMI"), "columns 0 and 1 are both named 'BMI'"),
        (CLEAN.replace("Outcome", "Outcom"), "Did you mean 'Outcom'"),
        ("1,2.5,no\n" + CLEAN, "row 1 holds data above the header"),
        ("a;Outcome\n1,5;0\n2.5;1\n", "decimal comma .* decimal point"),
        ("a;b;Outcome\n1.234;0,5;0\n12.000;1;1\n", "'1.234' could be 1.234 or 1234"),
        ("a,Outcome\n", "no rows"),
        ("", "no table"),
        (b"\x89PNG\r\n\0\0", "not text"),
        (b"PK\x03\x04 and no more", "workbook"),
        ("a,Outcome\n0,1\n".replace("Outcome", "b"), "no column is named 'Outcome'"),
        ("1,2,yes\n3,4,no\n", "no header. Give a position"),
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


def test_an_unlabelled_table_with_a_title(tmp_path):
    table = read(tmp_path, "Survey\n\na;b\n1,5;2\n", None)
    assert table.features.to_dict("list") == {"a": [1.5], "b": [2]}
    assert table.notes == ("Skipped row 1 ('Survey'), above the table.",)


RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "Größe": RNG.normal(size=100).round(3),
        "smoker": RNG.random(100) < 0.5,
        "city": RNG.choice(["São Paulo", "Köln", "Malmö"], 100),
        "Outcome": ["EU"] * 50 + ["NA"] * 50,
    }
)
SAVED = {
    "Windows-1252": lambda f, p: f.to_csv(p, index=False, sep=";", decimal=",", encoding="cp1252"),
    "UTF-16": lambda f, p: f.to_csv(p, index=False, sep="\t", encoding="utf-16"),
    "workbook": lambda f, p: f.to_excel(p, startrow=2, startcol=1, engine="openpyxl"),
    "index": lambda f, p: f.to_csv(p),
    "index read back": lambda f, p: f.reset_index(names="Unnamed: 0").to_csv(p),
    "id": lambda f, p: f.assign(id=7 * f.index + 3).to_csv(p, index=False),
    "text id": lambda f, p: f.assign(PatientId="P" + f.index.astype(str)).to_csv(p, index=False),
    "counter": lambda f, p: f.assign(Sample=f.index + 1).to_csv(p, index=False),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_frames_come_back(tmp_path, form):
    SAVED[form](FRAME, tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx", "outcome")
    assert table.features.to_dict("list") == FRAME.iloc[:, :3].to_dict("list")
    assert table.labels.tolist() == FRAME.Outcome.tolist()
    left_out = any("only numbers the rows" in note for note in table.notes)
    assert left_out == (form not in ("Windows-1252", "UTF-16"))


def test_a_counter_stays_if_it_is_named_or_alone(tmp_path):
    text = "t,Outcome\n" + "".join(f"{t},{t * t / 7}\n" for t in range(20))
    assert read(tmp_path, text).features.t.tolist() == [*range(20)]
    text = FRAME.assign(t=FRAME.index).to_csv(index=False)
    assert list(read(tmp_path, text, features=["t", 1]).features) == ["t", "smoker"]


@pytest.mark.parametrize("columns", [[3, 0, 1, 2], [3, 0], [3, 2]])
@pytest.mark.parametrize("target", [0, "0"])
def test_without_a_header_every_row_is_data(tmp_path, columns, target):
    table = read(tmp_path, FRAME.iloc[:, columns].to_csv(index=False, header=False), target)
    assert table.labels.tolist() == FRAME.Outcome.tolist()
    assert table.features.shape == (100, len(columns) - 1)


def test_a_first_row_of_numbers_is_data_unless_it_counts_the_columns(tmp_path):
    assert read(tmp_path, "0,2.5,1\n1,,0\n", 0, missing="fill").labels.tolist() == [0, 1]
    assert read(tmp_path, "0,,1\n1,3,0\n1,4,0", 0, missing="fill").labels.tolist() == [0, 1, 1]
    assert read(tmp_path, "0,1,2\n0.5,2.5,1\n0.1,3,0\n", 2).labels.tolist() == [1, 0]
    with pytest.raises(InputError, match="--header or --no-header"):
        read(tmp_path, "0,1,2\n5,2,1\n", 2)
    assert read(tmp_path, "0,1,2\n5,2,1\n", -1, header=False).labels.tolist() == [2, 1]
    with pytest.raises(InputError, match="no header"):
        read(tmp_path, "1,yes\n2,no\n3,yes\n", "yes")


@pytest.mark.parametrize("closed_in", [None, 22, 60])
def test_an_open_quote_loses_no_row(tmp_path, closed_in):
    lines = FRAME.to_csv(index=False).splitlines()
    lines[20] = lines[20].replace("EU", '"EU')
    if closed_in:
        lines[closed_in] += '"'
    with pytest.raises(InputError, match="row 21 opens a quote"):
        read(tmp_path, "\n".join(lines))


def test_a_notes_column_needs_a_choice(tmp_path):
    text = FRAME.assign(notes=[f"seen, twice\non day {k}" for k in range(100)]).to_csv(index=False)
    with pytest.raises(InputError, match=r"'notes' holds 100 different texts.*--drop"):
        read(tmp_path, text)
    assert read(tmp_path, text, drop=["Notes"]).features.shape == (100, 3)


def test_missing_values_need_a_choice(tmp_path):
    text = "a,b,Outcome\n1,red,x\n?,blue,y\n3,,x\n4,red,\n"
    with pytest.raises(InputError, match=r"row 3, column 'a'.*3 of 4 rows.*--missing drop"):
        read(tmp_path, text)
    dropped, kept = (read(tmp_path, text, missing=how) for how in ("drop", "fill"))
    assert dropped.labels.tolist() == ["x"] and "Dropped 3 of 4 rows" in dropped.notes[0]
    assert kept.features.isna().sum().tolist() == [1, 1] and "1 of 4 rows" in kept.notes[0]


def test_spellings_of_one_class_are_joined_unless_it_is_named_a_category(tmp_path):
    text = "a,Outcome\n5,Good\n2,good\n3,good\n4,good.\n1,né\n0,ne\u0301\n"
    assert read(tmp_path, text).labels.tolist() == ["good"] * 4 + ["né"] * 2
    assert read(tmp_path, text, categories=["Outcome"]).labels[0] == "Good"


def test_one_of_several_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, rows in (("notes", FRAME[["city"]]), ("a", FRAME[:20]), ("b", FRAME[20:50])):
            rows.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match=r"'a', 'b' each hold a table.*--sheet"):
        read_table(tmp_path / "book.xlsx", "Outcome")
    assert len(read_table(tmp_path / "book.xlsx", "Outcome", sheet="b").labels) == 30
