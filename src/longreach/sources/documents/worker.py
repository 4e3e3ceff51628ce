"""A process that parses files for `parsing.Parser`: it reads pickled files and writes their pickled results."""

import os
import pickle
import sys

from longreach.sources.documents.parsing import parse_file


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # What a library prints must not get among the replies.
        result = None  # The first reply says only that the process has started.
        while True:
            pickle.dump(result, replies)
            replies.flush()
            try:
                result = parse_file(pickle.load(sys.stdin.buffer))
            except EOFError:
                return


if __name__ == "__main__":
    main()
