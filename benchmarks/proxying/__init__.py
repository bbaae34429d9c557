"""What the proxy's benchmarks share: a mock model, and starting servers."""
