"""Puts the parts of the report together as HTML."""

from typing import TYPE_CHECKING

import jinja2

from dvae.report.evidence import Evidence
from dvae.report.rule_cards import cards, tiers
from dvae.report.tiles import Gallery, share_text
from dvae.symbolic.language.label_rules import LabelRules
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable

if TYPE_CHECKING:
    from dvae.report.run_pictures import RunPictures

FORMAT_VERSION = 1


def render(
    *,
    rules: PreferenceRules | LabelRules | None,
    evidence: Evidence | None,
    items: ItemTable | None,
    gallery: Gallery,
    run: "RunPictures | None",
) -> str:
    """The whole page. It has no script and refers to no other file."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dvae.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {"share": share_text, "thousands": "{:,}".format}
    rule_cards = cards(rules, evidence, items, gallery, run)
    ranked = tiers(rules, items, gallery) if isinstance(rules, PreferenceRules) and items else []
    page = environment.get_template("report.html").render(
        format_version=FORMAT_VERSION,
        task=evidence.task if evidence else rules.task if rules else None,
        cards=rule_cards,
        tiers=ranked,
        evidence=evidence,
        item_count=len(items.ids) if items else None,
        run=run.view({name for card in rule_cards for name in card.attributes}) if run else None,
    )
    return page.lstrip() + "\n"
