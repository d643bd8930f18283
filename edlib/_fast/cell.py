"""ED+'s loops over the outlines and points of one image."""

import math

import numpy as np

from edlib._fast.compiled import compiled

_GOLDEN = 0.6180339887498949  # its multiples never fall into step with an image's rows
_HALF_ROOT = math.sqrt(0.5)
_COMPASS = np.array([1, _HALF_ROOT, 0, -_HALF_ROOT, -1, -_HALF_ROOT, 0, _HALF_ROOT])  # cosines of eighths of a turn


@compiled
def merit(outline: np.ndarray, sharpness: np.ndarray) -> float:
    """How sharp, round, large and central a closed outline, (n, 1, 2) as x and y, is."""
    area = across = down = length = edge = 0.0
    x0, y0 = outline[-1, 0]
    for i in range(len(outline)):
        x, y = outline[i, 0]
        cross = x0 * y - x * y0
        area, across, down = area + cross / 2, across + (x0 + x) * cross / 6, down + (y0 + y) * cross / 6
        length += math.sqrt((x - x0) ** 2 + (y - y0) ** 2)
        edge += sharpness[y, x] / len(outline)
        x0, y0 = x, y
    if not area:
        return 0.0
    off_centre = (across / area / sharpness.shape[1] - 0.5) ** 2 + (down / area / sharpness.shape[0] - 0.5) ** 2
    return (edge * area / length**2) ** 2 * abs(area) ** 0.25 * math.exp(-8 * off_centre)


@compiled
def spread_points(zones: np.ndarray, n_zones: int, most: int) -> np.ndarray:
    """(3, points): the zone, row and column of up to `most` pixels of each zone, evenly spread."""
    sizes, seen, taken = np.bincount(zones.ravel(), minlength=n_zones), np.zeros(n_zones, np.int64), 0
    members, starts = np.empty(zones.size, np.int32), np.cumsum(sizes) - sizes
    for pixel, zone in enumerate(zones.ravel()):
        members[starts[zone] + seen[zone]] = pixel
        seen[zone] += 1
    points = np.empty((3, np.minimum(sizes, most).sum()), np.int32)
    for zone in range(n_zones):
        count = min(sizes[zone], most)
        for i in range(count):
            first, stop = i * sizes[zone] // count, (i + 1) * sizes[zone] // count
            pixel = members[starts[zone] + first + int(i * _GOLDEN % 1 * (stop - first))]
            points[0, taken], points[1, taken], points[2, taken] = zone, pixel // zones.shape[1], pixel % zones.shape[1]
            taken += 1
    return points


@compiled
def jets(smooth: np.ndarray, sigma: float, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(3, points): the gradient's length and the Hessian's two eigenvalues, in units of the blur `sigma`."""
    result, (height, width) = np.empty((3, len(rows)), np.float32), smooth.shape
    for i in range(len(rows)):
        y, x = rows[i], columns[i]
        up, down, left, right = max(y - 1, 0), min(y + 1, height - 1), max(x - 1, 0), min(x + 1, width - 1)
        xx = smooth[y, left] + smooth[y, right] - 2 * smooth[y, x]
        yy = smooth[up, x] + smooth[down, x] - 2 * smooth[y, x]
        xy = (smooth[down, right] + smooth[up, left] - smooth[down, left] - smooth[up, right]) / 4
        mean, gap = (xx + yy) / 2, math.sqrt((xx - yy) ** 2 / 4 + xy**2)
        slope = math.sqrt((smooth[y, right] - smooth[y, left]) ** 2 + (smooth[down, x] - smooth[up, x]) ** 2) / 2
        result[0, i], result[1, i], result[2, i] = sigma * slope, sigma**2 * (mean + gap), sigma**2 * (mean - gap)
    return result


@compiled
def compass(smooth: np.ndarray, rows: np.ndarray, columns: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """x and y, (17, points): each point, and rings of 8 at `radius` and twice that, which start uphill."""
    cos, sin = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    height, width = smooth.shape
    for i in range(len(rows)):
        y, x = int(rows[i] + 0.5), int(columns[i] + 0.5)
        y, x = min(y, height - 1), min(x, width - 1)
        across = smooth[y, min(x + 1, width - 1)] - smooth[y, max(x - 1, 0)]
        down = smooth[min(y + 1, height - 1), x] - smooth[max(y - 1, 0), x]
        length = math.sqrt(across**2 + down**2)
        cos[i], sin[i] = (across / length, down / length) if length else (1.0, 0.0)
    xs, ys = np.empty((17, len(rows)), np.float32), np.empty((17, len(rows)), np.float32)
    for j in range(17):
        reach = radius * ((j + 7) // 8)
        a, b = np.float32(reach * _COMPASS[(j - 1) % 8]), np.float32(reach * _COMPASS[(j - 3) % 8])
        for i in range(len(rows)):
            xs[j, i], ys[j, i] = columns[i] + a * cos[i] - b * sin[i], rows[i] + a * sin[i] + b * cos[i]
    return xs, ys


@compiled
def unmirror(patches: np.ndarray) -> None:
    """Mirror each of the (17, points) patches whose left side is darker than its right, and remove its mean."""
    n = patches.shape[1]
    lean, mean = np.zeros(n, np.float32), np.zeros(n, np.float32)
    pairs = ((2, 8), (3, 7), (4, 6), (10, 16), (11, 15), (12, 14))
    for left, right in pairs:
        for i in range(n):
            lean[i] += patches[left, i] - patches[right, i]
    for left, right in pairs:
        one, other = patches[left], patches[right]
        for i in range(n):
            a, b = one[i], other[i]
            one[i], other[i] = (b if lean[i] < 0 else a), (a if lean[i] < 0 else b)
    for row in patches:
        mean += row
    mean /= np.float32(len(patches))
    for row in patches:
        row -= mean


@compiled
def to_bytes(values: np.ndarray, gain: float, floor: float = 0.0) -> np.ndarray:
    """128 + gain × values, (d, points), as uint8. With a `floor`, over each point's length + floor."""
    d, n = values.shape
    factor, result = np.zeros(n, np.float32), np.empty((d, n), np.uint8)
    for j in range(d):
        for i in range(n):
            factor[i] += values[j, i] * values[j, i]
    for i in range(n):
        factor[i] = gain / (math.sqrt(factor[i]) + floor) if floor else gain
    for j in range(d):
        for i in range(n):
            result[j, i] = np.int32(
                min(max(np.float32(128.5) + factor[i] * values[j, i], np.float32(0)), np.float32(255))
            )
    return result


@compiled
def standardised(values: np.ndarray, first: int, floor: float) -> np.ndarray:
    """Each row less its mean, over its spread + `floor`, both judged on its `first` values."""
    result = np.empty_like(values)
    for j, row in enumerate(values):
        mean, factor = np.float32(row[:first].mean()), np.float32(1 / (row[:first].std() + floor))
        for i in range(len(row)):
            result[j, i] = (row[i] - mean) * factor
    return result


@compiled
def means_and_spreads(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(2, runs, d) of the (d, points) bytes, less 128, in each run from one of `starts` to the next."""
    result = np.zeros((2, len(starts) - 1, len(points)), np.float32)
    for run in range(len(starts) - 1):
        count = max(starts[run + 1] - starts[run], 1)
        for j in range(len(points)):
            values, total, squares = points[j, starts[run] : starts[run + 1]], np.int64(0), np.int64(0)
            for i in range(len(values)):
                value = np.int64(values[i]) - 128
                total, squares = total + value, squares + value * value
            result[0, run, j], result[1, run, j] = total / count, math.sqrt(squares * count - total**2) / count
    return result


@compiled
def level_shapes(view: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For the pixels above each level: size, raggedness, elongation, hollowness, and pieces less holes."""
    result = np.zeros((len(levels), 5), np.float32)
    for index, level in enumerate(levels):
        area = sx = sy = xx = yy = xy = edges = corners = np.int64(0)
        above = (view > np.float32(level)).view(np.uint8)
        for y in range(1, view.shape[0]):
            row, last, count, total = above[y], above[y - 1], np.int64(0), np.int64(0)
            for x in range(1, view.shape[1]):
                on, square = np.int64(row[x]), np.int64(row[x] + row[x - 1] + last[x] + last[x - 1])
                count, total, xx = count + on, total + on * x, xx + on * x * x
                edges += (square > 0) & (square < 4)
                corners += np.int64(square == 1) - np.int64(square == 3)
            area, sx, sy, yy, xy = area + count, sx + total, sy + count * y, yy + count * y * y, xy + total * y
        if area:
            a, b, c = xx / area - (sx / area) ** 2, yy / area - (sy / area) ** 2, xy / area - sx * sy / area**2
            mean, gap = (a + b) / 2 + 0.3, math.sqrt((a - b) ** 2 / 4 + c**2)
            result[index, 0] = math.sqrt(area / view.size)
            result[index, 1] = math.log((edges + 1) ** 2 / area)
            result[index, 2] = math.log((mean + gap) / (mean - gap))
            result[index, 3] = math.log((mean**2 - gap**2) / area**2) / 2
            result[index, 4] = math.asinh(corners / 4)
    return result


@compiled
def directions(square: np.ndarray, cell: int) -> np.ndarray:
    """(rows, columns, 8): in each `cell` × `cell` pixels, how much the image rises in each of eight directions."""
    side = len(square)
    result = np.zeros((side // cell, side // cell, 8), np.float32)
    for y in range(side):
        for x in range(side):
            across = square[y, min(x + 1, side - 1)] - square[y, max(x - 1, 0)]
            down = square[min(y + 1, side - 1), x] - square[max(y - 1, 0), x]
            # The gradient is the sum of a step along an axis and one along a diagonal.
            diagonal, bins = min(abs(across), abs(down)), result[y // cell, x // cell]
            axis = (0 if across > 0 else 4) if abs(across) > abs(down) else (2 if down > 0 else 6)
            bins[axis] += max(abs(across), abs(down)) - diagonal
            bins[(1 if across > 0 else 3) if down > 0 else (7 if across > 0 else 5)] += diagonal / _HALF_ROOT
    return result
