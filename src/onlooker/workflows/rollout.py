"""An agent's success rate in closed loop."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import gymnasium
from scipy.stats import binomtest

from onlooker.agent import Agent
from onlooker.progress import track
from onlooker.workflows.drive import drive
from onlooker.workflows.score import Score

FIRST_SEED = 2_000_000_000  # `onlooker record` uses lower ones
MIN_SUCCESS_RATE = 0.7


@dataclass(frozen=True)
class SuccessRate:
    runs: int
    successes: int
    interval: tuple[float, float]  # Wilson's, at 95%
    statuses: dict[str, int]
    judge: str  # environment, or agent if the environment gives no judgement

    def __str__(self) -> str:
        low, high = self.interval
        statuses = ", ".join(f"{count} {status}" for status, count in self.statuses.items())
        return (
            f"{self.successes} of {self.runs} runs succeeded, as judged by the {self.judge}: "
            f"{self.successes / self.runs:.0%} (95% interval {low:.0%} to {high:.0%}). Statuses: {statuses}."
        )

    def get_score(self) -> Score:
        rate = self.successes / self.runs
        score = Score("agent", "success rate in closed loop", rate, "the required rate", MIN_SUCCESS_RATE)
        advice = "Watch failed runs with `onlooker run`, and record more episodes that start as they do."
        return score.reject_if(rate < MIN_SUCCESS_RATE, f"Only {self.successes} of {self.runs} runs succeed.", advice)


def measure_success_rate(
    agent: Agent,
    env: gymnasium.Env,
    run_count: int,
    *,
    seed: int,
    task: str | None,
    names: Mapping[str, str],
    max_steps: int,
) -> SuccessRate:
    """Run `agent` in `run_count` new episodes of `env`. `names` maps its streams to the environment's keys."""
    seeds = track(range(FIRST_SEED + seed * run_count, FIRST_SEED + (seed + 1) * run_count), "Running")
    trials = (drive(agent, env, seed=each, task=task, names=names, max_steps=max_steps) for each in seeds)
    outcomes = [(trial.success, trial.run.status) for trial in trials]
    successes = sum(status == "reached" if success is None else success for success, status in outcomes)
    low, high = binomtest(successes, run_count).proportion_ci(method="wilson")
    statuses = dict(Counter[str](status for _, status in outcomes).most_common())
    judge = "agent" if outcomes[0][0] is None else "environment"
    return SuccessRate(run_count, successes, (float(low), float(high)), statuses, judge)
