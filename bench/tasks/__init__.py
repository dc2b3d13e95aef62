"""The task schema, the built-in tasks and users' own."""
