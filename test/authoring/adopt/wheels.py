"""Packs the system's click and typer as wheels, into the folder that it is given."""
import sys
import zipfile
from importlib import import_module
from pathlib import Path

for name, requires in (("click", ""), ("typer", "Requires-Dist: click\n")):
    module = import_module(name)
    package = Path(module.__file__).parent
    info = f"{name}-{module.__version__}.dist-info"
    files = {str(path.relative_to(package.parent)): path.read_bytes() for path in package.rglob("*.py")}
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {module.__version__}\n{requires}"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
    with zipfile.ZipFile(Path(sys.argv[1], f"{name}-{module.__version__}-py3-none-any.whl"), "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
