"""Much of a step goes to converting images for oneDNN's convolutions."""

import re

from tb_itt_plugin.analysis.advice.profile import TUNE_NUMERIC, Finding, StepProfile, location, rule, total_s

# Between torch's usual layout and one with the channels last or in blocks. A weight's are blocked in its first
# dimension too, and `channels_last` does not spare those.
_OF_IMAGES = re.compile(r"src:abcd dst:(aBcd\d+b|acdb)|src:(aBcd\d+b|acdb) dst:abcd")


@rule
def check(profile: StepProfile) -> Finding | None:
    reorders = [call for call in profile.calls if call.name == "reorder" and call.domain.endswith("execute")]
    own = [call for call in reorders if _OF_IMAGES.fullmatch(str(call.facts.get("layouts")))]
    if total_s(own) < 0.12 * profile.step_s:
        return None
    what = "inputs" if profile.settings.get("Memory format") == "channels_last" else "model and its inputs"
    return Finding(
        "oneDNN converts layouts around each op",
        total_s(own),
        f"Reorders of images take {profile.share(total_s(own))}{location(own)}.",
        f"Convert the {what} with `.to(memory_format=torch.channels_last)`. Some layers are "
        f"slower in that layout. {TUNE_NUMERIC}",
        {"view": "ops", "by": "op", "sort": "-metric:reorder_s"},
        {"channels_last": True},
    )
