"""A ROS 2 node that watches a camera: `python ros2_monitor.py MONITOR /camera/image_raw`.

It publishes each frame's score on /onlooker/score, and on /onlooker/alarm what is wrong, if anything is. Train the
monitor on that one topic: `onlooker train my-bags --streams /camera/image_raw --only monitor -o MONITOR`.
"""

import sys

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float32, String

import onlooker
from onlooker.recordings.formats.ros.messages import picture_of


class Watchman:
    """Judges the latest picture at the monitor's own rate, so a camera that falls silent looks frozen."""

    def __init__(self, node, monitor, topic):
        self.monitor, self.latest = monitor, None
        self.scores = node.create_publisher(Float32, "/onlooker/score", 10)
        self.alarms = node.create_publisher(String, "/onlooker/alarm", 10)
        kind = CompressedImage if topic.endswith("/compressed") else Image
        node.create_subscription(kind, topic, self.receive, qos_profile_sensor_data)
        node.create_timer(1 / monitor.card.fps, self.judge)

    def receive(self, message):
        self.latest = message

    def judge(self):
        if self.latest is None:
            self.alarms.publish(String(data="no picture has come yet"))
            return
        verdict = self.monitor.step(picture_of(self.latest, "The camera"))
        self.scores.publish(Float32(data=verdict.score))
        if verdict.alarm:
            self.alarms.publish(String(data=str(verdict)))


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("onlooker")
    watchman = Watchman(node, onlooker.load(sys.argv[1]), sys.argv[2])
    rclpy.spin(node)
