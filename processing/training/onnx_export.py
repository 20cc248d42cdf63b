"""Writes a trained network in the form that ships."""

from pathlib import Path

import numpy as np
import onnx
import torch


def export(network: torch.nn.Module, path: Path, *, channels: int) -> Path:
    """Write the network as ONNX, for any batch and image size."""
    free = {0: "batch", 2: "height", 3: "width"}
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, channels, 128, 128),),
        path,
        input_names=["image"],
        output_names=["cells"],
        dynamic_axes={"image": free, "cells": {0: "batch", 2: "rows", 3: "columns"}},
        dynamo=False,
    )
    model = onnx.load(path)
    _halve_weights(model.graph)
    onnx.save(model, path)
    return path


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store kernels as float16; the runtime casts them back once, on loading."""
    for tensor in graph.initializer:
        if len(tensor.dims) == 4:
            name, kernel = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(kernel, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
