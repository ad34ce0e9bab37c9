import argparse

from .layout import underline


class Program:
    def __init__(self):
        self.parser = argparse.ArgumentParser()
        self.parser.add_argument("title")
        self.parser.add_argument("--rule", default="-")

    def run(self):
        args = self.parser.parse_args()
        print(underline(args.title, args.rule))


Program().run()
