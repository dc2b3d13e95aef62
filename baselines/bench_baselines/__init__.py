"""The baselines. Each is a plug-in that uses only the public API of `bench`."""
