"""The backend that compiles nothing of ours. It drives the toolchain's own `lean`."""
