"""Everything a user can change about the analysis."""

from pydantic import BaseModel, ConfigDict, Field, field_validator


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


class MassSettings(Section):
    """The mass stage."""

    threshold: float | None = Field(default=None, gt=0, le=100)
    """The lowest score of a required mark; by default the model's own."""
    view_mm: float = Field(default=51.2, ge=25, le=100)
    """The side of the square in which a mass is measured; it grows for a large one."""
    search_radius_mm: float = Field(default=4.8, ge=1, le=10)
    """How far from the middle of that square the mass is looked for."""
    proposal_margin: float = Field(default=0.7, ge=0, le=5)
    """By how many logits the first pass, a single look, may underrate a mass."""


class AnalysisSettings(Section):
    """The analysis. The same images and settings give the same numbers."""

    trials: int = Field(default=64, ge=0, le=10_000)
    coverage: float = Field(default=0.90, gt=0, lt=1)
    seed: int = Field(default=0, ge=0)
    breast: BreastSettings = BreastSettings()
    masses: MassSettings = MassSettings()

    @field_validator("trials")
    @classmethod
    def _can_spread(cls, trials: int) -> int:
        if trials == 1:
            raise ValueError("one trial has no spread; use 0 or at least 2")
        return trials
