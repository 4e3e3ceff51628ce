"""Time and peak memory of loading 10,000 documents, first with an empty cache and then with a full one.

    python benchmarks/documents.py [COUNT]

The documents are about 6,000 characters each: a quarter each of text, HTML, DOCX and PDF. One in twenty is a copy.
"""

import os
import resource
import subprocess
import sys
import tempfile
import textwrap
import time
import zipfile
from pathlib import Path

from longreach.fillers.loading import load_filler
from longreach.sources.documents import load_documents

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def pdf(text: str) -> bytes:
    lines = " ".join(f"({line}) Tj T*" for line in textwrap.wrap(text, 110))
    page = f"BT /F 8 Tf 10 TL 40 800 Td {lines} ET"
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{font}/Contents 4 0 R>>",
        f"<</Length {len(page)}>>stream\n{page}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def write(folder: Path, count: int) -> None:
    blocks = map(str, load_filler("synthetic").spans(0))
    texts = (block[at : at + 6_000] for block in blocks for at in range(0, 30_000, 6_000))
    text = ""
    for number in range(count):
        text = text if number % 20 == 19 else next(texts)
        path = folder / f"{number // 100}" / f"{number}.{('txt', 'html', 'docx', 'pdf')[number % 4]}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".docx":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
                body = f"<body><p><r><t>{text}</t></r></p></body>"
                package.writestr("word/document.xml", f'<document xmlns="{WORD}">{body}</document>')
        else:
            path.write_bytes(pdf(text) if path.suffix == ".pdf" else text.encode())


def measure(folder: str) -> None:
    start = time.process_time()
    collection = load_documents(folder)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        *collection.notes(),
        f"Parsed {collection.parsed:,} in {time.process_time() - start:.1f} s of CPU; peak {peak:.0f} MB.",
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch, "docs"), int(sys.argv[1]) if sys.argv[1:] else 10_000)
            for _ in range(2):
                command = [sys.executable, __file__, "--measure", str(Path(scratch, "docs"))]
                subprocess.run(command, env=os.environ | {"LONGREACH_CACHE": str(Path(scratch, "cache"))}, check=True)
