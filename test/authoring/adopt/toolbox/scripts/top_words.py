#!/usr/bin/env python3
"""Print the most common words of some files."""
import argparse
import collections
import json


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="Text files")
    parser.add_argument("-n", "--max-words", type=int, default=2, help="How many (default: %(default)s)")
    parser.add_argument("--skip", action="append", dest="skipped", default=[])
    parser.add_argument("--keep-case", dest="fold", action="store_false")
    args = parser.parse_args()
    counts = collections.Counter()
    for name in args.files:
        with open(name, encoding="utf-8") as file:
            text = file.read()
        counts.update(word for word in (text.lower() if args.fold else text).split() if word not in args.skipped)
    print(json.dumps(dict(counts.most_common(args.max_words))))


if __name__ == "__main__":
    main()
