import pytest
from sqlalchemy import text

from node.config.root import Console
from node.console.logins import Logins, ThrottledError
from tests.support.web import PASSWORD, add_users


@pytest.fixture
def logins(bench):
    add_users(bench.ledger)
    return Logins(Console(), bench.ledger, bench.clock)


@pytest.mark.parametrize("name", ["viewer", "nobody"])
def test_guessing_is_slowed_down_whether_or_not_the_name_exists(bench, logins, name):
    for attempt in range(5):
        assert logins.log_in(name.upper(), "wrong", f"address {attempt}") is None
    for wait_seconds in (5, 10):
        with pytest.raises(ThrottledError, match=f"in {wait_seconds} s"):
            logins.log_in(name, PASSWORD, "elsewhere")
        bench.now += wait_seconds
        assert logins.log_in(name, "wrong", "elsewhere") is None
    assert logins.log_in("administrator", PASSWORD, "elsewhere")


def test_one_address_cannot_try_every_name(logins):
    for attempt in range(20):
        assert logins.log_in(f"name{attempt}", PASSWORD, "here") is None
    with pytest.raises(ThrottledError):
        logins.log_in("viewer", PASSWORD, "here")


@pytest.mark.parametrize(("is_use", "minutes"), [(False, 40), (True, 12 * 60)])
def test_a_session_ends_when_idle_and_in_the_end_anyway(bench, logins, is_use, minutes):
    token, _ = logins.log_in("viewer", PASSWORD, "here")
    began_at = bench.now
    while logins.find(token, is_use=is_use):
        bench.now += 20 * 60
    assert round((bench.now - began_at) / 60) == minutes


@pytest.mark.parametrize("change", ["DELETE FROM users", "UPDATE users SET password_hash = 'new'"])
def test_a_change_to_its_user_ends_a_session(bench, logins, change):
    token, _ = logins.log_in("viewer", PASSWORD, "here")
    with bench.ledger.transaction() as session:
        session.execute(text(change))
    assert logins.find(token, is_use=True) is None
