"""EEG of people reading sentences at their own pace: Hollenstein et al. 2018 and 2020."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bench.data.source import Source
from bench.data.zuco.corpora import RELEASE_1, RELEASE_2, SENTIMENT, STEPS, Corpus
from bench.data.zuco.osf import download_corpora
from bench.data.zuco.parts import corpus_parts
from bench.data.zuco.readings import Level


def _source(corpora: Sequence[Corpus], level: Level) -> Source:
    download = partial(download_corpora, corpora, level)
    return Source(STEPS, download, partial(corpus_parts, corpora, level), in_parallel=True)


ZUCO1_WORDS = _source(RELEASE_1, "words")
ZUCO2_WORDS = _source(RELEASE_2, "words")
# ZJM alone has a mean for every sentence.
ZUCO1_SENTENCES = _source([replace(SENTIMENT, first_readers=("ZJM",))], "sentences")
