"""Lists everything that is masked in some folders and logs, to be read, with the time that finding it takes.

    python benchmarks/masking.py REPOSITORY... --logs LOGS [--gitleaks REPORT.json]

The list shows the secrets themselves. With a report of `gitleaks detect --no-git`, it also lists each of that tool's
findings that is still in the text after masking.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from longreach.core.turns import encode, readable
from longreach.sources.code.languages import language_of
from longreach.sources.documents import load_documents
from longreach.sources.limits import MAX_FILE
from longreach.sources.logs.loading import load_logs
from longreach.sources.secrets.finding import find_secrets
from longreach.sources.secrets.gate import MASK


def documents(folder, **options):
    return [(d.path, d.text) for d in load_documents(folder, part_size=MAX_FILE, **options).documents]


def conversations(path, **options):
    logs = load_logs(path, **options)
    return [("log", readable(encode([message]))) for messages in logs.conversations for message in messages]


def masked_values(plain, masked):
    """Yield each value that `masked` lacks, with what stands before it on its line."""
    first, *pieces = masked.split(MASK)
    at = len(first)
    for piece in pieces:
        end = plain.index(piece, at + 1) if piece else len(plain)
        yield plain[at:end], plain[max(at - 50, 0) : at].rpartition("\n")[2].lstrip()
        at = end + len(piece)


def show(source, read, reports):
    masked, plain = read(source), read(source, keep_secrets=True)
    start = time.process_time()
    for name, text in plain:
        find_secrets(text, code=bool(language_of(name)))
    seconds, size = time.process_time() - start, sum(len(text) for _, text in plain)
    places, counts = {}, Counter()
    for (name, text), (_, passed) in zip(plain, masked, strict=True):
        for value, before in masked_values(text, passed) if text != passed else ():
            counts[value] += 1
            places.setdefault(value, (Path(name).name, before))
    print(f"{source}: {size:,} characters in {seconds:.2f} s; masked {counts.total():,}, {len(counts):,} different.")
    for value, (name, before) in places.items():
        print(f"  {counts[value]:>3}  {name}  {before}⟦{value[:60]}⟧".replace("\n", " "))
    before, after = ("\n".join(text for _, text in texts) for texts in (plain, masked))
    theirs = {finding["Secret"]: finding["RuleID"] for finding in reports if finding["Secret"] in before}
    left = {secret: rule for secret, rule in theirs.items() if secret in after}
    if reports:
        print(f"  gitleaks finds {len(theirs):,} different values in this text, of which {len(left):,} are left:")
        for secret, rule in left.items():
            at = after.index(secret)
            print(f"    {rule}  {after[max(at - 50, 0) : at]}⟦{secret[:60]}⟧".replace("\n", " "))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--logs")
    parser.add_argument("--gitleaks", type=Path)
    given = parser.parse_args()
    findings = json.loads(given.gitleaks.read_text()) if given.gitleaks else []
    for path in given.folders:
        show(path, documents, findings)
    if given.logs:
        show(given.logs, conversations, findings)
