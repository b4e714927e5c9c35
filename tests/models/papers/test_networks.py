"""The published parameter counts, and each loss and score against its equation, written out in NumPy."""

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.distributions import Normal, kl_divergence

from models.papers.hcpl.cells import EXPERIMENTS, Cell, openness, splits
from models.papers.hcpl.cg_encoder import LATENT
from models.papers.hcpl.methods import build
from models.papers.hcpl.scoring import doubt
from models.papers.hcpl.training import stepped
from models.papers.metrics import auroc
from models.papers.waveform.dataset import Setup
from models.papers.waveform.training import paper_network
from models.recognition.hafrnet import HybridAttention

LABELS = np.array([0, 3, 3, 6, 1])
ROWS = np.arange(len(LABELS))


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def made(method, width=16, **settings):
    torch.manual_seed(0)
    network = build(Cell(method, ("pulse", "qpsk"), **settings))
    return network, torch.randn(len(LABELS), width, requires_grad=True)


def softmax(exponents):
    return np.exp(exponents) / np.exp(exponents).sum(axis=1, keepdims=True)


def array(tensor):
    return tensor.detach().numpy()


@pytest.mark.parametrize(
    ("method", "published"),
    [("hafrnet", 416_624), ("ours", 416_624), ("frnet", 389_744), *((m, 518_768) for m in ("cnn", "softmax", "gcpl"))],
)
def test_the_extractors_have_the_published_parameter_counts(method, published):
    network = build(Cell(method, ("pulse",)))
    assert count(network.extractor) == published
    assert network(torch.zeros(2, 1, 1024)).shape == (2, 16)


def test_the_full_dense_network_has_the_papers_widths_and_is_counted_without_memory():
    with torch.device("meta"):
        network = paper_network(Setup(1, 1, 1, dense=True))
        narrow, logits = network(torch.empty(3, 65536))
    widths = np.array([65536, 2048, 1024, 256, 128, 32, 16, 7])
    assert count(network) == (widths[:-1] + 1) @ widths[1:] == 136_618_023
    assert all(parameter.is_meta for parameter in network.parameters())
    assert (narrow.shape, logits.shape) == ((3, 32), (3, 7))


def test_attention_follows_equations_6_to_11():
    module, x = HybridAttention(16, 24), torch.randn(1, 16, 1, 24)
    grid = array(x[0, :, 0])

    def excite(statistics, layers):
        return 1 / (1 + np.exp(-array(layers[2].weight) @ np.maximum(array(layers[0].weight) @ statistics, 0)))

    weights = np.outer(excite(grid.mean(axis=1), module.over_channels), excite(grid.mean(axis=0), module.over_time))
    np.testing.assert_allclose(array(module(x)[0, :, 0]), weights * grid, atol=1e-6)


@pytest.mark.parametrize(("center", "radius"), [(0, 0), (1, 0), (0, 1), (0.3, 0.1)])
def test_the_hybrid_loss_and_its_gradients_follow_equations_18_to_26(center, radius):
    network, features = made("hafrnet", center_weight=center, radius_weight=radius)
    network.prototypes.data = torch.randn(7, 16)
    loss = network.loss(features, torch.tensor(LABELS))
    (loss * len(LABELS)).backward()

    f, m, r = array(features), array(network.prototypes), network.radius.item()
    p, own, norm = softmax(f @ m.T), m[LABELS], np.linalg.norm(m[LABELS], axis=1)
    each = -np.log(p[ROWS, LABELS]) + center * ((own - f) ** 2).sum(axis=1) + radius * (norm - r) ** 2
    assert loss.item() == pytest.approx(each.mean(), rel=1e-5)
    np.testing.assert_allclose(features.grad, p @ m - own + 2 * center * (f - own), atol=1e-4)
    to_prototypes = p.T @ f
    np.add.at(to_prototypes, LABELS, -f + 2 * center * (own - f) + 2 * radius * own * (1 - r / norm)[:, None])
    np.testing.assert_allclose(network.prototypes.grad, to_prototypes, atol=1e-4)
    assert network.radius.grad.item() == pytest.approx(-2 * radius * (norm - r).sum(), rel=1e-5)
    np.testing.assert_allclose(np.exp(-doubt(array(network.logits(features)))), p.max(axis=1), rtol=1e-4)


def test_the_softmax_loss_is_the_cross_entropy():
    network, features = made("softmax")
    p = softmax(array(features) @ array(network.classifier.weight).T + array(network.classifier.bias))
    assert network.loss(features, torch.tensor(LABELS)).item() == pytest.approx(
        -np.log(p[ROWS, LABELS]).mean(), rel=1e-5
    )


def test_the_gcpl_loss_is_the_distance_cross_entropy_and_a_tenth_of_the_prototype_loss():
    network, features = made("gcpl")
    squared = np.array([[np.sum((f - m) ** 2) for m in array(network.prototypes)] for f in array(features)])
    each = -np.log(softmax(-squared)[ROWS, LABELS]) + 0.1 * squared[ROWS, LABELS]
    assert network.loss(features, torch.tensor(LABELS)).item() == pytest.approx(each.mean(), rel=1e-5)


def test_the_encoder_loss_is_the_cross_entropy_and_the_evidence_bound():
    network, features = made("cg-encoder", 2 * LATENT + 1)
    mean, log_variance, error = features.split(LATENT, dim=1)
    divergence = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(network.means[LABELS], 1)).sum(dim=1)
    entropy = -np.log(softmax(array(network.classifier(mean)))[ROWS, LABELS])
    each = entropy + array(1024 * error[:, 0] / 2 + divergence) / 100
    assert network.loss(features, torch.tensor(LABELS)).item() == pytest.approx(each.mean(), rel=1e-5)


def test_the_published_rate_falls_to_three_tenths_every_16_epochs():
    shares = [stepped(200, epochs_done / 200) for epochs_done in (0.1, 15.9, 16.1, 32.1, 199.9)]
    assert shares == pytest.approx([1, 1, 0.3, 0.09, 0.3**12])


def test_openness_is_that_of_table_2():
    assert [round(openness(n), 3) for n in range(2, 9)] == [0.397, 0.293, 0.216, 0.155, 0.106, 0.065, 0.030]


def test_auroc_agrees_with_scikit_learn_also_on_ties():
    scores, is_unknown = np.random.default_rng(0).integers(6, size=90) + (np.arange(90) < 30), np.arange(90) < 30
    assert auroc(scores[~is_unknown], scores[is_unknown]) == pytest.approx(roc_auc_score(is_unknown, scores))


@pytest.mark.parametrize("known", range(2, 9))
def test_splits_are_seeded_distinct_and_spread_over_the_classes(known):
    six = splits(known, 6, 0)
    assert six == splits(known, 9, 0)[:6] != splits(known, 6, 1)
    assert len(set(six)) == 6 and {len(split) for split in six} == {9 - known}
    assert len({name for split in six for name in split}) == min(9, 6 * (9 - known))


def test_each_experiment_has_its_cells_and_no_two_share_a_file():
    cells = {name: experiment.cells(Cell("", ()), 6) for name, experiment in EXPERIMENTS.items()}
    assert [len({cell.name for cell in each}) for each in cells.values()] == [42, 210, 18, 30, 30, 2]
