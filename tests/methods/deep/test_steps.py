"""One step of each method against its formulas, written out row by row in NumPy."""

import dataclasses

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import pll_jax
from pll_jax import State, augment, losses
from pll_jax.methods.deep.crosel import History
from pll_jax.methods.deep.pico import Memory
from pll_jax.methods.deep.pico_plus import Row

RANDOM, KEY = np.random.default_rng(0), jax.random.key(0)
ROWS, CLASSES, WIDTH, EPOCHS = 6, 4, 5, 10
SETS = np.array([RANDOM.permutation(CLASSES) < size for size in (1, 2, 2, 3, 3, 4)])
WEAK, STRONG = RANDOM.normal(size=(2, ROWS, 3)).astype(np.float32)
PARAMS, OLD_PARAMS = RANDOM.normal(size=(2, 3, CLASSES + WIDTH)).astype(np.float32)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def within(scores, sets=SETS):
    return softmax(np.where(sets, scores, -np.inf), axis=-1)


BELIEFS = within(RANDOM.normal(size=SETS.shape))
PROTOTYPES = unit(RANDOM.normal(size=(CLASSES, WIDTH)))


@dataclasses.dataclass
class PlainNetwork:
    params: np.ndarray

    def __call__(self, x):
        return self.project(x)[0]

    def project(self, x):
        outputs = np.asarray(x) @ np.asarray(self.params)
        return outputs[:, :CLASSES], unit(outputs[:, CLASSES:])

    def with_params(self, params):
        return PlainNetwork(params)

    def twin(self, x):
        return PlainNetwork(OLD_PARAMS)(x)

    def eval(self):
        return self


@dataclasses.dataclass
class PlainBatch:
    outside: float = 0.0
    features, candidates, rows, counted = WEAK, SETS, np.arange(ROWS), np.ones(ROWS, bool)

    @property
    def evidence(self):
        return np.where(SETS, 1, self.outside).astype(np.float32)

    def view(self, key, name):
        return WEAK if name == "none" else STRONG


NETWORK = PlainNetwork(PARAMS)
(Z1, E1), (Z2, E2) = NETWORK.project(WEAK), NETWORK.project(STRONG)
GUESSES = within(Z1).argmax(axis=1)


def step(name, state, epoch, outside=0.0, **settings):
    method = pll_jax.method(name, epochs=EPOCHS, **settings)
    return method.objective(NETWORK, KEY, PlainBatch(outside), state, epoch / EPOCHS)


def close(found, expected):
    assert_allclose(found, expected, rtol=2e-3, atol=2e-4)


def entropy(targets, logits):
    return -(targets * np.log(softmax(logits, axis=-1))).sum(axis=-1)


def contrast(anchor, pool, weights, temperature):
    return entropy(np.array(weights), np.array(pool) @ anchor / temperature)


def moved(vectors, labels, keep):
    prototypes = PROTOTYPES.copy()
    for vector, label in zip(vectors, labels, strict=True):
        prototypes[label] = keep * prototypes[label] + (1 - keep) * vector
    return unit(prototypes)


def test_crdpll():
    loss, state = step("crdpll", State(BELIEFS), 2, strong_views=2)
    negative = -(~SETS * np.log(1 - softmax(Z1, axis=1))).sum(axis=1)
    own = (BELIEFS * np.log(np.where(SETS, BELIEFS, 1))).sum(axis=1)
    close(loss, negative + 0.4 * sum(own + entropy(BELIEFS, z) for z in (Z1, Z2, Z2)))
    close(state.per_row, within((Z1 + 2 * Z2) / 3))


@pytest.mark.parametrize("epoch", [0, 3])
def test_pico(epoch):
    queue, queue_labels = unit(RANDOM.normal(size=(9, WIDTH))), np.arange(9) % CLASSES
    filled = np.eye(CLASSES)[queue_labels] * (np.arange(9) < 7)[:, None]
    loss, state = step("pico", State(BELIEFS, Memory(PROTOTYPES, OLD_PARAMS, queue, filled)), epoch)

    key_params = 0.999 * OLD_PARAMS + 0.001 * PARAMS
    keys = PlainNetwork(key_params).project(STRONG)[1]
    keep = 0.95 - 0.15 * (epoch - 1) / EPOCHS if epoch else 1
    beliefs = keep * BELIEFS + (1 - keep) * np.eye(CLASSES)[within(E1 @ PROTOTYPES.T).argmax(1)]
    for i in range(ROWS):
        pool, positives = [keys[i], *queue[:7]], np.arange(8) == 0
        if epoch:
            pool = [*np.delete(E1, i, axis=0), *keys, *queue[:7]]
            positives = (
                np.array([*np.delete(GUESSES, i), *GUESSES, *queue_labels[:7]]) == GUESSES[i]
            )
        pulled = contrast(E1[i], pool, positives / positives.sum(), 0.07)
        close(loss[i], entropy(beliefs[i], Z1[i]) + 0.5 * pulled)
    close(state.per_row, beliefs)
    close(state.overall.prototypes, moved(E1, GUESSES, 0.99))
    close(state.overall.key_params, key_params)
    close(state.overall.keys, [*keys, *queue[:3]])
    close(state.overall.key_labels.argmax(axis=1), [*GUESSES, *queue_labels[:3]])


def test_crdpll_rules_a_class_out_as_far_as_it_is_disbelieved():
    beliefs = softmax(Z2, axis=1)
    loss, state = step("crdpll", State(beliefs), 0, outside=0.3)
    close(loss, -(~SETS * (1 - beliefs) * np.log(1 - softmax(Z1, axis=1))).sum(axis=1))
    close(state.per_row, times_evidence((Z1 + Z2) / 2, 0.3))


QUEUE, QUEUE_LABELS = unit(np.random.default_rng(1).normal(size=(9, WIDTH))), np.arange(9) % CLASSES
MEMORY = Memory(PROTOTYPES, OLD_PARAMS, QUEUE, np.eye(CLASSES)[QUEUE_LABELS])
KEYS = PlainNetwork(0.999 * OLD_PARAMS + 0.001 * PARAMS).project(STRONG)[1]
LIKENESS = E1 @ PROTOTYPES.T
MIXING = np.asarray(augment.mixup(jax.random.split(KEY)[1], np.eye(ROWS), (), 4.0, fold=True)[0])


def times_evidence(logits, outside):
    odds = softmax(logits, axis=1) * np.where(SETS, 1, outside)
    return odds / odds.sum(axis=1, keepdims=True)


def pooled(row, of_queries, of_keys, of_queue):
    return np.array([*np.delete(of_queries, row, axis=0), *of_keys, *of_queue])


def pulled_to(row, positives):
    return contrast(E1[row], pooled(row, E1, KEYS, QUEUE), positives / positives.sum(), 0.07)


@pytest.mark.parametrize("targets", ["onehot", "scale"])
def test_alim(targets):
    loss, state = step("alim", State((BELIEFS, None), (MEMORY, 0.6)), 3, targets=targets)
    labels, aims = times_evidence(Z1, 0.6).argmax(axis=1), times_evidence(LIKENESS / 0.07, 0.6)
    assert not SETS[range(ROWS), aims.argmax(axis=1)].all()
    aims = np.eye(CLASSES)[aims.argmax(axis=1)] if targets == "onehot" else aims
    beliefs = 0.92 * BELIEFS + 0.08 * aims
    pulls = [
        pulled_to(i, pooled(i, labels, labels, QUEUE_LABELS) == labels[i]) for i in range(ROWS)
    ]
    mixed = entropy(MIXING @ beliefs, NETWORK(MIXING @ WEAK))
    close(loss, entropy(beliefs, Z1) + 0.5 * np.array(pulls) + mixed)
    close(state.per_row[0], beliefs)
    odds = np.exp(LIKENESS / 0.07)
    ratios = (odds * SETS).max(axis=1) / ((odds * ~SETS).max(axis=1) + 1e-30)
    close(state.per_row[1], np.log(ratios.clip(max=1)))
    close(state.overall[0].prototypes, moved(E1, labels, 0.99))


@pytest.mark.parametrize(
    ("noise", "progress", "outside"), [(0.4, 0.5, 0.3), (0.4, 0.05, 0), (0, 0.5, 0)]
)
def test_alim_lets_the_share_noise_of_the_rows_leave(noise, progress, outside):
    sets = SETS & (np.arange(ROWS) < 5)[:, None]  # The last is padding.
    state = State((BELIEFS, np.log([0.2, 1, 0.1, 0.3, 0.9, 0.01])), (MEMORY, 0.0))
    after = pll_jax.method("alim", noise=noise).after_epoch(state, sets, progress)
    close(after.overall[1], outside)


@pytest.mark.parametrize("epoch", [1, 3])
def test_pico_plus(epoch):
    trusted, queued = np.array([0, 0, 1, 1, 0, 1], bool), np.arange(9) % 3 > 0
    before = State(Row(BELIEFS, None, trusted), (MEMORY, queued))
    loss, state = step("pico-plus", before, epoch, k=3)

    labels = np.where(trusted, GUESSES, Z1.argmax(axis=1))
    assert (labels != GUESSES).any()
    keep = 0.95 - 0.15 * (epoch - 1) / EPOCHS
    beliefs = keep * BELIEFS + (1 - keep) * np.eye(CLASSES)[within(LIKENESS).argmax(axis=1)]
    aims = np.where(trusted[:, None], beliefs, softmax(LIKENESS / 0.07, axis=1))
    mixed, entropies = entropy(MIXING @ aims, NETWORK(MIXING @ WEAK)), entropy(aims, Z1)
    expected = mixed.mean() + 2 * entropies[trusted].mean() + 0.1 * entropies[~trusted].mean()
    for i in range(ROWS):
        alike = pooled(i, labels, labels, QUEUE_LABELS) == labels[i]
        chosen = alike & pooled(i, trusted, trusted, queued) & trusted[i]
        if epoch == 3 and not trusted[i]:
            chosen[np.argsort(-pooled(i, E1, KEYS, QUEUE) @ E1[i])[:3]] = True
        chosen[ROWS - 1 + i] = True
        weight = 1 if epoch == 1 else 0.5 if trusted[i] else 0.1
        expected += (weight * pulled_to(i, chosen) + 0.1 * pulled_to(i, alike)) / ROWS
    close(loss.mean(), expected)
    close(state.per_row.beliefs, beliefs)
    close(state.per_row.likeness, LIKENESS[range(ROWS), GUESSES])
    close(state.overall[0].prototypes, moved(E1[trusted], labels[trusted], 0.99))
    close(state.overall[1], [*trusted, *queued[:3]])


def test_pico_plus_warms_up_as_pico_and_then_trusts_the_nearest_rows():
    before = State(Row(BELIEFS, None, np.ones(ROWS, bool)), (MEMORY, np.ones(9, bool)))
    close(step("pico-plus", before, 0)[0], step("pico", State(BELIEFS, MEMORY), 0)[0])
    sets = SETS & (np.arange(ROWS) < 5)[:, None]  # The last is padding.
    rows = before.per_row._replace(likeness=np.array([0.5, -0.2, 0.1, 0.7, 0, 0.9]))
    for progress, expected in ((0.001, [1, 1, 1, 1, 1, 0]), (0.5, [1, 0, 1, 1, 0, 0])):
        after = pll_jax.method("pico-plus").after_epoch(State(rows), sets, progress)
        close(after.per_row.is_reliable, expected)


def test_records():
    old = np.array([1.0, 0, -2, 0.5])
    loss, state = step("records", State(BELIEFS, old), 3)
    own = (BELIEFS * np.log(np.where(SETS, BELIEFS, 1))).sum(axis=1)
    negative = sum(-(~SETS * np.log(1 - softmax(z, axis=1))).sum(axis=1) for z in (Z1, Z2))
    close(loss, negative + 2 * own + entropy(BELIEFS, Z1) + entropy(BELIEFS, Z2))
    mean = 0.9 * old + 0.1 * NETWORK(np.vstack([WEAK, STRONG]).mean(axis=0, keepdims=True))[0]
    close(state.overall, mean)
    close(state.per_row, within((Z1 + Z2) / 2 - np.log(softmax(mean))))
    close(step("records", State(BELIEFS, old), 0)[1].per_row, BELIEFS)


def test_records_predicts_without_its_mean_logits():
    weight, offsets = PARAMS[:, :CLASSES].T, np.array([1.0, 0, -2, 0.5])
    params = {"params": {"weight": weight, "bias": np.zeros((CLASSES, 1))}, "offsets": offsets}
    log_p = pll_jax.method("records").predict_from(params, WEAK)
    close(np.exp(log_p), softmax(Z1 - offsets, axis=1))


def test_solar():
    prior, earlier = np.array([0.4, 0.3, 0.2, 0.1]), softmax(Z2, axis=1)
    queue = np.vstack([earlier, np.zeros((2, CLASSES))])
    loss, state = step("solar", State(BELIEFS, (prior, queue)), 3, warm_up_share=0.6)

    table = np.vstack([(softmax(Z1, axis=1).astype(float) * SETS) ** 3, earlier])
    by_row = 1 / table.sum(axis=1)
    for _ in range(50):
        by_class = prior / (by_row @ table)
        by_row = 1 / len(table) / (table @ by_class)
    plan = len(table) * by_row[:, None] * table * by_class
    assert_allclose(plan.mean(axis=0), prior, atol=0.01)
    aims = plan[:ROWS]
    entropies, chosen = entropy(aims, Z1), (aims * softmax(Z1, axis=1)).sum(axis=1) > 0.99
    for label, share in enumerate(prior):
        rows = np.flatnonzero(aims.argmax(axis=1) == label)
        chosen[rows[entropies[rows].argsort()][: int(np.ceil(0.4 * ROWS * share))]] = True
    assert 1 < chosen.sum() < ROWS
    stand_ins = np.where(chosen, range(ROWS), np.resize(np.flatnonzero(chosen), ROWS))
    mixed = entropy(MIXING @ aims[stand_ins], NETWORK(MIXING @ WEAK[stand_ins]))
    taught = (entropies + entropy(aims, Z2) + mixed)[chosen].mean()
    close(loss.mean(), 0.45 * taught + 0.55 * entropy(BELIEFS, Z1)[~chosen].mean())
    close(state.per_row, within(Z1))
    close(state.overall[1], [*within(3 * Z1), *earlier[:2]])
    close(step("solar", State(BELIEFS, (prior, queue)), 0)[0], entropy(BELIEFS, Z1))


@pytest.mark.parametrize(("epoch", "keep"), [(50, 0.9), (500, 0.99)])
def test_solar_moves_its_prior_to_the_resolved_labels(epoch, keep):
    prior, sizes = np.full(CLASSES, 0.25), 1 + np.bincount(BELIEFS.argmax(axis=1), minlength=4)
    method = pll_jax.method("solar", epochs=1100)
    after = method.after_epoch(State(BELIEFS, (prior, None)), SETS, epoch / 1100)
    assert_allclose(after.overall[0], keep * prior + (1 - keep) * sizes / sizes.sum(), rtol=1e-5)


def test_papi():
    loss, state = step("papi", State(BELIEFS, PROTOTYPES), 3, warm_up_share=0.6)
    mixing = np.asarray(augment.mixup(jax.random.split(KEY)[1], np.eye(ROWS), (), 8.0)[0])
    assert not np.allclose(mixing, np.eye(ROWS))
    beliefs = 0.92 * BELIEFS + 0.08 * within(Z1)
    likenesses = (NETWORK.project(mixing @ x)[1] @ PROTOTYPES.T / 0.3 for x in (WEAK, STRONG))
    close(loss, entropy(beliefs, Z1) + 0.5 * sum(entropy(mixing @ beliefs, u) for u in likenesses))
    close(state.per_row, beliefs)
    close(state.overall, moved([*E1, *E2], [*GUESSES, *within(Z2).argmax(axis=1)], 0.82))


def test_able():
    loss, state = step("able", State(BELIEFS), 3)
    vectors, labels, pulled = np.vstack([E1, E2]), np.tile(GUESSES, 2), np.zeros(ROWS)
    for anchor in range(2 * ROWS):
        row, others = anchor % ROWS, np.arange(2 * ROWS) != anchor
        weights = [BELIEFS[row, label] / np.sum(label == GUESSES) for label in labels[others]]
        pulled[row] += contrast(vectors[anchor], vectors[others], weights, 0.1) / 2
    # What the authors' code gives each set, on average over the unrelated rows that it reads.
    masses = (SETS @ RANDOM.dirichlet(np.ones(CLASSES), 10**6).T).mean(axis=1)
    close(loss, entropy(BELIEFS, Z1) + 0.1 / 0.07 * masses * pulled)
    close(state.per_row, within(Z1))


def test_dirk():
    loss, state = step("dirk", State(overall=OLD_PARAMS), 3)
    teacher = PlainNetwork(OLD_PARAMS)(WEAK)
    for z, inside, own, found in zip(teacher, SETS, Z1, loss, strict=True):
        targets = within(z, inside)
        if not inside.all():
            outside = within(z, ~inside)
            share = outside.max() / (outside.max() + softmax(z)[inside].min())
            targets = share * targets + (1 - share) * outside
            assert targets[inside].min() > targets[~inside].max()
        close(losses.dirk_targets(z, inside), targets)
        close(found, entropy(targets, own))
    after = pll_jax.method("dirk").after_step(NETWORK, PlainBatch(), state)
    close(after.overall, 0.99 * OLD_PARAMS + 0.01 * PARAMS)


def test_ill():
    loss, _ = step("ill", State(), 3)
    negative = -(~SETS * np.log(1 - softmax(Z1, axis=1))).sum(axis=1)
    close(loss, negative + sum(entropy(within(Z1), z) for z in (Z1, Z2, Z2)) / 3)


def test_umip():
    loss, state = step("umip", State(BELIEFS), 3)
    share_key, partner_key = jax.random.split(KEY)
    draws = np.asarray(jax.random.beta(share_key, 1.0, 1.0, (ROWS,)))
    partners = np.asarray(jax.random.permutation(partner_key, ROWS))
    assert draws.min() < 0.5
    assert (SETS[partners] & ~SETS).any()
    for i, (share, j) in enumerate(zip(np.maximum(draws, 1 - draws), partners, strict=True)):
        aims = (share * BELIEFS[i] + (1 - share) * BELIEFS[j]) * SETS[i]
        (logits,) = NETWORK([share * WEAK[i] + (1 - share) * WEAK[j]])
        close(loss[i], entropy(BELIEFS[i], Z1[i]) + entropy(aims / aims.sum(), logits))
    close(pll_jax.method("umip").after_step(NETWORK, PlainBatch(), state).per_row, within(Z1))


def test_crosel():
    labels, confidences = np.tile(GUESSES[:, None, None], (2, 3)), np.full((ROWS, 2, 3), 0.95)
    labels[1, 0, 0] += 1  # Unsteady,
    labels[2, 0] = SETS[2].argmin()  # no candidate,
    confidences[3, 1] = [0.7, 0.95, 1]  # and unsure.
    trusted = np.array([[1, 0, 0, 1, 1, 1], [1, 1, 1, 0, 1, 1]], bool)
    before = State(History(labels, confidences), 0.75)
    loss, state, _ = step("crosel", before, 3)

    expected, views, learners = 0, np.vstack([WEAK, STRONG]), (NETWORK, NETWORK.twin)
    for learner, other in zip(learners, (1, 0), strict=True):
        key = jax.random.split(KEY, 3)[1 + other]
        mixing = np.asarray(augment.mixup(key, np.eye(2 * ROWS), (), 0.75, fold=True)[0])
        aims = np.vstack([within(2 * learner(STRONG)), within(2 * learner(WEAK))])
        expected += entropy(np.eye(CLASSES)[GUESSES], learner(WEAK))[trusted[other]].mean()
        expected += 0.25 * 4 * entropy(mixing @ aims, learner(mixing @ views)).mean()
    close(loss.mean(), expected)
    p = softmax([learner(WEAK) for learner in learners], axis=-1)
    close(state.per_row.labels, np.dstack([labels[..., 1:], p.argmax(axis=-1).T]))
    close(state.per_row.confidences[..., -1], p.max(axis=-1).T)
    close(step("crosel", before, 0)[0], -np.log((p * SETS).sum(axis=-1)).sum(axis=0))
    sets = SETS & (np.arange(ROWS) < 5)[:, None]  # The last is padding.
    close(pll_jax.method("crosel").after_epoch(before, sets, 0.5).overall, 0.7)
