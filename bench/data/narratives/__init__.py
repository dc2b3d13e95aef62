"""fMRI of people listening to stories: Nastase et al. 2021, OpenNeuro ds002345 v1.1.4."""

from bench.data.narratives.pieman import REGIONS, download_text, region_parts
from bench.data.narratives.stories import TR
from bench.data.narratives.volumes import GRID, download_scans, scan_parts
from bench.data.source import Source, StepFormat

VOLUMES = Source(StepFormat(GRID, 1 / TR), download_scans, scan_parts, in_parallel=True)
PIEMAN_REGIONS = Source(StepFormat((REGIONS,), 1 / TR), download_text, region_parts)
