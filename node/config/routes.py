"""Routing rules."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator
from pydicom.datadict import dictionary_VR, keyword_dict

from node.config.values import ONE_OR_MORE, AeTitle, ResultKind, Word, nearest
from node.imaging.attributes import WORD_VRS
from processing.settings import NamedPoint, Section

Patterns = Annotated[tuple[str, ...], ONE_OR_MORE, Field(min_length=1)]
Names = Annotated[tuple[Word, ...], ONE_OR_MORE]


class Route(Section):
    """A rule. It applies if all of its conditions hold; a list of patterns needs one to match."""

    name: Word
    calling: Patterns | None = None
    called: Annotated[tuple[AeTitle, ...], ONE_OR_MORE, Field(min_length=1)] | None = None
    """The node answers to these titles too."""
    station: Patterns | None = None
    institution: Patterns | None = None
    header: dict[str, Patterns] = Field(default_factory=dict)
    """By DICOM keyword."""

    skip: bool = False
    destinations: Names | None = None
    """By default all that take any result."""
    results: Annotated[tuple[ResultKind, ...], ONE_OR_MORE] | None = None
    """In place of each destination's own list."""
    operating_point: NamedPoint | None = None
    cluster_threshold: float | None = Field(default=None, gt=0, le=100)
    priority: Literal["high", "normal", "low"] | None = None
    forward: Names = ()

    @field_validator("header")
    @classmethod
    def _has_known_keywords(cls, header: dict[str, Patterns]) -> dict[str, Patterns]:
        for keyword in header:
            if not keyword or keyword not in keyword_dict:
                raise ValueError(f"{keyword} is no DICOM keyword{nearest(keyword, keyword_dict)}")
            if dictionary_VR(keyword) not in WORD_VRS:
                raise ValueError(f"{keyword} holds no text, name, code or UID")
        return header

    @model_validator(mode="after")
    def _skips_or_chooses(self) -> Self:
        if self.skip and self._chooses:
            raise ValueError("a rule that skips a study can only forward besides")
        return self

    @property
    def attribute_patterns(self) -> list[tuple[str, tuple[str, ...]]]:
        """Its conditions on the header, with their keywords."""
        named = [("StationName", self.station), ("InstitutionName", self.institution)]
        return [(key, patterns) for key, patterns in [*named, *self.header.items()] if patterns]

    @property
    def is_unconditional(self) -> bool:
        """Whether every object meets it."""
        return not (self.calling or self.called or self.attribute_patterns)

    @property
    def decides(self) -> bool:
        """Whether it ends the search for a study's rule. One that only forwards does not."""
        return self.skip or self._chooses or not self.forward

    @property
    def _chooses(self) -> bool:
        points = self.operating_point, self.cluster_threshold
        return any(x is not None for x in (self.destinations, self.results, self.priority, *points))
