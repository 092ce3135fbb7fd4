"""The benchmarks behind `make bench`. They drive the dev stack with the cluster tests' clients."""
