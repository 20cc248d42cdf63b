"""Everything a user can change about the analysis."""

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Section(BaseModel):
    """Immutable settings in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class MassSettings(Section):
    """The mass stage."""

    threshold: float | None = Field(default=None, gt=0, lt=100)
    """The lowest score of a required mark; by default the model's own."""


class AnalysisSettings(Section):
    """The analysis. The same images and settings give the same numbers."""

    trials: int = Field(default=64, ge=0, le=10_000)
    coverage: float = Field(default=0.90, gt=0, lt=1)
    seed: int = Field(default=0, ge=0)
    masses: MassSettings = MassSettings()

    @field_validator("trials")
    @classmethod
    def _can_spread(cls, trials: int) -> int:
        if trials == 1:
            raise ValueError("one trial has no spread; use 0 or at least 2")
        return trials
