"""The path of a request: access, bodies, replies, and the transform handler."""
