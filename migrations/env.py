"""Runs revisions on the connection that `featurizers migrate` hands over, inside its lock and transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
