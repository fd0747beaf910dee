"""From a mesh's triangles to a few hundred facets that each lie together and face one way."""

import heapq

import numpy as np

_LINKS = 6  # neighbours of a facet, at most
_STIFFEST = 16  # times a facet's conductance to its neighbours over its area, against that of even squares
_MOST_PIECES = 300_000


def area_vectors(corners: np.ndarray) -> np.ndarray:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def subdivided(corners: np.ndarray, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """Triangles with no edge longer than `longest`, and which one each came from.

    Both triangles of a long edge halve it at the same point, so neighbours still share their edges.
    """
    done, origin, pieces = [], np.arange(len(corners)), corners
    while len(pieces):
        edges = np.linalg.norm(np.roll(pieces, -1, axis=1) - pieces, axis=2)
        is_long = edges.max(axis=1) > longest
        done.append((pieces[~is_long], origin[~is_long]))
        if 2 * is_long.sum() + sum(len(origin) for _, origin in done) > _MOST_PIECES + len(corners):
            return subdivided(corners, 2 * longest)
        turn = (edges[is_long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        first, second, apex = np.take_along_axis(pieces[is_long], turn[..., None], axis=1).swapaxes(0, 1)
        middle = (first + second) / 2
        pieces = np.concatenate([np.stack([first, middle, apex], axis=1), np.stack([middle, second, apex], axis=1)])
        origin = np.tile(origin[is_long], 2)
    return np.concatenate([part for part, _ in done]), np.concatenate([part for _, part in done])


def grouped(
    features: np.ndarray, weights: np.ndarray, kinds: np.ndarray, costs: np.ndarray, budget: int
) -> list[np.ndarray]:
    """The triangles of each group: kinds stay apart, and the most scattered is cut until the budget is spent."""

    def entry(members: np.ndarray) -> tuple[float, int, np.ndarray, np.ndarray]:
        centred = features[members] - np.average(features[members], axis=0, weights=weights[members])
        scatter = (centred * weights[members, None]).T @ centred
        along = centred @ np.linalg.eigh(scatter)[1][:, -1]
        # Cut at the gap that parts the most scatter, which between two flat faces is their edge.
        order = np.argsort(along, kind="stable")
        mass, moment = np.cumsum(weights[members][order])[:-1], np.cumsum((weights[members] * along)[order])[:-1]
        gain = np.append(moment**2 / np.maximum(mass * (weights[members].sum() - mass), 1e-300), 0)
        cut = int(gain.argmax()) + 1
        return (
            -float(np.trace(scatter)) * (cut < len(members)),
            int(members[0]),
            members[order[:cut]],
            members[order[cut:]],
        )

    heap = [entry(np.flatnonzero(kinds == kind)) for kind in np.unique(kinds)]
    spent = sum(costs[first] for _, first, *_ in heap)
    heapq.heapify(heap)
    while spent < budget and heap[0][0] < 0:
        _, first, *halves = heapq.heappop(heap)
        spent += costs[first]
        for half in halves:
            heapq.heappush(heap, entry(half))
    return [np.concatenate(halves) for _, _, *halves in sorted(heap, key=lambda item: item[1])]


def shared_edges(corners: np.ndarray) -> np.ndarray:
    """[2, edge]: the two triangles that meet there, each as 3 × triangle + the corner that the edge starts at."""
    vertex = np.unique(np.rint(corners.reshape(-1, 3) * 2**20).astype(np.int64), axis=0, return_inverse=True)[1]
    vertex = vertex.reshape(-1, 3)
    ends = np.sort(np.stack([vertex, np.roll(vertex, -1, axis=1)]).reshape(2, -1), axis=0)
    order = np.lexsort(ends)
    is_shared = (ends[:, order[:-1]] == ends[:, order[1:]]).all(axis=0)
    return np.stack([order[:-1][is_shared], order[1:][is_shared]])


def links(
    corners: np.ndarray, edges: np.ndarray, group: np.ndarray, centre: np.ndarray, area: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Neighbours and shared edge / centre distance, each [link, facet]. Links are mutual, so heat is conserved."""
    pairs = np.sort(group[edges // 3], axis=0)
    edge = (np.roll(corners, -1, axis=1) - corners).reshape(-1, 3)[edges[0]]
    # A border of triangles zigzags, so only its extent across the line between the centres counts.
    apart = centre[pairs[1]] - centre[pairs[0]]
    conductance = np.linalg.norm(np.cross(edge, apart), axis=1) / np.maximum(np.sum(apart**2, axis=1), 1e-12)
    neighbours, (contact,) = strongest(pairs, conductance[None], _LINKS, len(area))
    # A tiny facet follows its neighbours at once either way, and its full links would only shorten the steps.
    share = np.minimum(1, _STIFFEST * 4 / area.mean() * area / np.maximum(contact.sum(axis=0), 1e-300))
    return neighbours, contact * np.minimum(share, share[neighbours])


def strongest(pairs: np.ndarray, terms: np.ndarray, most: int, facets: int) -> tuple[np.ndarray, np.ndarray]:
    """Mutual links as [link, facet], and the sums of `terms` on each as [term, link, facet].

    `terms` is [term, pair], and its first row is the strength. A facet with fewer than `most` links lists itself.
    """
    is_link = pairs[0] != pairs[1]
    distinct, index = np.unique(np.sort(pairs[:, is_link], axis=0), axis=1, return_inverse=True)
    totals = np.stack([np.bincount(index.ravel(), term[is_link], distinct.shape[1]) for term in terms])
    others, sums = np.tile(np.arange(facets, dtype=np.int32), (most, 1)), np.zeros((len(terms), most, facets))
    used = np.zeros(facets, int)
    for link in np.argsort(-totals[0], kind="stable"):
        if used[pair := distinct[:, link]].max() < most:
            others[used[pair], pair], sums[:, used[pair], pair] = pair[::-1], totals[:, link, None]
            used[pair] += 1
    return others, sums
