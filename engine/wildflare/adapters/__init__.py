"""A guard within other libraries. Each module imports its library, which Wildflare does not install."""
