from enum import Enum
from typing import List, Optional

import typer


class Scale(str, Enum):
    kelvin = "K"
    fahrenheit = "F"


def main(
    degrees: List[float] = typer.Argument(..., help="In Celsius."),
    to: Scale = Scale.kelvin,
    digits: int = typer.Option(0, "--round", min=0),
    prefix: Optional[str] = None,
    show_unit: bool = True,
):
    """Convert temperatures."""
    values = [each + 273.15 if to is Scale.kelvin else each * 1.8 + 32 for each in degrees]
    print(*(f"{prefix or ''}{value:.{digits}f}{to.value if show_unit else ''}" for value in values))


if __name__ == "__main__":
    typer.run(main)
