"""Searching folders of crops for clusters."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from node.datasets.crops import Crop
from node.work.offline.mapping import Progress, mapped
from processing.assessment.crops import CropCase
from processing.calcifications.crops import analyse_crop
from processing.calcifications.stage import ClusterStage


def crop_cases(
    crops: Sequence[Crop], spacing_mm: float, stage: ClusterStage, workers: int, progress: Progress
) -> list[CropCase]:
    """Analyse each crop. Threads do, since the networks take most of the time."""

    def case(crop: Crop) -> CropCase:
        result = analyse_crop(crop.pixels(), spacing_mm, stage)
        return CropCase(crop.patient, crop.is_malignant, crop.was_recalled, result)

    with ThreadPoolExecutor(workers) as threads:
        return mapped(threads, case, crops, progress, "Searching crops")
