"""Every Prometheus metric. Each process counts what happens in it."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.02, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120)

JOBS = Gauge("bestfirst_jobs", "Jobs that have not finished", ["status"], multiprocess_mode="max")
QUEUE_AGE = Gauge(
    "bestfirst_queue_age_seconds", "Age of the oldest queued job", multiprocess_mode="max"
)
JOBS_FINISHED = Counter("bestfirst_jobs_finished", "Jobs that ended", ["status"])
JOB_RESTARTS = Counter("bestfirst_job_restarts", "Jobs that lost their runner or a service")
CACHE_HITS = Counter("bestfirst_cache_hits", "Stored proofs and subgoals that jobs used")
PROOFS = Counter("bestfirst_proofs", "Proofs with a step from this policy or planner", ["source"])
BOTTLENECKS = Counter("bestfirst_bottlenecks", "Jobs that waited most for this part", ["part"])
TACTICS = Counter("bestfirst_tactics", "Tactics that Lean ran", ["outcome"])
LEAN_SECONDS = Histogram(
    "bestfirst_lean_seconds", "Time for a request to a Lean process", ["op"], buckets=_SECONDS
)
LEAN_RESTARTS = Counter("bestfirst_lean_restarts", "Lean processes that died, or hung")
MODEL_SECONDS = Histogram(
    "bestfirst_model_seconds", "Time for a model's answer", ["model"], buckets=_SECONDS
)
