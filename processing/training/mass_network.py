"""The mass network: three stages of an ImageNet ResNet, a small pyramid and one head."""

from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from torch import Tensor, nn

from processing.masses.encoding import RAY_COUNT

BACKBONE = "resnet18.a1_in1k"
WIDTH = 96
# Masses are rare: the head starts by saying so.
PRIOR_LOGIT = -4.0


def _block(inputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, WIDTH, kernel, padding="same", dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(WIDTH), nn.ReLU())


class MassNetwork(nn.Module):
    """Maps (batch, 1, height, width) to the cells that `masses.encoding` describes."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=True, in_chans=1, features_only=True, out_indices=(2, 3)
        )
        fine, coarse = self.backbone.feature_info.channels()
        self.fine, self.coarse = _block(fine, 1), _block(coarse, 3)
        self.head = nn.Sequential(_block(WIDTH, 3), nn.Conv2d(WIDTH, 1 + RAY_COUNT, 1))
        nn.init.zeros_(self.head[1].bias)
        nn.init.constant_(self.head[1].bias[:1], PRIOR_LOGIT)

    def forward(self, image: Tensor) -> Tensor:
        """Return the logit in channel 0 and the logarithmic rays after it."""
        fine, coarse = self.backbone(image)
        context = nn.functional.interpolate(self.coarse(coarse), scale_factor=2, mode="bilinear")
        return self.head(self.fine(fine) + context)


def export(network: MassNetwork, path: Path) -> None:
    """Write the network as ONNX, for any batch and image size."""
    free = {0: "batch", 2: "height", 3: "width"}
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 1, 128, 128),),
        path,
        input_names=["image"],
        output_names=["cells"],
        dynamic_axes={"image": free, "cells": {0: "batch", 2: "rows", 3: "columns"}},
        dynamo=False,
    )
    model = onnx.load(path)
    _halve_weights(model.graph)
    onnx.save(model, path)


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store kernels as float16; the runtime casts them back once, on loading."""
    for tensor in graph.initializer:
        if len(tensor.dims) == 4:
            name, kernel = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(kernel, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
