"""Puts the parts of the report together as HTML.

The report's first screen is saved by drawing its own HTML on a canvas, so there is one layout and
any script of writing works. The policy allows only that script, by its hash.
"""

import base64
import hashlib
from importlib import resources

from dvae.concepts.encode import Encoded
from dvae.learning.accuracy import MODEL_NAMES
from dvae.present.examples import condition_examples
from dvae.present.forest import forest_plot
from dvae.present.liked_change import liked_change
from dvae.present.methods import methods
from dvae.present.privacy import shown_id
from dvae.present.ranked import extremes, misses, predictions
from dvae.present.run_pictures import run_view
from dvae.present.templating import template_environment
from dvae.present.tiles import Gallery, share_text
from dvae.present.view import View
from dvae.symbolic.language.english import counted
from dvae.symbolic.language.preference_rules import PreferenceRules
from dvae.tables.items import ItemTable

FORMAT_VERSION = 2


def render(
    view: View,
    items: ItemTable | None,
    gallery: Gallery,
    encoded: Encoded | None,
    new: Encoded | None,
    renamed: bool,
) -> str:
    """The whole page. It refers to no other file, and only its own script may run."""
    environment = template_environment()
    environment.filters |= {"share": share_text, "thousands": "{:,}".format, "counted": counted}
    environment.filters["shown_id"] = shown_id
    conditions = view.conditions
    # Rules that are known only by their words cannot be applied.
    rules = view.rules if view.rules and view.rules.applicable else None
    if view.verdict == "none":  # Pictures of a guess would look like a finding.
        rules, conditions = None, []
    test = view.result.comparison if view.result else None
    new_gallery = Gallery(new.originals if new else None)
    script = resources.files("dvae.present").joinpath("templates/save.js").read_text("utf-8")
    in_rules = {name for condition in conditions for name in condition.columns}
    page = environment.get_template("report.html").render(
        format_version=FORMAT_VERSION,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        view=view,
        result=view.result,
        people=view.people,
        conditions=conditions,
        ends=condition_examples(rules, items, gallery, encoded) if rules and items else [],
        misses=misses(view.result, gallery) if view.result and view.verdict != "none" else [],
        differences=[
            (own, condition_examples(own.rule, items, gallery, encoded)[0] if items else [])
            for own in (test.differences if test else ())
        ],
        forest=forest_plot(view.result) if view.result and view.result.effects else "",
        segments=[
            (
                own,
                View.of(own.result, view.noun),
                extremes(own.result.rules, items, gallery) if items else [],
            )
            for own in (view.result.segments if view.result else ())
        ],
        methods=methods(view, encoded),
        model_names=MODEL_NAMES,
        renamed=renamed,
        gallery=gallery,
        extremes=extremes(rules, items, gallery)
        if isinstance(rules, PreferenceRules) and items
        else [],
        change=liked_change(rules, items, encoded)
        if isinstance(rules, PreferenceRules) and items and encoded
        else None,
        predictions=rules and items and new and predictions(rules, new.items, items, new_gallery),
        new_gallery=new_gallery,
        unread=list(new.images.skipped_ids) if new else [],
        new_count=len(new.described.ids) if new else 0,
        run=encoded and run_view(encoded, in_rules, gallery),
    )
    return page.lstrip() + "\n"
