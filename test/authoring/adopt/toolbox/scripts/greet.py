import click


@click.command()
@click.argument("names", nargs=-1, required=True)
@click.option("--times", "-t", "repeats", default=1, type=click.IntRange(1, 3))
@click.option("--language", type=click.Choice(["en", "fr"]), default="en")
@click.option("--loud/--quiet", default=False)
@click.option("--mark", multiple=True)
def greet(names, repeats, language, loud, mark):
    """Greet some people."""
    line = f"{'hello' if language == 'en' else 'salut'} {' & '.join(names)}{''.join(mark)}"
    for _ in range(repeats):
        click.echo(line.upper() if loud else line)


greet()
