"""Run folders, submissions, tables and tracking."""
