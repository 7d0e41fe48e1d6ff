import numpy as np
import pytest

from benchmarks.statics import Statics
from onlooker import OnlookerError, Stacking
from onlooker.feasibility.stacking import LEAN, overhang, tallest, unsupported
from onlooker.worlds.towers import weighted_blocks

BLOCKS = weighted_blocks(6, np.random.default_rng(0))
DOMAIN = Stacking(BLOCKS)


def least_margin(towers):
    return np.min([DOMAIN.margins(towers[:, :height])[..., 0].min(1) for height in range(2, 6)], 0)


def test_margins_are_positive_just_where_an_exact_tower_stands():
    rng = np.random.default_rng(0)
    towers = np.concatenate([DOMAIN.sample(500, 5, rng), DOMAIN.build(*DOMAIN.knobs(500, 5, rng))])
    stands = Statics().stands(towers)
    assert 50 < stands.sum() < 950
    assert ((least_margin(towers) > 0) == stands).all()


def test_a_dial_at_the_limit_puts_the_weight_on_an_edge():
    switches, dials = DOMAIN.knobs(200, 5, np.random.default_rng(0))
    dials *= 0.3
    dials[:, 3, 1] = -1 / LEAN
    assert np.median(abs(least_margin(DOMAIN.build(switches, dials)))) < 1e-7


@pytest.mark.parametrize("blocks", [BLOCKS, BLOCKS[[0, 0, 0, 1, 1]]], ids=["different", "alike"])
def test_no_tower_uses_a_block_twice(blocks):
    domain, rng = Stacking(blocks), np.random.default_rng(0)
    for tower in *domain.sample(20, 5, rng), *domain.build(*domain.knobs(20, 5, rng)):
        used, rotations = domain.identify(tower)
        assert len(set(used)) == 5
        np.testing.assert_allclose(np.einsum("nij,nj->ni", rotations, blocks[used, 1:4]), tower[:, 1:4])
        np.testing.assert_allclose(np.linalg.det(rotations), 1)


def test_the_switches_reach_every_rotation_and_mean_the_same_for_every_block():
    switches = np.indices(DOMAIN.choices).reshape(5, -1).T[:, None]
    poses = DOMAIN.build(switches, np.zeros((len(switches), 1, 2)))[:, 0]
    assert len(np.unique(poses, axis=0)) == 24 * len(BLOCKS)
    lengthwise = poses[(switches[:, 0, 1:3] == (2, 0)).all(1)]
    assert (lengthwise[:, 5] == lengthwise[:, 4:7].max(1)).all() and (lengthwise[:, 2] <= 0).all()


def test_quarter_turns_stand_or_fall_alike():
    towers = DOMAIN.build(*DOMAIN.knobs(200, 5, np.random.default_rng(0)))
    turned = DOMAIN.equivalents(towers)
    assert len(np.unique(turned, axis=0)) == 4
    assert all((Statics().standing(each) == Statics().standing(towers)).all() for each in turned)


def test_objectives_of_a_tower_worked_out_by_hand():
    tower = np.array([[[1, 0, 0, 0, 2, 2, 1, 0, 0], [1, 0, 0, 0, 1, 4, 3, 0.75, 2]]], float)
    assert (tallest(tower), overhang(tower), unsupported(tower)) == (4, 3, 4 - 0.75)


def test_blocks_are_read_in_the_units_that_the_header_names(tmp_path):
    rows = "Name;Mass (g);COM x (mm);COM y (mm);COM z (mm);Dim x (cm);Dim y (cm);Dim z (cm)", "red;120;1,5;0;-2;5;6;12"
    (tmp_path / "blocks.csv").write_text("\r\n".join(["My blocks", "", *rows, ";;", "#2;80;0;0;0;5;5;5"]))
    domain = Stacking.read(tmp_path / "blocks.csv")
    assert domain.names == ["red", "#2"] and domain.lengths == range(2, 3)
    np.testing.assert_allclose(domain.blocks[0], [0.12, 0.0015, 0, -0.002, 0.05, 0.06, 0.12])


@pytest.mark.parametrize(
    ("blocks", "height", "message"),
    [
        (BLOCKS[:, :6], 5, "rows of 7"),
        (BLOCKS, 7, "from 2 to 6"),
        (BLOCKS * 1000, 5, "in metres"),
        (BLOCKS * (0, 1, 1, 1, 1, 1, 1), 5, "above 0"),
        (BLOCKS + np.eye(7)[1], 5, "outside it"),
    ],
)
def test_impossible_blocks_are_refused(blocks, height, message):
    with pytest.raises(OnlookerError, match=message):
        Stacking(blocks, height)
