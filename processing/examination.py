"""One pass over an image, and the means to repeat it in trials."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from processing.anatomy import model as anatomy_model
from processing.anatomy.breast import Breast, find_breast
from processing.anatomy.implant import find_implant
from processing.anatomy.survey import Survey
from processing.fuzzy import judging
from processing.images import Mammogram, UnusableImageError
from processing.records import Finding, NoiseModel
from processing.settings import AnalysisSettings
from processing.stage import Search, Stage
from processing.uncertainty.engine import Engine, Measure
from processing.uncertainty.noise import estimate_noise, papers_noise
from processing.uncertainty.profiles import with_profile
from processing.uncertainty.reference import ImageTrials
from processing.uncertainty.sources import OF_LESIONS, PAPERS_NOISE
from processing.uncertainty.subjects import Subject, WindowTrials
from processing.windows import Window

IMPLANT_NOTE = (
    "implant masked: the tissue that it covers was not searched, "
    "and accuracy beside implants is not measured"
)
HIDDEN_IMPLANT_NOTE = "the header declares an implant, but none was found to mask"
OUTSIDE_BAND_NOTE = "its noise is outside the band of its device's profile: check dose and detector"


@dataclass(frozen=True)
class Examination:
    """Each part is worked out when it is first asked for, and may raise `UnusableImageError`."""

    mammogram: Mammogram
    settings: AnalysisSettings
    stages: Sequence[Stage] = ()

    @cached_property
    def survey(self) -> Survey:
        """The breast and its anatomy."""
        breast = find_breast(self.mammogram, self.settings.breast)
        implant = find_implant(breast, is_declared=self.mammogram.has_implant)
        model = anatomy_model.shipped_model(self.settings.processor)
        return Survey(self.mammogram, breast, implant, model, self.settings)

    @cached_property
    def noise(self) -> NoiseModel:
        """Its own, held against its device's profile if there is one."""
        own = estimate_noise(self.mammogram, self._tissue)
        profiles = {each.device: each for each in self.settings.uncertainty.devices}
        profile = profiles.get(self.mammogram.device)
        return with_profile(own, profile) if profile else own

    @property
    def notes(self) -> list[str]:
        """What a reader should know about the image as a whole."""
        cases = {
            HIDDEN_IMPLANT_NOTE: self.survey.hides_implant,
            IMPLANT_NOTE: self.survey.implant is not None,
            OUTSIDE_BAND_NOTE: self.noise.is_outside_band,
        }
        return [note for note, holds in cases.items() if holds]

    @property
    def density(self) -> Subject | None:
        """None unless the whole breast is in view."""
        subject = self.survey.density
        return subject and replace(subject, window=self._equipped(subject.window))

    def search(self, stage: Stage) -> Search:
        """Return a stage's findings, as its rules judge them."""
        search, rules = stage.detect(self.mammogram, self._charted, self.noise), stage.rules
        found = [(judging.judged(x, rules) if rules else x, window) for x, window in search.found]
        return replace(search, found=found)

    def subject(self, stage: Stage, finding: Finding, window: Window) -> Subject:
        """Return a finding as trials take it."""
        return Subject(
            id=finding.id,
            kind=finding.kind,
            quantities=finding.quantities,
            window=self._equipped(window),
            measure=stage.measure,
            possible_sources=OF_LESIONS,
            geometry=finding.geometry,
            is_prominent=finding.is_required,
            weakest_score=stage.thresholds[-1],
            rules=stage.rules,
        )

    def subjects(self) -> list[Subject]:
        """Return all that can be measured in a trial's image."""
        found: list[Subject] = []
        with suppress(UnusableImageError):
            found += filter(None, [self.density])
        for stage in self.stages:
            with suppress(UnusableImageError):
                found += [self.subject(stage, *each) for each in self.search(stage).found]
        return found

    def engine(self, subject: Subject) -> Engine:
        """Return what runs a subject's trials, in the configured mode."""
        return Engine(
            self._trials(subject),
            subject.quantities,
            subject.sources,
            self.settings,
            subject.is_prominent,
            subject.weakest_score,
            subject.rules,
        )

    def _trials(self, subject: Subject) -> Measure:
        if self.settings.uncertainty.mode == "fast":
            return WindowTrials(subject, self.mammogram.view)
        return self._reference.of(subject)

    @cached_property
    def _reference(self) -> ImageTrials:
        trials = ImageTrials(
            self.mammogram, self.noise, lambda other: replace(self, mammogram=other).subjects()
        )
        if self.settings.uncertainty.mode == "reference":
            return trials
        papers = papers_noise(self.mammogram, self._tissue)
        noise = replace(self.noise, sigmas=papers.sigmas, components=papers.components)
        return replace(trials, noise=noise, noise_source=PAPERS_NOISE)

    def _equipped(self, window: Window) -> Window:
        return replace(window, noise=self.noise, scale_range=self.mammogram.scale_range)

    @cached_property
    def _tissue(self) -> Breast:
        breast, implant = self.survey.breast, self.survey.implant
        if implant is None:
            return breast
        if not (tissue := breast.mask & ~implant).any():
            raise UnusableImageError("the implant hides all tissue")
        return replace(breast, mask=tissue)

    @cached_property
    def _charted(self) -> Breast:
        try:
            return self.survey.charted(self._tissue)
        except Exception:  # the anatomy's fault is reported, and must not hide the findings
            return self._tissue
