"""Downloads ZuCo's files from the Open Science Framework."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bench.data.download import Remote, download, fetch_json
from bench.data.zuco.corpora import Corpus
from bench.data.zuco.results_file import check_whole
from bench.errors import BenchError

MAX_PAGES = 50


def download_corpora(corpora: Sequence[Corpus], folder: Path, text_only: bool) -> None:
    """The listed checksums are second-hand, so they decide the kind and refuse nothing."""
    listing = cache(_listing)
    files = []
    for corpus in corpora:
        for subject, listed in corpus.files().items():
            name = corpus.file_name(subject)
            if (folder / name).exists() or (text_only and subject not in corpus.text_subjects):
                continue
            size, url = None, f"https://osf.io/download/{listed['osf_id']}/"
            if not listed["osf_id"]:
                address = f"https://api.osf.io/v2/nodes/{corpus.osf_folder}/"
                if name not in listing(address):
                    raise _unlisted(address, f"it does not name {name}")
                url, size = listing(address)[name]
            files.append(Remote(name, url, size, check=check_whole))
    download(files, folder)


def _listing(address: str) -> dict[str, tuple[str, int | None]]:
    """The address and size of each file of a folder. A page holds only ten."""
    files = {}
    page_url = address
    for _ in range(MAX_PAGES):
        page = fetch_json(page_url)
        try:
            for entry in page["data"]:
                about = entry["attributes"]
                if about["kind"] == "file":
                    files[about["name"]] = (
                        entry["links"]["download"],
                        int(about["size"] or 0) or None,
                    )
            page_url = page["links"].get("next")
        except (KeyError, TypeError, ValueError, AttributeError):
            raise _unlisted(page_url, "the answer is not a list of files") from None
        if not page_url:
            return files
    raise _unlisted(address, f"it has not ended after {MAX_PAGES} pages")


def _unlisted(address: str, cause: str) -> BenchError:
    return BenchError(
        f"Could not use OSF's listing at {address}: {cause}. Try again later, or download the "
        "files from osf.io yourself and pass their folder with --from."
    )
