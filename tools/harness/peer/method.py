"""The paper's method on the fastest parts that Python has: OpenCV, LIBSVM and Numba."""

import cv2
import numba
import numpy as np
import sklearn
from sklearn.svm import SVC

cv2.setNumThreads(1)
sklearn.set_config(assume_finite=True, skip_parameter_validation=True)

DEPTH, WINDOW, PER_CLASS, SCORED_POINTS, BINS = 15, 7, 100, 100, 30
# A model is one row: 15 weights and an offset that map counts straight to a slot, then for each
# slot (ground, obstacle, ground > 0, obstacle > 0). The first and last slots are out of range.
SLOTS = BINS + 2
MODEL_SIZE = DEPTH + 1 + 4 * SLOTS
IN_BIN = [(np.arange(256) * 5 >> 8 == k).astype(np.uint8) for k in range(5)]


def colour_histograms(rgb: np.ndarray) -> np.ndarray:
    counts = np.empty((DEPTH, *rgb.shape[:2]), np.uint8)
    masks = (cv2.LUT(channel, table) for channel in cv2.split(rgb) for table in IN_BIN)
    for mask, out in zip(masks, counts, strict=False):
        cv2.boxFilter(
            mask, -1, (WINDOW, WINDOW), out, normalize=False, borderType=cv2.BORDER_REPLICATE
        )
    return counts.reshape(DEPTH, -1)


def train(counts: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    rng = np.random.default_rng(0)
    classes = [np.flatnonzero(labels == code) for code in (1, 2)]
    if min(map(len, classes)) < 2 * PER_CLASS:
        return None
    picks = [rng.choice(len(members), PER_CLASS, replace=False) for members in classes]
    sample = np.concatenate([members[pick] for members, pick in zip(classes, picks, strict=False)])
    svm = SVC(kernel="linear", C=1).fit(counts[:, sample].T / WINDOW**2, labels[sample])
    weights = (svm.coef_[0] / WINDOW**2).astype(np.float32)
    first = min(members[0] for members in classes)
    z = weights @ counts[:, first:].astype(np.float32)
    rest = [
        z[np.delete(members, pick) - first] for members, pick in zip(classes, picks, strict=False)
    ]
    low, high = min(r.min() for r in rest), max(r.max() for r in rest) + 1e-4
    scale = BINS / (high - low)
    table = np.zeros((SLOTS, 4))
    for column, outputs in enumerate(rest):
        density = np.bincount(((outputs - low) * scale).astype(np.intp), minlength=BINS)[:BINS]
        table[1:-1, column] = density / density.max()
    table[:, 2:] = table[:, :2] > 0
    return np.concatenate([weights * scale, [1 - low * scale], table.ravel()]).astype(np.float32)


@numba.njit(inline="always", fastmath=True)
def find_slots(model: np.ndarray, x: np.ndarray, slots: np.ndarray) -> None:
    for i in range(len(slots)):
        z = model[DEPTH]
        for d in range(DEPTH):
            z += model[d] * x[d, i]
        slots[i] = DEPTH + 1 + 4 * np.int32(min(max(z, np.float32(0)), np.float32(SLOTS - 1)))


@numba.njit("f4[::1](f4[:, ::1], f4[:, ::1], f4[::1])", fastmath=True, nogil=True)
def continuous_accuracy(models: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    scores = np.empty(len(models), np.float32)
    slots = np.empty(len(y), np.uint32)
    for m in range(len(models)):
        model = models[m]
        find_slots(model, x, slots)
        total = np.float32(0)
        for i in range(len(y)):
            total += abs(y[i] + model[slots[i] + np.uint32(1)] - model[slots[i]])
        scores[m] = total / (2 * len(y))
    return scores


def score(models: np.ndarray, counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    labelled = np.flatnonzero(labels != 0)
    if len(labelled) == 0:
        return np.full(len(models), 0.5, np.float32)
    sample = np.random.default_rng(0).choice(
        labelled, min(SCORED_POINTS, len(labelled)), replace=False
    )
    x = np.ascontiguousarray(counts[:, sample], np.float32)
    return continuous_accuracy(models, x, labels[sample].astype(np.float32) * 2 - 3)


@numba.njit("f4[:, ::1](f4[:, ::1], u1[:, ::1])", fastmath=True, nogil=True)
def combine(models: np.ndarray, counts: np.ndarray) -> np.ndarray:
    size, block = counts.shape[1], 256
    out = np.empty((2, size), np.float32)
    x = np.zeros((DEPTH, block), np.float32)
    slots = np.empty(block, np.uint32)
    sums = np.empty((block, 4), np.float32)
    for start in range(0, size, block):
        n = min(block, size - start)
        for d in range(DEPTH):
            row = counts[d, start : start + n]
            for i in range(n):
                x[d, i] = row[i]
        sums[:] = 0
        for m in range(len(models)):
            model = models[m]
            find_slots(model, x, slots)
            for i in range(block):
                for c in range(4):
                    sums[i, c] += model[np.uint64(slots[i]) + np.uint64(c)]
        for c in range(2):
            row_out = out[c, start : start + n]
            for i in range(n):
                row_out[i] = sums[i, c] / max(sums[i, c + 2], np.float32(1))
    return out
