import numpy as np
import torch

from onlooker.monitoring.som import best_match, self_organising_map


def test_each_blob_gets_a_neuron_at_its_centre():
    centres = torch.tensor([[0.0, 0, 0], [9, 0, 0], [0, 6, 0], [9, 6, 1]])
    blobs = centres[:, None] + torch.tensor(np.random.default_rng(0).normal(0, 0.3, (4, 50, 3))).float()
    prototypes = self_organising_map(blobs.flatten(0, 1), side=2)
    neurons = best_match(prototypes, blobs.flatten(0, 1)).view(4, 50)
    assert sorted(neurons[:, 0].tolist()) == [0, 1, 2, 3]
    assert (neurons == neurons[:, :1]).all()
    assert torch.allclose(prototypes[neurons[:, 0]], blobs.mean(1), atol=1e-3)


def test_a_points_two_nearest_neurons_are_neighbours_on_the_sheet():
    """Kohonen's topographic error, which a clustering without a sheet would fail."""
    flat = np.random.default_rng(0).uniform(size=(1000, 2)) * (3, 2)
    points = torch.tensor(np.c_[flat, np.sin(flat[:, 0])])
    nearest = torch.cdist(points, self_organising_map(points, side=5)).topk(2, largest=False).indices.numpy()
    rows, columns = np.divmod(nearest, 5)
    assert np.mean((np.ptp(rows, axis=1) <= 1) & (np.ptp(columns, axis=1) <= 1)) > 0.98
    assert len(np.unique(nearest[:, 0])) == 25


def test_fewer_points_than_neurons_leave_every_prototype_on_the_data():
    point = torch.tensor([[1.0, 2.0, 3.0]])
    assert torch.allclose(self_organising_map(point, side=3), point.expand(9, 3))
