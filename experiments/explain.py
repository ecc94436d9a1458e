"""Find what is liked in your images, as a short rule in words with a report.

It picks a model that suits the images, and reuses its work when run again. Example:

  python -m experiments.explain --data=photos/ --pairs=ratings.csv
"""

from typing import Any

from absl import flags

from dvae.api.request import Request
from dvae.learning.settings import Settings
from dvae.tables.roles import Roles
from experiments._command import Command, suggest

command = Command(__doc__)


def _text(name: str, help: str) -> Any:
    return command.define(flags.DEFINE_string, name, None, help)


DATA = _text("data", "A folder, archive or array of images.")
WORKDIR = _text("workdir", "The run folder. Default: under runs/, named for the images.")
ITEMS = _text("items", "A table of the images' ids with your own columns, such as a price.")
PREDICT = _text("predict", "New images to rank by the rule, in predictions.csv beside the report.")
REPORT = _text("report", "Where to save the report. Default: report.html in the run folder.")
NAME_PEOPLE = command.define(
    flags.DEFINE_bool,
    "name_people",
    False,
    "After --by, the report names people in place of numbering them.",
)
TRAINING = (
    _text("words", "A text file of further phrases and scales, each of which gets an answer."),
    _text("model", "Such as words or gmm_full. Default: one that suits the images."),
    _text("encoder", "For words: a SigLIP on Hugging Face's hub, or in a folder."),
    _text("tokens", "For words: all is exact, and merged is quicker. Default: by a trial."),
)
GIVEN = command.define_options(Request, Settings, Roles)


def main() -> None:
    from dvae.api.explain import run_explain

    training = {flag.name: flag.value for flag in TRAINING}
    request = Request.of(**GIVEN(), keep_on_interrupt=True)
    found = run_explain(
        DATA.value,
        request,
        WORKDIR.value,
        training,
        PREDICT.value,
        REPORT.value,
        NAME_PEOPLE.value,
        ITEMS.value,
    )
    if found.learnt is None:
        print(f"{len(found.encoded.items.columns)} concepts are ready, as {found.report} shows.")
        print("A rule needs choices. Give --pairs, or make some on the choosing page.")
        suggest("elicit", workdir=found.workdir)
        return
    print(found)
    if found.predictions is None:
        suggest("rank", workdir=found.workdir, rules=found.rules, data="NEW_IMAGES")


if __name__ == "__main__":
    command.run(main)
