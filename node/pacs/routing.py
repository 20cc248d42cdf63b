"""Which rule an object or a study meets, and what follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from node.config.peers import DimseDestination
from node.config.root import Config
from node.config.routes import Route
from node.config.values import ResultKind
from processing.settings import AnalysisSettings

DEFAULT_ROUTE = Route(name="default")


@dataclass(frozen=True)
class Arrival:
    """All that a rule can ask about an object."""

    calling: str
    called: str
    attributes: Mapping[str, str]

    def meets(self, route: Route) -> bool:
        """Whether all of a rule's conditions hold."""
        return (
            (not route.called or self.called in route.called)
            and (not route.calling or _matches(self.calling, route.calling))
            and all(
                _matches(self.attributes.get(keyword, ""), patterns)
                for keyword, patterns in route.attribute_patterns
            )
        )


def route_of(config: Config, mammograms: Iterable[Arrival]) -> Route:
    """Return the first rule that any of a study's mammograms meets, whichever came first."""
    arrivals = list(mammograms)
    met = (x for x in config.routes if x.decides and any(each.meets(x) for each in arrivals))
    return next(met, DEFAULT_ROUTE)


def forwards_of(config: Config, arrival: Arrival) -> list[str]:
    """Return where an object is passed on to, though never back to where it came from.

    Every rule counts, so that no rule above a forwarding one can keep an image from the PACS.
    """
    named = {name for route in config.routes if arrival.meets(route) for name in route.forward}
    return [
        each.name
        for each in config.destinations
        if each.name in named
        if not (isinstance(each, DimseDestination) and each.ae_title == arrival.calling)
    ]


def addressees(config: Config, route: Route) -> dict[str, tuple[ResultKind, ...]]:
    """Return the kinds of result that each destination gets."""
    kinds = {
        each.name: each.results if route.results is None else route.results
        for each in config.destinations
        if (each.results if route.destinations is None else each.name in route.destinations)
    }
    return {name: each for name, each in kinds.items() if each}


def settings_of(config: Config, route: Route) -> AnalysisSettings:
    """Return the analysis at a rule's operating point."""
    masses, clusters = config.analysis.masses, config.analysis.clusters
    if route.operating_point:
        point = {"operating_point": route.operating_point, "threshold": None}
        masses = masses.model_copy(update=point)
    if route.cluster_threshold:
        clusters = clusters.model_copy(update={"threshold": route.cluster_threshold})
    return config.analysis.model_copy(update={"masses": masses, "clusters": clusters})


def _matches(value: str, patterns: Iterable[str]) -> bool:
    """Only * and ? are special, as in C-FIND. Case is not, and any of several values will do."""
    return any(
        fnmatchcase(each.casefold(), pattern.strip().casefold().replace("[", "[[]"))
        for pattern in patterns
        for each in (value, *value.split("\\"))
    )
