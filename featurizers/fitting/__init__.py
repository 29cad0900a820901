"""From a table and a spec to a version, and to the rows that a model trains on."""
