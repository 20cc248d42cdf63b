"""What the running node counts for Prometheus. No label comes from a patient's data."""

from prometheus_client import Counter, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]
_SECONDS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600)

OBJECTS = Counter("mammocad_objects", "C-STORE requests, by the status of the answer.", ["status"])
REFUSED_ASSOCIATIONS = Counter("mammocad_refused_associations", "Callers that were turned away.")
JOB_SECONDS = Histogram("mammocad_job_seconds", "How long jobs took.", ["job"], buckets=_SECONDS)
ANSWER_SECONDS = Histogram(
    "mammocad_answer_seconds", "From a pushed study's last object to its result.", buckets=_SECONDS
)
