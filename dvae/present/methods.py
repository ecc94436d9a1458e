"""A paragraph for a paper's methods section, which says what was done to these very data."""

from collections.abc import Iterator
from pathlib import PurePath

from dvae.concepts.encode import Encoded
from dvae.learning.result import Result
from dvae.present.view import View
from dvae.symbolic.language.english import listed
from dvae.version import VERSION


def methods(view: View, encoded: Encoded | None) -> str:
    """It is empty for rules that were not judged."""
    if view.result is None or view.verdict is None:
        return ""
    opening = f"We analysed {view.basis} with dvae {VERSION}."
    if view.result.reading and view.result.reading.about:
        opening += f" {view.result.reading.about}"
    return " ".join([opening, *_concepts(view, encoded), *_rule(view), *_questions(view.result)])


def _concepts(view: View, encoded: Encoded | None) -> Iterator[str]:
    if encoded is None:
        return
    count, config = len(encoded.concepts.shown), encoded.config
    if encoded.capabilities.takes_phrases and config.options.get("encoder"):
        encoder = PurePath(config.options["encoder"]).name
        yield (
            f"Each image was scored on {count} visual concepts, from its embedding by {encoder} "
            "and from its pixels."
        )
    else:
        yield f"Each image was scored on {count} visual concepts, found by a {config.model} model."
    rules = view.rules.columns if view.rules else ()
    checked = [c.name for c in rules if c.wording and c.wording.is_borne_out]
    yield (
        f"People's ratings bore out the names of {listed(checked)}."
        if checked
        else "The names of the rule's concepts were not validated against people's ratings."
    )


def _rule(view: View) -> Iterator[str]:
    assert view.result is not None
    result, most = view.result, view.result.space.get("max_conditions")
    size = f" of at most {most} conditions" if most else ""
    fixed = f", with {listed(result.controls)} held fixed" if result.controls else ""
    yield (
        f"A rule{size} was chosen by Bayesian variable selection and answer set programming "
        f"(clingo){fixed}."
    )
    yield (
        "A condition was called firm if it had strong evidence after allowing for the number of "
        "candidates, and recurred in resamples."
    )
    if cv := result.cv:
        own, (low, high) = cv.models["rules"]
        yield (
            f"In {cv.folds}-fold cross-validation over {cv.hold_out}, with the selection repeated "
            f"in each fold, accuracy was {own:.2f} (95% CI {low:.2f} to {high:.2f}; chance "
            f"{cv.chance:.2f})."
        )


def _questions(result: Result) -> Iterator[str]:
    if result.effects:
        people = (result.counts.people or 0) > 1
        within = any(effect.within_people for effect in result.effects)
        yield (
            f"The effects of {len({effect.concept for effect in result.effects})} concepts that "
            "we named were estimated by least squares"
            f"{', with an intercept for each person' if within else ''}, alone and adjusted for "
            f"the rule's other conditions. Standard errors were clustered by item"
            f"{' and by person' if people else ''}, and the 95% intervals are simultaneous."
        )
    if result.segments:
        yield (
            f"People were divided into {len(result.segments)} segments by a latent-class "
            "regression. The segments and their rules were found anew in each fold to compare "
            "them with one rule."
        )
