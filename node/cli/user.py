"""`mammocad user`."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from node.cli.options import ConfigFile, configured
from node.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from node.ledger.tables import User

app = typer.Typer(no_args_is_help=True, help="Who may log in to the console.")
Name = Annotated[str, typer.Argument(help="The user's name.")]
RoleName = Literal["viewer", "administrator"]


@app.command()
def add(
    name: Name,
    role: Annotated[
        RoleName, typer.Option(help="Administrators can also send and export.")
    ] = "viewer",
    config_file: ConfigFile = None,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from node.ledger import accounts
    from node.ledger.states import Role
    from node.ledger.tables import User

    name = accounts.checked_name(name)
    user = User(name=name, role=Role(role), password_hash=accounts.hashed(_password()))
    with _changing(config_file, f"{name} is added as {role}") as session:
        if accounts.find_user(session, name):
            raise InputError(f"there is a user {name} already")
        session.add(user)


@app.command()
def password(name: Name, config_file: ConfigFile = None) -> None:
    """Give a user a new password, which logs them out."""
    from node.ledger.accounts import checked_name, hashed

    password_hash = hashed(_password())
    with _changing(config_file, f"{checked_name(name)} has a new password") as session:
        _existing(session, name).password_hash = password_hash


@app.command()
def remove(name: Name, config_file: ConfigFile = None) -> None:
    """Remove a user, which logs them out. What they said of studies stays."""
    from node.ledger.accounts import checked_name

    with _changing(config_file, f"{checked_name(name)} is removed") as session:
        session.delete(_existing(session, name))


@app.command("list")
def list_users(config_file: ConfigFile = None) -> None:
    """Show the users and their roles."""
    from sqlalchemy import select

    from node.ledger.database import existing_ledger
    from node.ledger.tables import User

    with existing_ledger(configured(config_file).data_dir) as ledger, ledger.reading() as session:
        for each in session.scalars(select(User).order_by(User.name)):
            typer.echo(f"{each.name}  {each.role}")


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


@contextmanager
def _changing(config_file: Path | None, news: str) -> Iterator[Session]:
    from node.ledger import audit
    from node.ledger.database import Ledger
    from node.ledger.states import Action

    data_dir = configured(config_file).data_dir
    with closing(Ledger(data_dir)) as ledger, ledger.transaction() as session:
        yield session
        audit.record(session, Action.ACCOUNT, audit.user(), None, news)
    typer.echo(f"{news}, for the node in {data_dir}.")


def _existing(session: Session, name: str) -> User:
    from node.ledger.accounts import find_user

    if (user := find_user(session, name)) is None:
        raise InputError(f"there is no user {name}")
    return user
