"""Cells, controls, intervals and the verdict."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bench
from bench import BenchError, Form
from bench.running.donors import swap_slices
from bench.running.identification import candidate_texts, share_won
from bench.scoring import primary
from bench.scoring.evaluation import Outputs, evaluate
from bench.scoring.intervals import corpus_interval, mean_interval
from bench.scoring.primary import PrimaryScorer
from bench.scoring.scorecard import Gain
from bench.scoring.verdict import compare, decide
from tests.harness.studies import cli, panel_of, write_rows


def distinct(count):
    return [f"word{n}" for n in range(count)]


def test_the_interval_by_hand():
    # Differences (1, 3), (2), (6, 6, 0): mean 3, cell residuals -2, -1, 3.
    error = math.sqrt(3 / 2 * 14 / 36)
    gain = mean_interval(np.array([4.0, 2, 12]), np.array([2.0, 1, 3]), pooled=False)
    assert (gain.value, gain.high) == pytest.approx((3, 3 + 4.302653 * error))
    pooled = mean_interval(np.array([4.0, 2, 12]), np.array([2.0, 1, 3]), pooled=True)
    assert pooled.high - 3 == pytest.approx(1.2 * (gain.high - 3))


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=20, unique=True))
def test_with_one_stimulus_a_cell_both_intervals_are_students(values):
    values = np.array(values, float)
    counts = np.ones(len(values))
    by_mean = mean_interval(values, counts, pooled=False)
    by_ratio = corpus_interval(lambda s: s[:, 0] / s[:, 1], np.stack([values, counts], 1), False)
    for ours in by_mean, by_ratio:
        assert (ours.low, ours.high) == pytest.approx(
            stats.ttest_1samp(values, 0).confidence_interval()
        )
        assert ours.p == pytest.approx(stats.ttest_1samp(values, 0, alternative="greater").pvalue)


@pytest.mark.parametrize(
    ("low", "cells", "has_swap", "leaky", "verdict"),
    [
        (1, 2, True, True, "leaky"),
        (1, 4, True, False, "incomplete"),
        (-1, 4, True, False, "incomplete"),
        (0, 5, True, False, "no-signal"),
        (-1, 5, False, False, "no-signal"),
        (1, 5, False, False, "incomplete"),
        (1, 5, True, False, "signal"),
    ],
)
def test_the_order_of_verdicts(low, cells, has_swap, leaky, verdict):
    assert decide(Gain(value=2, low=low, high=3, p=0), cells, has_swap, leaky) == verdict


@pytest.mark.parametrize(
    ("form", "count", "sizes"),
    [
        (Form.WORDS, 17, [6, 6, 5]),
        (Form.WORDS, 4, [4]),
        (Form.REGIONS, 47, [24, 23]),
        (Form.EPOCHS, 40, [40]),
    ],
)
def test_cell_sizes(form, count, sizes):
    assert np.bincount(panel_of(form, distinct(count)).cell).tolist() == sizes


def test_a_trial_without_a_donor_is_dropped_and_counted():
    panel = panel_of(Form.WORDS, ["a", "b", "a"], subjects="AAB")
    assert (panel.trials.ids, panel.n_dropped) == (["A/g/0", "A/g/1"], 1)


def test_limit_takes_whole_cells():
    assert len(panel_of(Form.WORDS, distinct(30)).limited(11)) == 15


def test_shuffle_takes_every_other_stimulus_of_the_nearest_length():
    targets = ["a b", "c d", "e f", "g h", "a b"]
    outputs = ["a b", "a x", "x x", "a b", "g h"]
    panel = panel_of(Form.WORDS, targets, steps=[3, 2, 4, 9, 8])
    # Trial 0 has donors 1 and 2 (50 and 0), trial 4 has 3 (100), and trial 3 has 4 (100).
    assert PrimaryScorer(panel, [outputs]).shuffled(outputs).tolist() == [25, 0, 0, 100, 100]


def test_shuffle_in_fmri_leaves_out_overlapping_windows():
    panel = panel_of(Form.REGIONS, ["a"] * 6, steps=[2] * 6)
    outputs = ["a", "a", "a", "x", "x", "x"]
    expected = [25, 0, 100 / 3, 200 / 3, 100, 75]
    assert PrimaryScorer(panel, [outputs]).shuffled(outputs) == pytest.approx(expected)


def test_shuffle_is_the_same_when_cut_into_batches(monkeypatch):
    rng = np.random.default_rng(0)
    targets, outputs = ([" ".join(rng.choice(list("abcde"), 3)) for _ in range(80)] for _ in "to")
    panel = panel_of(Form.WORDS, targets, steps=rng.integers(1, 30, 80).tolist())
    whole = PrimaryScorer(panel, [outputs]).shuffled(outputs)
    monkeypatch.setattr(primary, "_PAIRS_AT_ONCE", 10)
    assert PrimaryScorer(panel, [outputs]).shuffled(outputs) == pytest.approx(whole)


def test_swap_splices_the_following_trials_to_the_same_length():
    panel = panel_of(Form.WORDS, distinct(4), steps=[7, 2, 3, 4])
    spans = [[piece[1:] for piece in pieces] for pieces in swap_slices(panel, {"A": 1})]
    assert spans[0] == [(200, 203), (300, 304)]  # k = 2
    assert spans[1] == [(300, 302)]
    assert spans[3] == [(100, 102), (200, 202)]


def test_swap_in_fmri_shifts_by_a_window_and_the_subjects_number():
    panel = panel_of(Form.REGIONS, distinct(25), steps=[10] * 25)
    starts = [pieces[0].start // 100 for pieces in swap_slices(panel, {"A": 8})]
    assert starts == [(n + 10 + 8 % 6) % 25 for n in range(25)]


def test_scores_average_within_a_stimulus_and_over_seeds_first():
    panel = panel_of(Form.WORDS, ["a", "b", "a", "c"], subjects="AABB")
    seeds = {0: Outputs(["a", "b", "x", "x"]), 1: Outputs(["a", "x", "x", "x"])}
    card = evaluate(panel, seeds)
    assert card.score.value == pytest.approx((50 + 50 + 0) / 3)
    assert [card.subjects[name].score for name in "AB"] == [75, 0]
    assert card.seed_spread == pytest.approx(np.std([50, 50 / 3], ddof=1))


def test_noise_counts_only_without_swap():
    targets = distinct(30)
    panel = panel_of(Form.WORDS, targets)
    assert evaluate(panel, {0: Outputs(targets, noise=targets)}).verdict == "no-signal"
    assert evaluate(panel, {0: Outputs(targets, [""] * 30, targets)}).verdict == "signal"
    assert evaluate(panel, {0: Outputs(targets, targets, [""] * 30)}).verdict == "no-signal"


def test_class_metrics_by_hand():
    card = evaluate(panel_of(Form.EPOCHS, ["a", "a", "a", "b"]), {0: Outputs(["a", "a", "b", "b"])})
    assert card.metrics["accuracy"].value == 75
    assert card.metrics["balanced_accuracy"].value == pytest.approx((200 / 3 + 100) / 2)
    assert card.confusion == {"a": {"a": 2, "b": 1}, "b": {"a": 0, "b": 1}}
    assert card.controls["shuffle"].value == pytest.approx(100 * (1 + 1 + 2 + 1) / 12)


def test_compare_pairs_cells_and_refuses_other_trials():
    targets = distinct(30)
    perfect, mute = (bench.score_texts(targets, outputs) for outputs in (targets, [""] * 30))
    assert compare(perfect, mute).gain.low == 100
    assert compare(mute, mute).is_tie
    with pytest.raises(BenchError, match="different trials"):
        compare(perfect, bench.score_texts(targets[:20], targets[:20]))


def test_the_number_of_steps_cannot_identify_a_text():
    texts = ["a b", "c d", "e f g", "h i j k l"]
    assert candidate_texts(panel_of(Form.WORDS, texts, [2, 2, 3, 5])) == [texts[:2]] * 2 + [[], []]
    assert candidate_texts(panel_of(Form.SENTENCE, texts))[2:] == [texts[:3], texts[2:]]
    assert share_won([1, 2, 2, 3], true=1) == 0.5


def test_a_rival_took_the_same_reader_as_many_steps():
    x, y, z = "a b c", "d e f", "g h i j"
    panel = panel_of(Form.WORDS, [x, y, z] * 2, [2, 3, 2, 3, 3, 2], subjects="AAABBB")
    assert candidate_texts(panel) == [[x, z], [], [x, z], [x, y], [x, y], []]


@pytest.mark.parametrize(
    ("name", "column", "figures"),
    [
        ("wang_ji_free", "pred", [13.11, 13.05, 13.44, -0.34, -0.59, -0.08]),
        ("wang_ji_forced", "pred", [32.95, 12.25, 32.80, 0.16, -0.15, 0.46]),
        ("jo_t5", "pred", [12.96, 12.90, 11.44, 0.05, -0.36, 0.47]),
        ("jo_t5", "pred_tf", [29.34, 10.10, 29.49, -0.15, -0.95, 0.64]),
    ],
)
def test_released_outputs_give_the_independently_computed_figures(real_data, name, column, figures):
    folder = real_data / "zuco/predictions"
    card = bench.score(
        folder / f"{name}.jsonl", folder / f"{name}_noise.jsonl", output_column=column
    )
    controls = [card.controls[control].value for control in ("shuffle", "noise")]
    ours = [card.score.value, *controls, card.gain.value, card.gain.low, card.gain.high]
    assert ours == pytest.approx(figures, abs=0.1)
    assert card.verdict == "no-signal"


def test_a_file_is_never_called_signal_and_its_noise_must_pair_up(tmp_path):
    rows = [{"Reference": text, "Output": text} for text in distinct(30)]
    real = write_rows(tmp_path / "real.csv", rows)
    assert json.loads(cli("score", real, "--json").stdout)["verdict"] == "incomplete"
    with pytest.raises(BenchError, match=r"30 rows but .* has 29"):
        bench.score(real, write_rows(tmp_path / "short.csv", rows[1:]))
    with pytest.raises(BenchError, match="row 2, column target"):
        bench.score(real, write_rows(tmp_path / "reversed.csv", rows[::-1]))
