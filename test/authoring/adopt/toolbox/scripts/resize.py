from argparse import ArgumentParser as Parser, BooleanOptionalAction
import json

UNITS = {"px": 1, "pt": 0.75}

p = Parser()
p.add_argument("label", nargs="?")
box = p.add_argument_group("box")
box.add_argument("--size", nargs=2, type=int)
box.add_argument("-s", dest="scale", type=float, default=1.0)
box.add_argument("--unit", choices=sorted(UNITS), default="px")
side = p.add_mutually_exclusive_group()
for word in ("left", "right"):
    side.add_argument(f"--{word}", dest="align", action="store_const", const=word)
p.add_argument("--crop", action=BooleanOptionalAction, default=True)
p.add_argument("-v", "--verbose", action="count", default=0)
print(json.dumps(vars(p.parse_args())))
