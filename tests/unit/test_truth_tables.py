import csv
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.datasets.folder import read_folder
from node.datasets.tables import Row, write_table
from node.errors import InputError
from processing.assessment.truth import Box

IMAGES = """file,patient,study,laterality,split,density,findings,malignant
images/a.dcm,007,1,L,train,b,mass|cluster,1
images/b.dcm,007,1,R,train,,none,0
images/c.dcm,008,2,R,test,a,,
"""
LESIONS = "file,kind,x0,y0,x1,y1,malignant\nimages/a.dcm,mass,10.5,20,1200.25,40,1\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "images").mkdir()
    for name in "abc":
        (tmp_path / "images" / f"{name}.dcm").touch()

    def read(images=IMAGES, lesions=LESIONS, split=None, encoding="utf-8"):
        (tmp_path / "images.csv").write_bytes(images.encode(encoding))
        (tmp_path / "lesions.csv").write_bytes(lesions.encode(encoding))
        return [replace(image, name="") for image in read_folder(tmp_path, split)]

    return read


def european(table):
    return table.replace(",", ";").replace("10.5", "10,5").replace("1200.25", "1.200,25")


SAVED_AS = {
    "semicolons and decimal commas": european,
    "quoted decimal commas": lambda table: table.replace("10.5", '"10,5"'),
    "tabs": lambda table: table.replace(",", "\t"),
    "byte-order mark and CRLF": lambda table: "\ufeff" + table.replace("\n", "\r\n"),
    "upper case": str.upper,
    "blank rows": lambda table: "\n" + table.replace("\n", "\n,,,,\n\n"),
    "a title": lambda table: "Reader study, spring\n" + table,
    "a separator hint": lambda table: "sep=;\n" + european(table),
    "spaces": lambda table: table.replace(",", " , "),
    "empty columns": lambda table: table.replace("\n", ",,\n"),
    "backslashes": lambda table: table.replace("/", "\\"),
    "flags as words and floats": lambda table: table.replace(",1\n", ",TRUE\n").replace(
        ",0\n", ",0.0\n"
    ),
}


def test_the_assessment_is_read_under_its_usual_spelling(read):
    [image] = read("file,patient,BI-RADS\nimages/a.dcm,7,2\n", LESIONS.partition("\n")[0])
    assert image.truth.assessment == "2"


def test_a_clean_folder(read):
    first, second, third = (image.truth for image in read())
    assert (first.patient, first.lesions[0].box) == ("007", Box(10.5, 20, 1200.25, 40))
    assert (first.is_located("mass"), first.is_located("cluster")) == (True, False)
    assert (second.kinds, second.density, third.kinds, third.is_malignant) == (
        frozenset(),
        "",
        None,
        None,
    )
    assert len(read(split="TEST")) == 1


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_spreadsheets_copy_reads_the_same(read, form):
    assert read(SAVED_AS[form](IMAGES), SAVED_AS[form](LESIONS)) == read()


@pytest.mark.parametrize(
    ("table", "old", "new", "message"),
    [
        ("lesions", "10.5", "ten", "lesions.csv, row 2: x0 is 'ten', which is not a number"),
        ("lesions", "10.5", "10,5", "lesions.csv, row 2: more cells than the header"),
        ("lesions", "10.5", '"1,100"', "row 2: x0 is '1,100', which is ambiguous"),
        ("lesions", "10.5", "2000", "row 2: x1 and y1 must not be less"),
        ("lesions", "10.5", "", "row 2: x0 is blank"),
        ("lesions", "mass", "lump", "row 2: kind is 'lump'; use one of mass"),
        ("lesions", "a.dcm", "b.dcm", "row 2: images.csv says that images/b.dcm shows nothing"),
        ("lesions", "1200.25", "120025", "row 2: the box is larger than any image"),
        (
            "lesions",
            "10.5,20,1200.25,40",
            "0.3,0.4,0.4,0.5",
            "row 2: the box is smaller than a pixel",
        ),
        (
            "lesions",
            "40,1\n",
            "40,1\n" + LESIONS.splitlines()[1],
            "row 3: it repeats an earlier row",
        ),
        (
            "images",
            "cluster,1",
            "cluster,0",
            "row 2: it is malignant, but its image in row 2 is not",
        ),
        (
            "images",
            "findings",
            "finding",
            "the column finding would be ignored; should it be findings",
        ),
        ("lesions", "y1", "y2", "lesions.csv, row 1: no column named y1"),
        ("images", "c.dcm", "d.dcm", "images.csv, row 4: there is no file images/d.dcm"),
        ("images", "c.dcm", "b.dcm", "images.csv, row 4: images/b.dcm is listed twice"),
        ("images", "images/a.dcm,007,1,L,train,b,mass|cluster,1\n", "", "not listed in images.csv"),
        ("images", "none,0", "none,2", "images.csv, row 3: malignant is '2'"),
        ("images", "none", "normal", "images.csv, row 3: findings is 'normal'"),
        ("images", "008", "", "images.csv, row 4: patient is blank"),
        (
            "images",
            "008",
            "1.23E+11",
            "row 4: patient is '1.23E\\+11', which a spreadsheet has rounded",
        ),
        ("images", "008", '"008', "images.csv, row 4: broken quoting"),
    ],
)
def test_a_mistake_names_its_file_row_and_cause(read, table, old, new, message):
    with pytest.raises(InputError, match=message):
        read(**{table: {"images": IMAGES, "lesions": LESIONS}[table].replace(old, new)})


def test_another_encoding_is_refused(read):
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(encoding="utf-16")


def test_readers_rows_are_merged_by_vote(read):
    images = "file,patient,reader,density,findings\n" + "".join(
        f"images/{name}.dcm,1,{reader},{density},{findings}\n"
        for name, opinions in (("a", "b mass,c mass,c none"), ("b", "a mass,a none,a none"))
        for reader, (density, findings) in zip(
            "XYZ", map(str.split, opinions.split(",")), strict=True
        )
    )
    lesions = "file,kind,x0,y0,x1,y1,reader\n"
    lesions += "images/a.dcm,mass,0,0,10,10,x\nimages/a.dcm,mass,2,2,12,12,Y\n"
    agreed, outvoted = (
        image.truth for image in read(images, lesions + "images/b.dcm,mass,0,0,9,9,X\n")
    )
    assert (agreed.density, [each.box for each in agreed.lesions]) == ("c", [Box(1, 1, 11, 11)])
    assert (outvoted.kinds, outvoted.lesions, outvoted.outvoted_marks) == (frozenset(), (), 1)


def test_a_mass_that_readers_name_but_do_not_agree_to_box_is_not_normal(read):
    images = "file,patient,reader,findings\n" + "".join(f"images/a.dcm,1,{r},mass\n" for r in "XYZ")
    [image] = read(images, "file,kind,x0,y0,x1,y1,reader\nimages/a.dcm,mass,0,0,9,9,X\n")
    assert (image.truth.shows("mass"), image.truth.is_located("mass")) == (True, False)


def test_lesions_say_nothing_of_other_kinds_and_one_without_a_box_spoils_its_own(read):
    rows = "images/a.dcm,mass,,,,,1\nimages/c.dcm,cluster,1,1,9,9,1\n"
    first, _, third = (image.truth for image in read(lesions=LESIONS + rows))
    assert not first.is_located("mass")
    assert (third.is_located("cluster"), third.shows("mass"), third.is_malignant) == (
        True,
        None,
        True,
    )


def test_a_table_is_found_in_any_letter_case(read, tmp_path):
    expected = read()[0].truth
    (tmp_path / "lesions.csv").rename(tmp_path / "Lesions.CSV")
    assert read_folder(tmp_path)[0].truth == expected


@given(st.floats(-1e4, 1e4), st.sampled_from(".,"), st.sampled_from(["f", "e", ".2f", ".3f"]))
def test_numbers_in_a_tables_own_notation(value, mark, form):
    cell = format(value, form)
    assert Row("t.csv", 1, {"x": cell.replace(".", mark)}, mark).number("x") == float(cell)


def test_written_text_is_never_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", [{"a": "=1+1", "b": " @SUM(A1)", "c": -1.5, "d": 'x,"y"\nz'}])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "' @SUM(A1)", "-1.5", 'x,"y"\nz']
