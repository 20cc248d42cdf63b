"""The shipped anatomy network and its density scale."""

from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from processing import models
from processing.anatomy import encoding
from processing.anatomy.density import DensityScale
from processing.images import Floats, Pixels
from processing.network import Network, model_version
from processing.settings import Processor
from processing.windows import Pose

# Their mean lies amid the poses of the trials.
POSES = (Pose(), Pose(-6, stretch=1.1), Pose(6, stretch=0.9))


@dataclass(frozen=True)
class AnatomyModel:
    """A network with the scale that turns its grade into categories."""

    network: Network
    scale: DensityScale

    @cached_property
    def version(self) -> str:
        """A digest that changes whenever the model's answers could."""
        return model_version(self.scale, self.network.digest)

    def maps(self, pixels: Pixels, cover: Pixels, poses: tuple[Pose, ...]) -> Pixels:
        """Return the maps that `anatomy.encoding` describes, averaged over poses."""
        answers = [self._posed_maps(pixels, cover, pose) for pose in poses]
        return np.asarray(np.mean(answers, axis=0), np.float32)

    def _posed_maps(self, pixels: Pixels, cover: Pixels, pose: Pose) -> list[Pixels]:
        """The pose's angle is a shear, which leaves the chest wall where it is."""
        rows, columns = cover.shape
        warp = np.array([[pose.stretch, 0, 0], [np.tan(np.radians(pose.angle_deg)), 1, 0]])
        size = round(columns * pose.stretch), rows
        image = encoding.rendered(_warped(pixels, warp, size), _warped(cover, warp, size))
        maps = self.network.run(encoding.padded(image)[None])[0]
        back = np.asarray(cv2.invertAffineTransform(warp), float)
        return [_warped(each, back, (columns, rows)) for each in maps]


def _warped(image: Pixels, warp: Floats, size: tuple[int, int]) -> Pixels:
    return np.asarray(cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REPLICATE), "f4")


@cache
def shipped_model(processor: Processor = "cpu") -> AnatomyModel:
    """Load the model that comes with the package, once a process."""
    scale = models.parameters("density", DensityScale)
    return AnatomyModel(models.network("anatomy", processor), scale)
