"""The loop that joins the models, and the robots that it drives."""

from onlooker.agent.agent import Agent
from onlooker.agent.attempt import Status
from onlooker.agent.checkpoints import LeRobotPolicy
from onlooker.agent.connection import make_robot
from onlooker.agent.hardware import LeRobot
from onlooker.agent.pursuit import PursuitConfig
from onlooker.agent.robots import GymRobot, Robot
from onlooker.agent.running import Run

__all__ = ["Agent", "GymRobot", "LeRobot", "LeRobotPolicy", "PursuitConfig", "Robot", "Run", "Status", "make_robot"]
