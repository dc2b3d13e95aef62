"""EEG of ten people thinking one of four words: Nieto et al. 2022, OpenNeuro ds003626."""

from bench.data.inner_speech.epochs import CHANNELS, RATE, download_sessions, session_parts
from bench.data.source import Source, StepFormat

SOURCE = Source(
    StepFormat((len(CHANNELS),), RATE, CHANNELS), download_sessions, session_parts, in_parallel=True
)
