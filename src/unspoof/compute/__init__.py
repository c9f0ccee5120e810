"""Where work runs, and what is kept of it: workers, progress and the cache."""

from unspoof.compute.cache import Arrays, Cache, digest
from unspoof.compute.progress import track
from unspoof.compute.workers import Workers, attempt, shard_size, shards, split_failures

__all__ = [
    "Arrays",
    "Cache",
    "Workers",
    "attempt",
    "digest",
    "shard_size",
    "shards",
    "split_failures",
    "track",
]
