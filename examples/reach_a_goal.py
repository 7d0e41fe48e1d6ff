"""Explore a simulated world at random, learn an agent, and send it round a wall."""

import onlooker
from onlooker import worlds
from onlooker.worlds.explore import explore

world = worlds.make("particles")
recording = onlooker.Recording.from_arrays(explore(world, episodes=300, steps=100), fps=10)
agent = onlooker.Agent.fit(recording)

for goal in (0.6, 0.8), (0.6, -0.8):  # the second lies in a room with no door
    robot = onlooker.GymRobot(world, options={"position": (-0.6, 0.8)})
    run = agent.run(robot, goal)
    print(f"{goal}: {run.reason}, after {run.steps} steps")
