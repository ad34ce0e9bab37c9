"""Ask a server how it is."""
import os
import sys
from urllib.request import Request, urlopen

if len(sys.argv) != 2:
    sys.exit("usage: ping.py URL")
print(urlopen(Request(sys.argv[1], headers={"X-Team": os.environ.get("TEAM", "none")})).read().decode())
