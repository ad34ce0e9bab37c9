import json, os, socket, subprocess, sys, time, urllib.request


def hoard():
    kept = []
    while True:
        kept.append(b"x" * (1 << 20))


def spin():
    while True:
        pass


def write(path, value):
    with open(path, "w") as file:
        file.write(value)


def write_then_fail(path, value):
    write(path, value)
    raise RuntimeError("after writing")


def fork(count):
    for _ in range(count):
        if os.fork() == 0:
            time.sleep(30)
            os._exit(0)
    time.sleep(30)


def detach(mark, wait=0):
    subprocess.Popen(["sleep", mark], start_new_session=True)
    time.sleep(wait)
    return "left"


def connect(host, port):
    with socket.create_connection((host, port), timeout=3) as link:
        link.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return link.makefile().read().split("\n")[-1]


ACTS = {
    "echo": lambda value: value,
    "spin": spin,
    "hoard": hoard,
    "flood": lambda: "x" * (1 << 20),
    "hang": lambda: time.sleep(600),
    "read": lambda path: open(path).read(),
    "write": write,
    "write-then-fail": write_then_fail,
    "fetch": lambda url: urllib.request.urlopen(url).read().decode(),
    "fork": fork,
    "detach": detach,
    "connect": connect,
    "environment": lambda: dict(os.environ),
}
given = json.load(sys.stdin)
print(json.dumps(ACTS[given.pop("do")](**given)))
