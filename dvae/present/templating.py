"""How the report and the forest plot are filled in from `templates/`."""

import functools

import jinja2


@functools.cache
def template_environment() -> jinja2.Environment:
    """It escapes every value, and refuses a name that it was not given."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader("dvae.present"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        trim_blocks=True,
    )
