"""The trial store, one reader per source, downloads and the simulator."""
