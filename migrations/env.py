"""Runs revisions on the connection that `featurizers migrate` hands over, inside its lock and transaction."""

from alembic import context

given = context.config.attributes
context.configure(
    connection=given["connection"], version_table=given["version_table"], transactional_ddl=True
)
context.run_migrations()
