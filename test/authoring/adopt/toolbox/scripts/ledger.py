import click
from click import option


@click.group()
@option("--currency", default="EUR")
@click.pass_context
def cli(context, currency):
    context.obj = currency


@cli.command("sum")
@click.argument("amounts", type=float, nargs=-1)
@click.pass_obj
def add_up(currency, amounts):
    click.echo(f"{sum(amounts):.2f} {currency}")


@cli.group()
def export():
    """Write the ledger out."""


@export.command()
@click.argument("target", type=click.File("w"))
@option("--header", is_flag=True)
def as_csv(target, header):
    target.write("amount\n" if header else "")


if __name__ == "__main__":
    cli()
