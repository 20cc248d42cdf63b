"""`mammocad import`. mini-MIAS is tried on real files; CBIS-DDSM on a made-up download."""

import numpy as np
from pydicom import dcmread, uid

from node.datasets.arrays import load_mammogram
from node.datasets.folder import read_folder
from processing.assessment.truth import Box
from tests.support import needs
from tests.support.images import as_bytes, left_cc, with_pixels
from tests.support.peers import mammocad

COLUMNS = (
    "patient_id,breast_density,left or right breast,image view,mass shape,assessment,pathology,"
    "image file path,ROI mask file path\n"
)


def test_mias_agrees_with_the_independently_prepared_copy(tmp_path):
    run = mammocad("import", "mias", needs.data("sources/mias"), "--out", tmp_path)
    assert "Wrote 2 images and 2 lesions" in run.stdout
    assert "320 listed images are not in the download" in run.stdout
    expected = {image.name: image for image in read_folder(needs.data("mias"))}
    for image in read_folder(tmp_path):
        assert image.truth == expected[image.name].truth
        np.testing.assert_array_equal(
            load_mammogram(image).pixels, load_mammogram(expected[image.name]).pixels
        )
    again = mammocad("import", "mias", needs.data("sources/mias"), "--out", tmp_path)
    assert (again.returncode, "already holds" in again.stderr) == (2, True)


def test_cbis_with_renamed_files_a_small_mask_and_a_film_in_both_sets(tmp_path):
    def write(folder, name, pixels):
        path = tmp_path / "download/CBIS-DDSM" / folder / "07-20-2016-DDSM-1/1.000000-images" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        image = left_cc(SOPClassUID=uid.SecondaryCaptureImageStorage)
        path.write_bytes(as_bytes(with_pixels(image, pixels, bits=8 * pixels.itemsize)))

    film, mask = left_cc().pixel_array << 4, np.zeros((500, 375), np.uint8)
    mask[190:230, 135:175] = 255
    mass, calc = "Mass-Training_P_00001_LEFT_CC", "Calc-Test_P_00001_LEFT_CC"
    write(mass, "1-1.dcm", film)
    write(f"{mass}_1", "1-1.dcm", film[380:460, 270:350])
    write(f"{mass}_1", "1-2.dcm", mask)
    (tmp_path / "download/mass_case_description_train_set.csv").write_text(
        f'{COLUMNS}P_00001,3,LEFT,CC,OVAL,4,MALIGNANT,{mass}/1/2/000000.dcm,"{mass}_1/3/4/000000.dcm\n"\n'
    )
    (tmp_path / "download/calc_case_description_test_set.csv").write_text(
        COLUMNS.replace("mass shape", "calc distribution").replace(
            "breast_density", "breast density"
        )
        + f"P_00001,3,LEFT,CC,CLUSTERED,2,BENIGN_WITHOUT_CALLBACK,{calc}/1/0.dcm,{calc}_1/0.dcm\n"
    )
    run = mammocad(
        "import", "cbis-ddsm", tmp_path / "download", "--out", tmp_path / "out", "--spacing-mm", 0.2
    )
    assert run.returncode == 0, run.stderr
    [image] = read_folder(tmp_path / "out")
    truth = image.truth
    assert (image.split, truth.density, truth.kinds, truth.is_malignant) == (
        "train",
        "c",
        {"mass", "cluster"},
        True,
    )
    assert [(each.kind, each.box) for each in truth.lesions] == [("mass", Box(270, 380, 350, 460))]
    np.testing.assert_array_equal(dcmread(image.path).pixel_array, film)
    assessed = mammocad("assess", tmp_path / "out", "--out", tmp_path / "report", "--trials", 0)
    assert "marks 100%" in assessed.stdout
    assert "served to" in assessed.stdout
