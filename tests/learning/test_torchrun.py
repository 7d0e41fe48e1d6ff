import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_two_processes_share_their_gradients_end_with_equal_weights_and_one_writes(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone"]
    script = Path(__file__).with_name("together.py")
    subprocess.run([*torchrun, "--local-addr", "127.0.0.1", script, tmp_path], check=True, timeout=240)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first["weights"] == second["weights"] and first["drawn"] != second["drawn"]
    assert first["middle"] == second["middle"] == pytest.approx(0.5, abs=0.02)
    assert "differ in their data" in first["refusal"]
    assert [folder.name for folder in tmp_path.glob("agent-*")] == ["agent-0"]
