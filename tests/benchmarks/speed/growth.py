"""Whether time grows no faster than a study's images, and than an image's calcifications."""

import numpy as np
from pydicom import dcmread

from node.imaging.building import new_uid
from tests.benchmarks.speed.node import answered, node_and_pacs
from tests.benchmarks.speed.studies import Study, renewed
from tests.support.images import changed, saved, with_pixels

SPECK_SIGMA_MM, SPECK_HEIGHT, SPECKS_PER_CM2 = 0.12, 900, 25


def of_many_images(studies, count, folder):
    """Real views, all of one patient and one study, and no two with the same pixels."""
    paths = [path for each in studies for path in each.paths]
    first, study_uid, images = dcmread(paths[0]), new_uid(), []
    identity = {"PatientID": first.PatientID, "PatientName": first.PatientName}
    for number in range(count):
        image = dcmread(paths[number % 4])
        pixels = image.pixel_array.copy()
        pixels[0, 0] = number
        own = {"StudyInstanceUID": study_uid, "SOPInstanceUID": new_uid()} | identity
        images += saved([with_pixels(image, pixels, **own)], folder / study_uid)
    return Study(f"{count} images", images)


def with_specks(image, count, rng):
    """Calcifications of a steady density, in a square in the middle of the breast."""
    pixels, spacing_mm = image.pixel_array.astype("f4"), np.array(image.ImagerPixelSpacing, float)
    middle, reach_mm = np.argwhere(pixels > 200).mean(axis=0), 5 * np.sqrt(count / SPECKS_PER_CM2)
    down, across = (np.arange(-8, 9) * each / SPECK_SIGMA_MM for each in spacing_mm)
    speck = SPECK_HEIGHT * np.exp(-0.5 * (down[:, None] ** 2 + across**2))
    places = middle + rng.uniform(-reach_mm, reach_mm, (count, 2)) / spacing_mm
    for row, column in places.astype(int):
        pixels[row - 8 : row + 9, column - 8 : column + 9] += speck
    return changed(image, PixelData=pixels.clip(0, 4095).astype("<u2").tobytes())


def time_growth(studies, folder):
    with node_and_pacs(folder / "images", 0, studies[-1]) as (node, pacs):
        for count in (4, 40):
            study = of_many_images(studies, count, folder)
            whole, _ = answered(node, pacs, [study], objects=count + 3)
            print(f"{study.name}, no trials: {whole:.1f} s, {whole / count:.2f} an image")
    large, rng = studies[1], np.random.default_rng(0)
    first_uid = dcmread(large.paths[0], stop_before_pixels=True).SOPInstanceUID
    with node_and_pacs(folder / "specks", 64, studies[-1]) as (node, pacs):
        for count in (0, 50, 500):

            def change(image, count=count):
                is_first = image.SOPInstanceUID == first_uid
                return with_specks(image, count, rng) if is_first and count else image

            _, taken = answered(node, pacs, [renewed(large, folder, change)])
            images = node.documents()[-1].result.images.values()
            found = sum(len(each.children) for image in images for each in image.findings)
            print(f"{count} calcifications added to a view, {found} in all marks: {taken:.1f} s")
