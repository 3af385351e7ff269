"""From overrides and YAML files to an experiment with checked settings."""
