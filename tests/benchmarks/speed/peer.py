"""The network of the open peer, Orthanc's mammography plugin. Weights do not matter to time."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache

from tests.benchmarks.speed.studies import COLUMNS, ROWS
from tests.benchmarks.speed.timing import seconds

HEIGHT_PX, VIEWS = 2048, 4


@cache
def network():
    from torchvision.models.detection import retinanet_resnet50_fpn_v2

    return retinanet_resnet50_fpn_v2(weights_backbone=None, num_classes=2).eval()


def seconds_an_image():
    import torch

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    peer, image = network(), torch.rand(1, 3, HEIGHT_PX, HEIGHT_PX * COLUMNS // ROWS)
    with torch.inference_mode():
        return seconds(lambda: peer.head(list(peer.backbone(image).values())))


@contextmanager
def stopwatch():
    """Give a function that returns its seconds for a study now, from one image."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(seconds_an_image).result()
        yield lambda: VIEWS * process.submit(seconds_an_image).result()
