"""The network of the open peer, Orthanc's mammography plugin. Weights do not matter to time."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

from tests.benchmarks.speed.studies import COLUMNS, ROWS
from tests.benchmarks.speed.timing import seconds, summary

HEIGHT_PX = 2048


def seconds_an_image():
    import torch
    from torchvision.models.detection import retinanet_resnet50_fpn_v2

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    network = retinanet_resnet50_fpn_v2(weights_backbone=None, num_classes=2).eval()
    image = torch.rand(1, 3, HEIGHT_PX, HEIGHT_PX * COLUMNS // ROWS)
    with torch.inference_mode():
        times = [
            seconds(lambda: network.head(list(network.backbone(image).values()))) for _ in range(5)
        ]
    return times[1:]


def time_peer(_studies, _folder):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        times = process.submit(seconds_an_image).result()
    print(f"Masses alone: {summary(times)} s an image, {sum(times):.1f} s a study")
