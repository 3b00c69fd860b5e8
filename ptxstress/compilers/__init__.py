"""Back ends that turn IR into PTX. They load native code, so they run only in workers."""
