from tests.browsers import browser, firefox, page  # noqa: F401
