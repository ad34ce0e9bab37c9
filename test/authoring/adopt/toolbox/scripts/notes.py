import argparse
from pathlib import Path

from lib.store import append_line, read_lines


def add(args):
    append_line(args.book, " ".join(args.words))
    print("added")


def show(args):
    print("|".join(read_lines(args.book)[-args.last :]))


def build_parser():
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--book", type=Path, default="notes.txt")
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    adding = commands.add_parser("add", parents=[common], help="Add a note.")
    adding.add_argument("words", nargs="+")
    adding.set_defaults(run=add)
    showing = commands.add_parser("show", parents=[common], help="Show the last notes.")
    showing.add_argument("--last", type=int, default=10)
    showing.set_defaults(run=show)
    return parser


if __name__ == "__main__":
    arguments = build_parser().parse_args()
    arguments.run(arguments)
