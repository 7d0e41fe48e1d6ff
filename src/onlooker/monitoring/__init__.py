"""Is what I see normal?"""

from onlooker.monitoring.calibration import Calibration
from onlooker.monitoring.hierarchy import HierarchyConfig
from onlooker.monitoring.memory import MemoryConfig
from onlooker.monitoring.method import MonitorMethod, Reading
from onlooker.monitoring.monitor import Monitor
from onlooker.monitoring.roc import Roc, roc
from onlooker.monitoring.verdicts import Event, Verdict, Watch

__all__ = [
    "Calibration",
    "Event",
    "HierarchyConfig",
    "MemoryConfig",
    "Monitor",
    "MonitorMethod",
    "Reading",
    "Roc",
    "Verdict",
    "Watch",
    "roc",
]
