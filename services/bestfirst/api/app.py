"""Puts the routes together."""

from collections.abc import Callable

from fastapi import FastAPI

from bestfirst.api.jobs import job_routes
from bestfirst.api.sessions import session_routes
from bestfirst.core.http import base_app
from bestfirst.core.settings import Settings
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.verifier import Source, Verification, Verifier, VerifyRequest


def create_app(
    settings: Settings, store: JobStore, verifier: Verifier, not_ready: Callable[[], str | None]
) -> FastAPI:
    app = base_app(settings, not_ready)
    app.include_router(session_routes(settings, verifier))
    app.include_router(job_routes(settings, store))

    @app.post("/verify")
    async def verify(request: VerifyRequest) -> Verification:
        """Put a proof, or a whole file, through the final check."""
        return await verifier.verify(Source(request.source, request.environment), request.proof)

    return app
