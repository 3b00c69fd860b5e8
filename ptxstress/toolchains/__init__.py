"""From a ``--llvm`` spec to a library on disk: resolving, downloading and the cache."""
