"""Time and peak memory of loading documents, at one size and at ten times that size.

    python benchmarks/documents.py          # generated files
    python benchmarks/documents.py FOLDER   # your own files

Each load runs in a process of its own, first with an empty cache and then with a full one. CPU time includes workers.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import docx

from longreach.fillers.loading import load_filler
from longreach.sources.documents import load_documents


def texts(count: int) -> Iterator[str]:
    """Yield texts of 6,000 characters."""
    blocks = map(str, load_filler("synthetic").spans(0))
    return islice((block[at : at + 6_000] for block in blocks for at in range(0, 30_000, 6_000)), count)


def pdf(pages: list[str]) -> bytes:
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        page = f"BT /F 8 Tf 10 TL 40 800 Td {' '.join(f'({line}) Tj T*' for line in textwrap.wrap(text, 110))} ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(page)}>>stream\n{page}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def save(path: Path, pages: list[str]) -> None:
    if path.suffix == ".docx":
        document = docx.Document()
        for text in pages:
            document.add_paragraph(text)
        document.save(str(path))
    else:
        path.write_bytes(pdf(pages) if path.suffix == ".pdf" else "\n\n".join(pages).encode())


def many_files(folder: Path, count: int) -> None:
    """Write a quarter each of text, HTML, DOCX and one-page PDF. One in twenty is a copy of the file before it."""
    previous = ""
    for number, text in enumerate(texts(count)):
        previous = previous if number % 20 == 19 else text
        save(folder / f"{number}.{('txt', 'html', 'docx', 'pdf')[number % 4]}", [previous])


def one_template(folder: Path, count: int) -> None:
    """Write contracts that differ in one line, which is the most work for the search for copies."""
    template = next(texts(1))
    for number in range(count):
        save(folder / f"{number}.txt", [f"The rent of flat {number} is ${900 + number}.", template])


def one_pdf(folder: Path, count: int) -> None:
    save(folder / "long.pdf", list(texts(count)))


def one_docx(folder: Path, count: int) -> None:
    save(folder / "long.docx", list(texts(count)))


CASES: dict[Callable[[Path, int], None], int] = {many_files: 1_000, one_template: 300, one_pdf: 200, one_docx: 200}


def measure(folder: str) -> None:
    before, start = sum(os.times()[:4]), time.perf_counter()
    collection = load_documents(folder)
    spent = f"{sum(os.times()[:4]) - before:.1f} s of CPU, {time.perf_counter() - start:.1f} s in all"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"  {collection.summary()} Parsed {collection.parsed:,}: {spent}, peak {peak:.0f} MB.")


def load_twice(folder: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            command = [sys.executable, __file__, "--measure", folder]
            subprocess.run(command, env=os.environ | {"LONGREACH_CACHE": cache}, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument(
        "--scales", nargs="+", type=float, default=[1, 10], help="factors on the generated files' sizes"
    )
    parser.add_argument("--measure", action="store_true", help="load the folder once, in this process")
    options = parser.parse_args()
    if options.measure:
        measure(options.folder)
    elif options.folder:
        load_twice(options.folder)
    else:
        for write, size in CASES.items():
            for count in (round(scale * size) for scale in options.scales):
                with tempfile.TemporaryDirectory() as scratch:
                    write(Path(scratch), count)
                    print(f"{write.__name__}, {count:,}", flush=True)
                    load_twice(scratch)


if __name__ == "__main__":
    main()
