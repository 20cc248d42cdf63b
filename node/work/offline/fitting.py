"""From labelled folders to the small fitted models."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from node.config.root import Config
from node.datasets.arrays import known_masses, load_mammogram
from node.datasets.cohort import gather
from node.datasets.folder import LabelledImage
from node.errors import InputError
from node.intake.eligibility import Policy
from node.work.offline.assessing import analysing
from node.work.offline.mapping import Progress
from processing.anatomy.breast import find_breast
from processing.anatomy.density import ON_FILM
from processing.anatomy.model import AnatomyModel, shipped_model
from processing.anatomy.survey import Survey
from processing.assessment import pairs
from processing.assessment.overlap import Overlap, PartAgreement, overlaps, part_agreements
from processing.assessment.pair_fitting import KnownPair, fitted_svm
from processing.assessment.resampling import Resampler
from processing.assessment.scoring import Case, StudyCase
from processing.asymmetry.svm import FEATURES, Svm
from processing.network import Network
from processing.pipeline import analyse_image
from processing.records import Asymmetry, ImageResult
from processing.settings import AnalysisSettings, AsymmetryMethod
from processing.stage import Stage
from processing.training.mass_views import Film

CONFIG = Config(analysis=AnalysisSettings(trials=0))
POLICY = Policy.for_files(CONFIG.studies.synthetic_descriptions)
# An asymmetry in more than this share of benign studies would soon be ignored.
BENIGN_SHARE_CALLED = 0.1


def analysed_studies(
    images: Sequence[LabelledImage], out: Path, progress: Progress
) -> list[StudyCase]:
    """Analyse images with the shipped networks, as `assess` does."""
    with analysing(gather(images, POLICY), CONFIG, out, progress) as analyser:
        return analyser.combine(analyser.analyse(CONFIG.analysis, "Analysing"), CONFIG.analysis)


def raw_cases(images: Sequence[LabelledImage], stage: Stage) -> list[Case]:
    """Search images with one stage, which need not be a shipped one."""

    def case(image: LabelledImage) -> Case:
        return Case(
            0, image.truth, analyse_image(load_mammogram(image), CONFIG.analysis, [stage]).result
        )

    with ThreadPoolExecutor(CONFIG.workers) as threads:
        return list(threads.map(case, images))


def from_films[T](read: Callable[[Film], Iterable[T]], images: Sequence[LabelledImage]) -> list[T]:
    """Gather what a function reads from each image, once it has been surveyed."""

    def examples(image: LabelledImage) -> list[T]:
        mammogram = load_mammogram(image)
        breast = find_breast(mammogram)
        survey = Survey(mammogram, breast, None, shipped_model(), CONFIG.analysis)
        return list(read(Film(mammogram, survey.charted(breast), known_masses(image, mammogram))))

    with ThreadPoolExecutor(CONFIG.workers) as threads:
        return [example for each in threads.map(examples, images) for example in each]


def asymmetry_machines(
    studies: Sequence[StudyCase], threshold_studies: Sequence[StudyCase]
) -> dict[AsymmetryMethod, Svm]:
    """Fit each method to one set of studies; another's benign ones help to set its threshold."""
    known, benign = pairs.known_pairs(studies), pairs.benign_studies(threshold_studies)
    if len({pair.is_asymmetric for pair in known}) < 2 or not benign:
        raise InputError("this needs asymmetric pairs, normal pairs, and studies of BI-RADS 1 or 2")
    machines = {method: fitted_svm(known, names) for method, names in FEATURES.items()}
    return {method: _with_threshold(svm, known, benign) for method, svm in machines.items()}


def held_out_anatomy(
    folds: Sequence[tuple[Path, Sequence[LabelledImage]]],
) -> tuple[PartAgreement, ...]:
    """Measure each fold's network on the images that it did not see."""
    compared = [each for weights, images in folds for each in _compared(weights, images)]
    return part_agreements(Resampler.of([case for case, _ in compared], 0, 0.9), compared)


def _compared(
    weights: Path, images: Sequence[LabelledImage]
) -> Iterator[tuple[Case, dict[str, Overlap]]]:
    model = AnatomyModel(Network(weights), ON_FILM)
    for member in gather(images, POLICY).members:
        mammogram = load_mammogram(member.image)
        survey = Survey(mammogram, find_breast(mammogram), None, model, CONFIG.analysis)
        case = member.case(ImageResult((), anatomy=survey.anatomy))
        yield case, overlaps(case, member.true_anatomy())


def _with_threshold(svm: Svm, known: Sequence[KnownPair], benign: Sequence[StudyCase]) -> Svm:
    """Set the lowest threshold that spares both normal pairs and benign studies."""

    def lowest_degree(views: Sequence[Asymmetry]) -> float:
        if len({each.denser_side for each in views}) > 1:
            return 0
        return min(float(svm.degree({x.name: x.estimate for x in v.features})) for v in views)

    normal_pairs = [[pair.found] for pair in known if not pair.is_asymmetric]
    studies = [[pair.asymmetry for pair in each.result.pairs if pair.asymmetry] for each in benign]
    threshold = max(
        float(np.quantile([lowest_degree(views) for views in group], 1 - BENIGN_SHARE_CALLED))
        for group in (normal_pairs, studies)
    )
    return replace(svm, threshold=round(threshold, 2))
