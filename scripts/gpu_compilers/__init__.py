"""What scripts/gpu-compilers runs."""
