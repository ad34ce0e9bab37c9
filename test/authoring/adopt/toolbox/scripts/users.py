import typer

app = typer.Typer()
roles = typer.Typer()
app.add_typer(roles, name="roles")


@app.command()
def create_user(name: str, admin: bool = typer.Option(False, "--admin")):
    typer.echo(f"{name} admin={admin}")


@roles.command("grant")
def grant_role(name: str = typer.Argument(...), role: str = typer.Option(..., help="The role to give.")):
    typer.echo(f"{name} is {role}")


if __name__ == "__main__":
    app()
