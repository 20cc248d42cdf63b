"""Everything a user can change about the analysis."""

import operator
from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_validator,
    model_validator,
)

from processing.calcifications import symptoms as cluster_symptoms
from processing.fuzzy.language import read_rules
from processing.fuzzy.rules import RuleSystem, Vocabulary
from processing.masses import symptoms as mass_symptoms

LifePhase = Literal["puberty", "premenopause", "pregnancy", "lactation", "menopause"]
MassFinder = Literal["network", "iris", "bayes"]
MassOutliner = Literal["network", "region-growing", "chan-vese", "own"]
MassClassifier = Literal["network", "haralick", "fractal"]
NamedPoint = Literal["specific", "balanced", "sensitive"]
Thickness = Annotated[float, Field(ge=3, le=12)]
Kernels = Annotated[int, Field(ge=1, le=8)]


class Section(BaseModel):
    """Immutable settings in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class BreastSettings(Section):
    """The breast region."""

    skin_level: float = Field(default=0.07, gt=0, le=0.5)
    """The skin line lies this share of the way from the air's grey level to the tissue's."""
    dark_share: float = Field(default=0.10, gt=0, le=0.4)
    bright_share: float = Field(default=0.01, gt=0, le=0.4)
    """The shares of the tissue below and above the range that is put on the models' scale."""


class Ruled(Section):
    """A stage that has fuzzy rules."""

    vocabulary: ClassVar[Vocabulary]

    rules: str | None = None
    """Their text; by default the shipped ones."""

    @field_validator("rules")
    @classmethod
    def _can_be_read(cls, rules: str | None) -> str | None:
        if rules is not None:
            read_rules(rules, cls.vocabulary)
        return rules

    @property
    def rule_system(self) -> RuleSystem:
        """The rules that apply."""
        return read_rules(self.rules or self.vocabulary.shipped_rules, self.vocabulary)


class SiteCalibration(Section):
    """From a mark's certainty and suspicion, as logits, to how often a site found cancer there."""

    model: str
    """A digest of the models and settings that it was fitted for."""
    certainty: float
    suspicion: float
    intercept: float


class MassSettings(Ruled):
    """The mass stage. Only the iris filter has rules."""

    vocabulary = mass_symptoms.VOCABULARY

    method: MassFinder = "network"
    narrowed: bool = False
    """Whether the search keeps to the tissue above the Bayes threshold."""
    outline: MassOutliner = "network"
    classifier: MassClassifier = "network"
    operating_point: NamedPoint = "balanced"
    threshold: float | None = Field(default=None, gt=0, le=100)
    """The lowest score of a required mark, in place of that of the operating point."""
    calibration: SiteCalibration | None = None
    view_mm: float = Field(default=64.0, ge=25, le=100)
    """The side of the square in which a mass is measured; it grows for a large one."""
    search_radius_mm: float = Field(default=4.8, ge=1, le=10)
    """How far from the middle of that square the mass is looked for."""
    proposal_margin: float = Field(default=0.7, ge=0, le=5)
    """By how many logits the first pass, a single look, may underrate a mass."""


class ClusterSettings(Ruled):
    """The microcalcification stage."""

    vocabulary = cluster_symptoms.VOCABULARY

    method: Literal["network", "thresholds"] = "network"
    """How single calcifications are found."""
    threshold: float | None = Field(default=None, gt=0, le=100)
    """The lowest score of a required mark; by default the model's own."""
    link_mm: float = Field(default=5.0, ge=1, le=10)
    """Calcifications this close belong to one cluster."""
    least_count: int = Field(default=3, ge=3, le=20)
    bias_sigmas: float = Field(default=0.1, ge=0, le=1)
    """The systematic error that a pixel may have, as a share of its noise."""


RULED_SECTIONS: Mapping[str, type[Ruled]] = {"masses": MassSettings, "clusters": ClusterSettings}


class DensitySettings(Section):
    """The dense area."""

    method: Literal["network", "mixture"] = "network"


class Tuning(Section):
    """What the paper tunes by density: each has a value for a, b, c and d."""

    kernels: tuple[Kernels, Kernels, Kernels, Kernels] = (3, 2, 2, 3)
    dense_kernels: tuple[Kernels, Kernels, Kernels, Kernels] = (1, 1, 1, 2)
    """How many of the mixture's Gaussians, the brightest, make up the disc."""
    thickness_mm: tuple[Thickness, Thickness, Thickness, Thickness] = (3.6, 4.2, 4.8, 5.4)
    """Of the Gabor filters."""

    @model_validator(mode="after")
    def _leaves_fat(self) -> Self:
        if any(dense >= all_ for dense, all_ in zip(self.dense_kernels, self.kernels, strict=True)):
            raise ValueError("dense_kernels must be fewer than kernels")
        return self


class Profile(Section):
    """Other parameters for some women. It applies if all of its conditions are known to hold."""

    name: str = Field(pattern=r"^[ -~]{1,40}$")
    life_phase: LifePhase | None = None
    min_age: int | None = Field(default=None, ge=0)
    max_age: int | None = Field(default=None, ge=0)
    threshold: float | None = Field(default=None, gt=0, le=1)
    tuning: Tuning | None = None

    @model_validator(mode="after")
    def _selects_someone(self) -> Self:
        if self.life_phase is None and self.min_age is None and self.max_age is None:
            raise ValueError("give a life_phase, a min_age or a max_age")
        if self.max_age is not None and (self.min_age or 0) > self.max_age:
            raise ValueError("min_age is above max_age")
        return self

    def applies(self, age_years: int | None, life_phase: LifePhase | None) -> bool:
        """Whether it is for this woman."""
        old_enough = self.min_age is None or (age_years is not None and age_years >= self.min_age)
        young_enough = self.max_age is None or (age_years is not None and age_years <= self.max_age)
        return old_enough and young_enough and self.life_phase in (None, life_phase)


AsymmetryMethod = Literal["regions", "discs"]


class AsymmetrySettings(Section):
    """The comparison of left and right."""

    method: AsymmetryMethod = "regions"
    threshold: float | None = Field(default=None, gt=0, le=1)
    """The lowest degree that is called an asymmetry; by default the model's own."""
    required: bool = False
    """Whether an asymmetry is a mark that is always shown."""
    tuning: Tuning = Tuning()
    profiles: tuple[Profile, ...] = ()
    """The first that applies replaces the threshold and the tuning, if it has them."""


class DeviceProfile(Section):
    """The noise of one detector and kind of processing, as `mammocad calibrate` writes it."""

    format_version: Literal[1] = 1
    device: str
    images: int
    grey_levels: tuple[float, ...] = Field(min_length=2, max_length=256)
    sigmas: tuple[PositiveFloat, ...]
    lows: tuple[NonNegativeFloat, ...]
    highs: tuple[PositiveFloat, ...]

    @model_validator(mode="after")
    def _is_a_band(self) -> Self:
        if {len(x) for x in (self.sigmas, self.lows, self.highs)} != {len(self.grey_levels)}:
            raise ValueError("each grey level needs a sigma, a low and a high")
        if list(self.grey_levels) != sorted(set(self.grey_levels)):
            raise ValueError("the grey levels must rise")
        if any(map(operator.gt, self.lows, self.highs, strict=True)):
            raise ValueError("a low is above its high")
        return self


class UncertaintySettings(Section):
    """How the trials are run."""

    mode: Literal["fast", "reference", "paper"] = "fast"
    tolerance: float = Field(default=0.15, gt=0, le=1)
    """Trials go on while the standard error of an uncertainty is more than this share of it."""
    most_trials: int | None = Field(default=None, ge=2, le=20_000)
    """By default twice `trials`."""
    devices: tuple[DeviceProfile, ...] = ()

    @field_validator("devices")
    @classmethod
    def _differ(cls, devices: tuple[DeviceProfile, ...]) -> tuple[DeviceProfile, ...]:
        names = [each.device for each in devices]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two profiles are for {repeated.pop()!r}")
        return devices


Processor = Literal["cpu", "cuda"]


class AnalysisSettings(Section):
    """The analysis. The same images and settings give the same numbers."""

    trials: int = Field(default=64, ge=0, le=10_000)
    coverage: float = Field(default=0.90, gt=0, lt=1)
    seed: int = Field(default=0, ge=0)
    processor: Processor = "cpu"
    """What runs the networks. A GPU's last digits differ."""
    breast: BreastSettings = BreastSettings()
    masses: MassSettings = MassSettings()
    clusters: ClusterSettings = ClusterSettings()
    density: DensitySettings = DensitySettings()
    asymmetry: AsymmetrySettings = AsymmetrySettings()
    uncertainty: UncertaintySettings = UncertaintySettings()

    @property
    def trial_cap(self) -> int:
        """The most trials that anything gets."""
        return max(self.trials, self.uncertainty.most_trials or 2 * self.trials)

    @field_validator("trials")
    @classmethod
    def _can_spread(cls, trials: int) -> int:
        if trials == 1:
            raise ValueError("one trial has no spread; use 0 or at least 2")
        return trials
