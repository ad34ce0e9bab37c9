def append_line(path, line):
    with path.open("a") as file:
        file.write(line + "\n")


def read_lines(path):
    return path.read_text().splitlines()
