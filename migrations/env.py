"""Alembic's entry point. `Database.migrate` hands it an open transaction."""

from alembic import context

from bestfirst.core.store.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
