"""Run by `make wheel-test`, on the installed wheel instead of the checkout."""

from pathlib import Path

import onlooker
from onlooker.demos.arm import run_arm_demo
from onlooker.worlds import make

package = Path(onlooker.__file__).parent
assert package.parent.name == "site", package
assert (package / "py.typed").exists()
make("rooms-hazards").reset(seed=0)
settings = {"planner.steps": 20, "policy.steps": 20}
result = run_arm_demo(Path("demo"), seed=0, demonstration_count=3, run_count=1, settings=settings)
assert "<video" in Path(result["report"]).read_text(encoding="utf-8")
