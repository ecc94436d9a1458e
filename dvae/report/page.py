"""Puts the parts of the report together as HTML.

The report's first screen is saved by drawing its own HTML on a canvas, so there is one layout and
any script of writing works. The policy allows only that script, by its hash.
"""

import base64
import hashlib
from importlib import resources

import jinja2

from dvae.concepts.encode import Encoded
from dvae.report.conditions import conditions
from dvae.report.evidence import Evidence
from dvae.report.opening import opening
from dvae.report.ranked import extremes, predictions
from dvae.report.run_pictures import run_view
from dvae.report.tiles import Gallery, counted, share_text
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable

FORMAT_VERSION = 2


def render(
    *,
    rules: PreferenceRules | LabelRules | None,
    evidence: Evidence | None,
    items: ItemTable | None,
    gallery: Gallery,
    noun: str,
    encoded: Encoded | None,
    new: Encoded | None,
    renamed: bool,
) -> str:
    """The whole page. It refers to no other file, and only its own script may run."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dvae.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    environment.filters |= {"share": share_text, "thousands": "{:,}".format, "counted": counted}
    found = conditions(rules, evidence, items, gallery, encoded)
    preferences = rules if isinstance(rules, PreferenceRules) else None
    verdict = evidence.verdict if evidence else preferences.verdict if preferences else None
    new_gallery = Gallery(new.originals if new else None)
    script = resources.files("dvae.report").joinpath("templates/save.js").read_text("utf-8")
    in_rules = {name for condition in found for name in condition.attributes}
    page = environment.get_template("report.html").render(
        format_version=FORMAT_VERSION,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        opening=opening(found, evidence, verdict, noun),
        verdict=verdict,
        conditions=found,
        form=preferences.form if preferences else evidence and evidence.form,
        evidence=evidence,
        noun=noun,
        renamed=renamed,
        gallery=gallery,
        extremes=extremes(preferences, items, gallery) if preferences and items else [],
        predictions=rules and items and new and predictions(rules, new.items, items, new_gallery),
        new_gallery=new_gallery,
        new_count=len(new.described.ids) if new else 0,
        run=encoded and run_view(encoded, in_rules, gallery),
    )
    return page.lstrip() + "\n"
