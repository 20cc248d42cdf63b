"""What workers run. A task takes bytes and settings and returns records: no path, no ledger."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import cv2
import numpy
import onnxruntime
import scipy

from node import PRODUCT, __version__
from node.imaging.acquisition import Acquisition
from node.imaging.decoding import parsed, pixel_digest, stored_values
from node.imaging.greyscale import voi_kind
from node.imaging.header import read_header
from node.imaging.mammogram import open_mammogram, read_mammogram
from node.imaging.patient import agreed
from node.intake.description import Description
from node.intake.eligibility import OWN_RESULT
from node.intake.selection import UNDECODABLE, Selection
from node.reports.picture import Picture, make_picture
from node.results.answer import Answer, encode_answer
from node.results.document import Document, Reference, ResultObject, SetAside, SourceImage
from processing import pipeline
from processing.anatomy.presentation import breast_only
from processing.anatomy.tissue import TissueMap
from processing.calcifications.windows import enhanced_image
from processing.examination import Examination
from processing.images import UnusableImageError
from processing.records import ImageResult, StudyResult
from processing.settings import AnalysisSettings
from processing.study import analyse_study
from processing.views import View


@dataclass(frozen=True)
class ImageReport:
    """What the task for one image returns."""

    result: ImageResult
    pixel_digest: str = UNDECODABLE
    picture: Picture | None = None
    tissue: TissueMap | None = None

    def view(self, key: str, acquisition: Acquisition) -> View:
        """Return it as the analysis of a study takes it."""
        return View(key, acquisition.exposure, self.result, self.tissue)


@dataclass(frozen=True)
class StudyInput:
    """What the task for one study takes; the mappings are by SOP Instance UID."""

    study_uid: str
    selection: Selection
    reports: Mapping[str, ImageReport]
    headers: Mapping[str, bytes]
    settings: AnalysisSettings
    created_at: datetime
    revision: int = 1
    predecessors: tuple[ResultObject, ...] = ()

    @property
    def run_key(self) -> str:
        """A digest of all that decides the result. Objects that are set aside do not."""
        images = [
            (
                each.sop_uid,
                each.filing,
                each.acquisition,
                report.pixel_digest,
                report.result.outcomes,
            )
            for each in self.selection.analysed
            for report in [self.reports[each.sop_uid]]
        ]
        return _digest(analysis_key(self.settings), images)


@cache
def analysis_key(settings: AnalysisSettings) -> str:
    """Return a digest of the settings, models and software that analyse an image."""
    algorithms = pipeline.all_algorithms(settings)
    return _digest(settings.model_dump_json(), algorithms, software_versions())


def analyse_image(
    content: bytes, acquisition: Acquisition, settings: AnalysisSettings, with_picture: bool = True
) -> ImageReport:
    """Decode and analyse one DICOM file. Whatever goes wrong becomes a failed result."""
    digest, picture = UNDECODABLE, None
    try:
        dataset = parsed(content)
        stored = stored_values(dataset)
        digest = pixel_digest(stored)
        mammogram = read_mammogram(dataset, stored, acquisition)
        del dataset, stored
        picture = make_picture(mammogram, acquisition.laterality) if with_picture else None
        analysis = pipeline.analyse_image(mammogram, settings)
    except Exception as error:  # the study must be answered all the same
        return ImageReport(
            pipeline.failed_image(pipeline.failure_reason(error), settings), digest, picture
        )
    return ImageReport(analysis.result, digest, picture, analysis.tissue)


def measure_noise(
    content: bytes, acquisition: Acquisition, settings: AnalysisSettings
) -> ImageReport:
    """Return a report with the noise of one DICOM file alone, or with why it has none."""
    try:
        dataset = parsed(content)
        stored = stored_values(dataset)
        noise = Examination(read_mammogram(dataset, stored, acquisition), settings).noise
    except Exception as error:  # one file must not stop a calibration
        return ImageReport(pipeline.failed_image(pipeline.failure_reason(error), settings))
    return ImageReport(ImageResult((), noise=noise), pixel_digest(stored))


def draw_breast(content: bytes, acquisition: Acquisition) -> Picture | None:
    """Return a picture of the breast alone, without the labels that may name the patient."""
    try:
        mammogram = open_mammogram(content, acquisition)
        return make_picture(breast_only(mammogram), acquisition.laterality)
    except Exception:  # its analysis has failed in the same way, and says why
        return None


def draw_explanations(
    content: bytes, acquisition: Acquisition, result: ImageResult
) -> dict[str, bytes]:
    """Return the enhanced image and each mark's sheets, by the end of their file names."""
    from node.reports import budget_picture, cluster_picture  # matplotlib is slow to load

    assert result.noise, "an image that was searched has a noise model"
    mammogram = open_mammogram(content, acquisition)
    enhanced = enhanced_image(mammogram, result.noise)
    sheets = {
        mark.id: cluster_picture.cluster_sheet(mammogram, enhanced, mark)
        for mark in result.marks
        if mark.children
    }
    sheets |= {
        f"{mark.id}-budget": budget_picture.budget_sheet(mammogram, mark)
        for mark in result.marks
        if mark.quantities[0].uncertainty
    }
    return {"enhanced": cluster_picture.enhanced_picture(enhanced, acquisition.laterality)} | sheets


def digest_pixels(content: bytes) -> str:
    """Return the pixel digest of one DICOM file."""
    try:
        return pixel_digest(stored_values(parsed(content)))
    except UnusableImageError:
        return UNDECODABLE


def combine_images(
    taken: Mapping[str, Acquisition],
    reports: Mapping[str, ImageReport],
    settings: AnalysisSettings,
    set_aside_sides: Set[str] = frozenset(),
) -> StudyResult:
    """Analyse a study from its images' reports."""
    views = [reports[key].view(key, acquisition) for key, acquisition in taken.items()]
    return analyse_study(
        views, agreed([each.given for each in taken.values()]), settings, set_aside_sides
    )


def answer_study(study: StudyInput) -> Answer:
    """Combine a study's images and encode the results."""
    selection, labels = study.selection, _labels(study.selection)
    taken = {each.sop_uid: each.acquisition for each in selection.analysed if each.acquisition}
    sides = {each.acquisition.laterality for each in selection.mammograms if each.acquisition}
    document = Document(
        study_uid=study.study_uid,
        revision=study.revision,
        created_at=study.created_at,
        run_key=study.run_key,
        versions=software_versions(),
        settings=study.settings,
        images={
            each.sop_uid: _source_image(each, labels[each.sop_uid], study.headers[each.sop_uid])
            for each in selection.mammograms
        },
        set_aside=tuple(
            SetAside(each.sop_uid, labels.get(each.sop_uid) or _label(each), reason)
            for each, reason in selection.set_aside
            if reason != OWN_RESULT
        ),
        result=combine_images(taken, study.reports, study.settings, sides),
        predecessors=study.predecessors,
    )
    pictures = {
        sop_uid: report.picture for sop_uid, report in study.reports.items() if report.picture
    }
    return encode_answer(document, study.headers, pictures)


def _label(description: Description) -> str:
    return description.acquisition.label if description.acquisition else "object"


def _labels(selection: Selection) -> dict[str, str]:
    totals, seen, labels = Counter(map(_label, selection.mammograms)), Counter[str](), {}
    for each in selection.mammograms:
        label = _label(each)
        seen[label] += 1
        labels[each.sop_uid] = f"{label} #{seen[label]}" if totals[label] > 1 else label
    return labels


def _source_image(description: Description, label: str, header: bytes) -> SourceImage:
    taken = description.acquisition
    assert taken, "every mammogram has one"
    reference = Reference(description.sop_class_uid, description.sop_uid, description.series_uid)
    return SourceImage(
        reference, label, taken, "raw" if taken.is_raw else voi_kind(read_header(header))
    )


@cache
def software_versions() -> dict[str, str]:
    """Return the versions of the product and of the libraries that shape its numbers."""
    libraries = numpy, scipy, onnxruntime, cv2
    return {PRODUCT: __version__} | {each.__name__: each.__version__ for each in libraries}


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
